package etcd

import (
	"bytes"
	"context"
	_ "embed"
	"fmt"
	"io"
	"net"
	"net/http"
	"slices"
	"strconv"
	"strings"
	"time"

	"muster/cluster"
	"muster/hostops/internal/network"
	"muster/hostops/internal/script"
	"muster/internal/op"
)

//go:embed peers.sh
var peersScript string

// listenFor is longer than the election timeout, after which a member that has lost its leader calls on the others.
const listenFor = 3 * time.Second

// Peers asks the host's member whether it is connected to the given ones, and tries their peer ports.
func Peers(ctx context.Context, session *script.Session, host cluster.Host, members []cluster.Member) []cluster.Peer {
	members = slices.DeleteFunc(slices.Clone(members), func(m cluster.Member) bool { return !network.IsPlainURL(m.PeerURL()) })
	found, metrics, ok := readPeers(ctx, session, host, members)
	if !ok {
		return nil
	}
	var peers []cluster.Peer
	for _, m := range members {
		peer := cluster.Peer{ID: m.ID, Connected: metrics.connected(host.Etcd.Status.MemberID, m.ID)}
		if port, asked := found["port-"+m.ID.String()]; asked {
			peer.PortOpen = network.CurlConnected(port)
		} else {
			// If sshd forbids the forward, something may still listen.
			state := network.KnockByForward(ctx, session, m.PeerURL())
			peer.PortOpen = state == network.Open || state == network.Unknown
		}
		peers = append(peers, peer)
	}
	// When a machine loses power, etcd goes on reporting the connection for many minutes.
	if slices.ContainsFunc(peers, func(p cluster.Peer) bool { return p.Connected && !p.PortOpen }) {
		select {
		case <-ctx.Done():
		case <-time.After(listenFor):
			_, later, _ := readPeers(ctx, session, host, nil)
			markIdle(peers, metrics, later)
		}
	}
	return peers
}

// peerMetrics are the lines of etcd's metrics that are about its peers.
type peerMetrics []byte

func (p peerMetrics) connected(local, remote cluster.MemberID) bool {
	return bytes.Contains(p, fmt.Appendf(nil, `etcd_network_active_peers{Local="%s",Remote="%s"} 1`, local, remote))
}

func (p peerMetrics) received(from cluster.MemberID) string {
	_, rest, _ := strings.Cut(string(p), fmt.Sprintf(`etcd_network_peer_received_bytes_total{From="%s"} `, from))
	count, _, _ := strings.Cut(rest, "\n")
	return count
}

// markIdle compares two readings. A second reading that failed shows nothing.
func markIdle(peers []cluster.Peer, earlier, later peerMetrics) {
	for i, peer := range peers {
		peers[i].Idle = peer.Connected && len(later) > 0 && later.received(peer.ID) == earlier.received(peer.ID)
	}
}

func readPeers(
	ctx context.Context, session *script.Session, host cluster.Host, members []cluster.Member,
) (found script.Answers, metrics peerMetrics, ok bool) {
	client := op.EtcdOn(&host)
	if client.Access == cluster.AccessForward {
		found, failure := session.Read(ctx, credentialsJob(client))
		return found, metricsByForward(ctx, session, client.Endpoint, found), failure == nil
	}
	found, failure := session.Read(ctx, peersJob(client, members, session.Dialer.CommandSeconds()))
	return found, found["metrics"].Stdout, failure == nil
}

func peersJob(client op.EtcdClient, members []cluster.Member, seconds int) script.Job {
	var lines strings.Builder
	for _, m := range members {
		fmt.Fprintf(&lines, "%s %s\n", m.ID, m.PeerURL())
	}
	return script.Job{
		Inputs:     clientInputs(client).With(script.Inputs{"peers": lines.String(), "limit": strconv.Itoa(seconds)}),
		Privileged: clientScript + network.KnockScript + peersScript,
	}
}

// metricsByForward returns the lines on peers, or nothing.
func metricsByForward(ctx context.Context, session *script.Session, endpoint string, found script.Answers) []byte {
	config, err := clientTLS(found)
	if err != nil {
		return nil
	}
	ctx, cancel := context.WithTimeout(ctx, session.Dialer.CommandLimit())
	defer cancel()
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, endpoint+"/metrics", nil)
	if err != nil {
		return nil
	}
	dial := session.Forwarder()
	response, err := (&http.Transport{
		TLSClientConfig: config, DisableKeepAlives: true,
		DialContext: func(ctx context.Context, _, address string) (net.Conn, error) { return dial(ctx, address) },
	}).RoundTrip(request)
	if err != nil {
		return nil
	}
	defer response.Body.Close()
	body, _ := io.ReadAll(io.LimitReader(response.Body, script.MaxOutput))
	var lines []byte
	for line := range bytes.Lines(body) {
		if bytes.HasPrefix(line, []byte("etcd_network_active_peers")) ||
			bytes.HasPrefix(line, []byte("etcd_network_peer_received_bytes")) {
			lines = append(lines, line...)
		}
	}
	return lines
}
