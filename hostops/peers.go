package hostops

import (
	"bytes"
	"context"
	"fmt"
	"io"
	"net"
	"net/http"
	"regexp"
	"slices"
	"strings"
	"time"

	"muster/cluster"
)

// plainPeerURL is all that a host is ever asked to connect to.
var plainPeerURL = regexp.MustCompile(`^https?://([\w.-]+|\[[0-9a-fA-F:.]+\]):\d+$`)

// Peers asks a healthy member whether it hears the given ones. That tells a
// ghost from a member that lives out of muster's sight. A member of which
// nothing could be learnt is left out.
func (r *Reader) Peers(ctx context.Context, host cluster.Host, members []cluster.Member) []cluster.Peer {
	members = slices.DeleteFunc(slices.Clone(members), func(m cluster.Member) bool { return !plainPeerURL.MatchString(m.PeerURL()) })
	var lines strings.Builder
	for _, m := range members {
		fmt.Fprintf(&lines, "%s %s\n", m.ID, m.PeerURL())
	}
	j := job{inputs: inputsFor(host, r.dialer.commandSeconds()).with(inputs{"peers": lines.String()}), privileged: etcdScript + peersScript}
	if host.Etcd.Access == cluster.AccessForward {
		j.privileged = etcdScript + credentialsScript
	}
	found, failure := r.run(ctx, r.dialer.options.Timeout, j)
	if failure != nil {
		return nil
	}
	metrics := found["metrics"].stdout
	if host.Etcd.Access == cluster.AccessForward {
		metrics = r.metricsByForward(ctx, host.Etcd.Endpoint, found)
	}
	var peers []cluster.Peer
	for _, m := range members {
		peer := cluster.Peer{ID: m.ID, Connected: bytes.Contains(metrics, fmt.Appendf(nil, `{Local="%s",Remote="%s"} 1`, host.Etcd.Status.MemberID, m.ID))}
		if port, asked := found["port-"+m.ID.String()]; asked {
			peer.PortOpen = !curlFoundNobody(port)
		} else {
			// A forward that sshd forbids does not say that nothing listens.
			port := r.knockByForward(ctx, m.PeerURL())
			peer.PortOpen = port == PortOpen || port == PortUnknown
		}
		peers = append(peers, peer)
	}
	return peers
}

// metricsByForward returns the lines on active peers, or nothing.
func (r *Reader) metricsByForward(ctx context.Context, endpoint string, found answers) []byte {
	config, err := clientTLS(found)
	if err != nil {
		return nil
	}
	ctx, cancel := context.WithTimeout(ctx, time.Duration(r.dialer.commandSeconds())*time.Second)
	defer cancel()
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, endpoint+"/metrics", nil)
	if err != nil {
		return nil
	}
	response, err := (&http.Transport{
		TLSClientConfig: config, DisableKeepAlives: true,
		DialContext: func(ctx context.Context, _, address string) (net.Conn, error) { return r.forward(ctx, address) },
	}).RoundTrip(request)
	if err != nil {
		return nil
	}
	defer response.Body.Close()
	body, _ := io.ReadAll(io.LimitReader(response.Body, maxOutput))
	var lines []byte
	for line := range bytes.Lines(body) {
		if bytes.HasPrefix(line, []byte("etcd_network_active_peers")) {
			lines = append(lines, line...)
		}
	}
	return lines
}
