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

	"muster/cluster"
	"muster/hostops/internal/network"
	"muster/hostops/internal/script"
	"muster/internal/op"
)

//go:embed peers.sh
var peersScript string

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
	metrics := found["metrics"].Stdout
	if client.Access == cluster.AccessForward {
		metrics = metricsByForward(ctx, session, client.Endpoint, found)
	}
	var peers []cluster.Peer
	for _, m := range members {
		active := fmt.Appendf(nil, `{Local="%s",Remote="%s"} 1`, host.Etcd.Status.MemberID, m.ID)
		peer := cluster.Peer{ID: m.ID, Connected: bytes.Contains(metrics, active)}
		if port, asked := found["port-"+m.ID.String()]; asked {
			peer.PortOpen = network.CurlConnected(port)
		} else {
			// If sshd forbids the forward, something may still listen.
			state := network.KnockByForward(ctx, session, m.PeerURL())
			peer.PortOpen = state == network.Open || state == network.Unknown
		}
		peers = append(peers, peer)
	}
	return peers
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

// metricsByForward returns the lines on active peers, or nothing.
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
		if bytes.HasPrefix(line, []byte("etcd_network_active_peers")) {
			lines = append(lines, line...)
		}
	}
	return lines
}
