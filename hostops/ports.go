package hostops

import (
	"bytes"
	"context"
	"net/url"
	"strings"
	"time"
)

// PortState is what came of a connection from a host.
type PortState string

// PortRefused is the far host's own word that nothing listens. PortBlocked is
// silence, or a router's word.
const (
	PortOpen    PortState = "open"
	PortRefused PortState = "refused"
	PortBlocked PortState = "blocked"
	PortUnknown PortState = "unknown"
)

const knockLimit = 2 * time.Second

// Knock makes a new connection from the host to a peer's URL. That raft traffic
// flows proves nothing: a firewall lets open connections be.
func (r *Reader) Knock(ctx context.Context, peerURL string) PortState {
	if !plainPeerURL.MatchString(peerURL) {
		return PortUnknown
	}
	found, failure := r.run(ctx, r.dialer.options.Timeout, job{
		inputs: inputs{"url": peerURL}, privileged: ":",
		survey: `if have curl; then ask knock curl -q -v -s -g -k --noproxy '*' -o /dev/null --connect-timeout 2 -m 3 "$url/version"; fi`,
	})
	switch a, asked := found["knock"]; {
	case failure != nil:
		return PortUnknown
	case !asked:
		return r.knockByForward(ctx, peerURL)
	case !curlFoundNobody(a):
		return PortOpen
	case bytes.Contains(a.stderr, []byte("Connection refused")):
		return PortRefused
	}
	return PortBlocked
}

// curlFoundNobody: it could not resolve, could not connect, or got no answer.
func curlFoundNobody(a answer) bool { return a.exit == 6 || a.exit == curlRefused || a.exit == 28 }

func (r *Reader) knockByForward(ctx context.Context, peerURL string) PortState {
	ctx, cancel := context.WithTimeout(ctx, knockLimit)
	defer cancel()
	address, err := url.Parse(peerURL)
	if err != nil {
		return PortUnknown
	}
	switch conn, err := r.forward(ctx, address.Host); {
	case err == nil:
		_ = conn.Close()
		return PortOpen
	case strings.Contains(err.Error(), "prohibited"):
		return PortUnknown
	case strings.Contains(err.Error(), "refused"):
		return PortRefused
	}
	return PortBlocked
}
