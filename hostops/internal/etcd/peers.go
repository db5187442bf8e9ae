package etcd

import (
	"context"
	_ "embed"
	"fmt"
	"regexp"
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
	client := op.EtcdOn(&host)
	job := peersJob(client, members, session.Dialer.CommandSeconds())
	if client.Access == cluster.AccessForward {
		job = credentialsJob(client)
	}
	found, failure := session.Read(ctx, job)
	if failure != nil {
		return nil
	}
	first := metrics(found["metrics"].Stdout)
	if client.Access == cluster.AccessForward {
		first = metricsByForward(ctx, session, client.Endpoint, found)
	}
	var peers []cluster.Peer
	for _, m := range members {
		peer := cluster.Peer{ID: m.ID, Connected: first.connected(host.Etcd.Status.MemberID, m.ID)}
		if port, asked := found["port-"+m.ID.String()]; asked {
			peer.PortOpen = network.CurlConnected(port)
		} else {
			// If sshd forbids the forward, something may still listen.
			state := network.TryByForward(ctx, session, m.PeerURL())
			peer.PortOpen = state == cluster.PathOpen || state == cluster.PathUnknown
		}
		peers = append(peers, peer)
	}
	// When a machine loses power, etcd goes on reporting the connection for many minutes.
	if slices.ContainsFunc(peers, func(p cluster.Peer) bool { return p.Connected && !p.PortOpen }) {
		select {
		case <-ctx.Done():
		case <-time.After(listenFor):
			markIdle(peers, first, readMetrics(ctx, session, client, aboutPeers))
		}
	}
	return peers
}

func (m metrics) connected(local, remote cluster.MemberID) bool {
	return m.value(fmt.Sprintf(`etcd_network_active_peers{Local="%s",Remote="%s"}`, local, remote)) == 1
}

func (m metrics) received(from cluster.MemberID) float64 {
	return m.value(fmt.Sprintf(`etcd_network_peer_received_bytes_total{From="%s"}`, from))
}

// markIdle compares two readings. A second reading that failed shows nothing.
func markIdle(peers []cluster.Peer, earlier, later metrics) {
	for i, peer := range peers {
		peers[i].Idle = peer.Connected && len(later) > 0 && later.received(peer.ID) == earlier.received(peer.ID)
	}
}

var aboutPeers = regexp.MustCompile(`^etcd_network_(active_peers|peer_received_bytes)`)

func peersJob(client op.EtcdClient, members []cluster.Member, seconds int) script.Job {
	var lines strings.Builder
	for _, m := range members {
		fmt.Fprintf(&lines, "%s %s\n", m.ID, m.PeerURL())
	}
	return script.Job{
		Inputs: clientInputs(client).With(script.Inputs{
			"peers": lines.String(), "pattern": aboutPeers.String(), "limit": strconv.Itoa(seconds),
		}),
		Privileged: clientScript + network.ConnectScript + peersScript,
	}
}
