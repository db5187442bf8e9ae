// Package network tries TCP connections from a host to its peers.
package network

import (
	"bytes"
	"context"
	"errors"
	"net/url"
	"regexp"
	"time"

	"muster/cluster"
	"muster/hostops/internal/script"
	"muster/internal/transport"
)

// These exit statuses of curl mean that it reached no server.
const (
	CurlUnresolved = 6
	CurlRefused    = 7
	CurlTimedOut   = 28
)

// ConnectScript defines `connect_to URL [CURL-ARGUMENT...]`, which only connects.
const ConnectScript = `connect_to() {
	url=$1
	shift
	curl -q "$@" -s -g -k --noproxy '*' -o /dev/null --connect-timeout 2 -m 3 "$url/version"
}
`

const connectLimit = 2 * time.Second

var plainURL = regexp.MustCompile(`^https?://([\w.-]+|\[[0-9a-fA-F:.]+\]):\d+$`)

// IsPlainURL reports whether a URL has only a scheme, a host and a port. URLs
// come from etcd's member list, and a host is asked to connect to no other kind.
func IsPlainURL(text string) bool { return plainURL.MatchString(text) }

// TryConnection tests a connection from the host to a URL, with curl if the host has it, and otherwise through an SSH forward.
func TryConnection(ctx context.Context, session *script.Session, peerURL string) cluster.PathState {
	if !IsPlainURL(peerURL) {
		return cluster.PathUnknown
	}
	found, failure := session.Read(ctx, script.Job{
		Inputs:       script.Inputs{"url": peerURL},
		Unprivileged: ConnectScript + `have curl && ask connection connect_to "$url" -v`,
		Privileged:   ":",
	})
	answer, asked := found["connection"]
	switch {
	case failure != nil:
		return cluster.PathUnknown
	case !asked:
		return TryByForward(ctx, session, peerURL)
	case CurlConnected(answer):
		return cluster.PathOpen
	case bytes.Contains(answer.Stderr, []byte("Connection refused")):
		return cluster.PathRefused
	}
	return cluster.PathBlocked
}

// CurlConnected reports whether a server answered, if only with a TLS error.
func CurlConnected(a script.Answer) bool {
	return a.Exit != CurlUnresolved && a.Exit != CurlRefused && a.Exit != CurlTimedOut
}

// TryByForward has the host's sshd make the connection.
func TryByForward(ctx context.Context, session *script.Session, peerURL string) cluster.PathState {
	ctx, cancel := context.WithTimeout(ctx, connectLimit)
	defer cancel()
	address, err := url.Parse(peerURL)
	if err != nil {
		return cluster.PathUnknown
	}
	conn, err := session.Forwarder()(ctx, address.Host)
	switch {
	case err == nil:
		_ = conn.Close()
		return cluster.PathOpen
	case errors.Is(err, transport.ErrForwardingOff):
		return cluster.PathUnknown
	case transport.IsRefused(err):
		return cluster.PathRefused
	}
	return cluster.PathBlocked
}
