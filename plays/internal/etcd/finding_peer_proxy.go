package etcd

import (
	"cmp"
	"net/url"
	"strings"

	"golang.org/x/net/http/httpproxy"

	"muster/cluster"
	"muster/internal/plan"
	"muster/plays/internal/engine"
	"muster/plays/internal/view"
)

func init() {
	part.AddChecks(engine.Check{
		Code:     "peer-proxy",
		Severity: plan.Warning,
		Rank:     19,
		Latent:   true,
		Summary:  "etcd sends its peer traffic to a proxy",
		Meaning: "etcd has HTTPS_PROXY in its environment, or HTTP_PROXY and peers without TLS, and NO_PROXY leaves a peer out. " +
			"A direct test of the peer port still passes, since it does not use the proxy. " +
			"The finding is critical if the member has no quorum.",
		Cure: "Add every controller's peer address to NO_PROXY in the service's environment, and restart it.",
		Find: findPeerProxies,
	})
}

func findPeerProxies(r *engine.Report) {
	for _, h := range r.Examined() {
		process := h.Vitals.Process
		if process.Proxy+process.HTTPProxy == "" {
			continue
		}
		var proxy string
		var proxied []string
		for _, peer := range peersOf(r.State, h) {
			if used := proxyFor(process, peer.PeerURL()); used != "" {
				proxy, proxied = used, append(proxied, peer.PeerAddress())
			}
		}
		if len(proxied) == 0 {
			continue
		}
		missing := strings.Join(proxied, ",")
		f := r.AboutHost(h, "etcd on %s has the proxy %s in its environment, and NO_PROXY leaves out %s",
			view.NameOf(h), proxy, missing)
		f.ByHand("Add %s to NO_PROXY in the environment of %s on %s, and restart that.",
			missing, cmp.Or(h.Pod.Manifest, h.Etcd.Settings.File, "the k0scontroller service"), view.NameOf(h))
		if !h.Etcd.Linearizable && !view.CannotBeAsked(h) {
			f.Severity = plan.Critical
			f.Explains = true
		}
	}
}

// proxyFor returns the proxy through which the etcd would connect to a peer URL, or "".
// It calls the library that etcd uses for that decision.
func proxyFor(process cluster.EtcdProcess, peerURL string) string {
	peer, err := url.Parse(peerURL)
	if err != nil {
		return ""
	}
	config := httpproxy.Config{HTTPSProxy: process.Proxy, HTTPProxy: process.HTTPProxy, NoProxy: process.NoProxy}
	switch proxy, _ := config.ProxyFunc()(peer); {
	case proxy == nil:
		return ""
	case peer.Scheme == "http":
		return process.HTTPProxy
	}
	return process.Proxy
}

// peersOf falls back on the other hosts, since an etcd that never had quorum gives no member list.
func peersOf(s *engine.State, h *cluster.Host) (peers []cluster.Member) {
	for _, m := range s.Members {
		if m.Host != h {
			peers = append(peers, m.Member)
		}
	}
	if len(s.Members) > 0 {
		return peers
	}
	for _, other := range s.DataHosts {
		address := cmp.Or(other.K0s.PeerAddress, other.K0s.ConfiguredPeerAddress, other.Pod.PeerAddress,
			other.Etcd.Settings.PeerAddress, other.PrivateAddress)
		if address == "" && len(other.Addresses) > 0 {
			address = other.Addresses[0]
		}
		urls := other.Etcd.Settings.PeerURLs
		if len(urls) == 0 && address != "" {
			urls = []string{cluster.DefaultPeerURL(address)}
		}
		if other != h && len(urls) > 0 {
			peers = append(peers, cluster.Member{PeerURLs: urls})
		}
	}
	return peers
}
