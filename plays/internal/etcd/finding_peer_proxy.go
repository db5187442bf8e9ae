package etcd

import (
	"cmp"
	"net"
	"net/url"
	"slices"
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
		Rank:     17,
		Latent:   true,
		Summary:  "etcd sends its peer traffic to a proxy",
		Meaning: "etcd has HTTPS_PROXY in its environment, and NO_PROXY leaves a peer out. A direct test of the peer port still " +
			"passes, since it does not use the proxy. The finding is critical if the member has no quorum.",
		Cure: "Add every controller's peer address to NO_PROXY in the service's environment, and restart it.",
		Find: findPeerProxies,
	})
}

func findPeerProxies(r *engine.Report) {
	for _, h := range r.Examined() {
		process := h.Vitals.Process
		if process.Proxy == "" {
			continue
		}
		proxied := slices.DeleteFunc(peerAddresses(r.State, h), func(address string) bool { return !isProxied(process, address) })
		if len(proxied) == 0 {
			continue
		}
		missing := strings.Join(proxied, ",")
		f := r.AboutHost(h, "etcd on %s has the proxy %s in its environment, and NO_PROXY leaves out %s",
			view.NameOf(h), process.Proxy, missing)
		f.ByHand("Add %s to NO_PROXY in the environment of %s on %s, and restart that.",
			missing, cmp.Or(h.Pod.Manifest, h.Etcd.Settings.File, "the k0scontroller service"), view.NameOf(h))
		if !h.Etcd.Linearizable && !view.CannotBeAsked(h) {
			f.Severity = plan.Critical
			f.Explains = true
		}
	}
}

// isProxied reports whether the etcd would send a TLS connection to the address through its proxy.
// It calls the library that etcd uses for that decision.
func isProxied(process cluster.EtcdProcess, address string) bool {
	proxyFor := (&httpproxy.Config{HTTPSProxy: process.Proxy, NoProxy: process.NoProxy}).ProxyFunc()
	proxy, _ := proxyFor(&url.URL{Scheme: "https", Host: net.JoinHostPort(address, "2380")})
	return proxy != nil
}

// peerAddresses falls back on the other hosts, since an etcd that never had quorum gives no member list.
func peerAddresses(s *engine.State, h *cluster.Host) (addresses []string) {
	for _, m := range s.Members {
		if m.Host != h {
			addresses = append(addresses, m.PeerAddress())
		}
	}
	if len(s.Members) > 0 {
		return addresses
	}
	for _, other := range s.DataHosts {
		address := cmp.Or(other.K0s.PeerAddress, other.K0s.ConfiguredPeerAddress, other.Pod.PeerAddress,
			other.Etcd.Settings.PeerAddress, other.PrivateAddress)
		if address == "" && len(other.Addresses) > 0 {
			address = other.Addresses[0]
		}
		if other != h && address != "" {
			addresses = append(addresses, address)
		}
	}
	return addresses
}
