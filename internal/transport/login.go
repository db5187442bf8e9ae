package transport

import (
	"context"
	"errors"
	"io"
	"math/rand/v2"
	"net"
	"strings"
	"sync/atomic"
	"syscall"
	"time"

	"golang.org/x/crypto/ssh"

	"muster/cluster"
)

const loginAttempts = 8

// errDropped is how sshd turns a client away when MaxStartups is reached.
var errDropped = &Error{
	Cause: cluster.CauseGarbled, Message: "the server closed the connection before the key exchange",
	Remedy: "Check that sshd is what listens there; if its MaxStartups is reached, lower --parallel.",
}

func (r *Route) login(ctx context.Context) (*ssh.Client, error) {
	pause := 50 * time.Millisecond
	for attempt := 1; ; attempt++ {
		client, err := r.loginOnce(ctx)
		if !errors.Is(err, errDropped) || attempt == loginAttempts {
			return client, err
		}
		select {
		case <-time.After(pause/2 + rand.N(pause)): //nolint:gosec // Jitter needs no secrecy.
			pause = min(2*pause, time.Second)
		case <-ctx.Done():
			return nil, err
		}
	}
}

func (r *Route) loginOnce(ctx context.Context) (*ssh.Client, error) {
	socket, done, err := r.connect(ctx)
	if err != nil {
		return nil, err
	}
	defer done()
	// A handshake has no deadline of its own, and a tunnel refuses to take one.
	stop := context.AfterFunc(ctx, func() { _ = socket.Close() })
	check, algorithms := r.hostKeys.checkerFor(r)
	var sawKey atomic.Bool
	conn, channels, requests, err := ssh.NewClientConn(socket, r.endpoint, &ssh.ClientConfig{
		User: r.user, Auth: []ssh.AuthMethod{ssh.PublicKeys(r.signers...)}, HostKeyAlgorithms: algorithms,
		HostKeyCallback: func(_ string, _ net.Addr, key ssh.PublicKey) error {
			sawKey.Store(true)
			return check(key)
		},
	})
	if stop() && err == nil {
		return ssh.NewClient(conn, channels, requests), nil
	}
	_ = socket.Close()
	return nil, r.explainHandshake(ctx, err, sawKey.Load())
}

func (r *Route) connect(ctx context.Context) (socket net.Conn, done func(), err error) {
	if r.via != nil {
		return r.dialer.bastionAt(r.via).tunnel(ctx, r.endpoint)
	}
	socket, err = (&net.Dialer{KeepAlive: -1}).DialContext(ctx, "tcp", r.endpoint)
	if err != nil {
		return nil, nil, explainDial(ctx, err, r.endpoint)
	}
	return socket, func() {}, nil
}

// IsRefused reports whether a connection, from here or through a forward, has met a closed port.
func IsRefused(err error) bool {
	const refusedOnWindows = syscall.Errno(10061)
	return errors.Is(err, syscall.ECONNREFUSED) || errors.Is(err, refusedOnWindows)
}

func explainDial(ctx context.Context, err error, endpoint string) *Error {
	failure, isNetwork := errors.AsType[net.Error](err)
	lookup, isLookup := errors.AsType[*net.DNSError](err)
	switch {
	case errors.Is(err, syscall.EMFILE) || errors.Is(err, syscall.EADDRNOTAVAIL):
		return fail(cluster.CauseLocal, "this machine ran out of sockets; lower --parallel")
	case isLookup:
		return fail(cluster.CauseDNS, "cannot resolve %s: %s", lookup.Name, lookup.Err)
	case errors.Is(err, errNotResolvedThere):
		return fail(cluster.CauseDNS, "the bastion cannot resolve %s", endpoint)
	case IsRefused(err):
		return fail(cluster.CauseRefused, "%s refused the connection", endpoint)
	case ctx.Err() != nil || isNetwork && failure.Timeout():
		return fail(cluster.CauseTimeout, "%s did not answer in time", endpoint)
	}
	return fail(cluster.CauseRoute, "cannot reach %s: %v", endpoint, err)
}

func (r *Route) explainHandshake(ctx context.Context, err error, sawKey bool) error {
	if ours, ok := errors.AsType[*Error](err); ok {
		return ours
	}
	switch {
	case ctx.Err() != nil:
		return fail(cluster.CauseTimeout, "%s accepted the connection, but did not finish the SSH handshake in time", r.endpoint)
	case !sawKey && (errors.Is(err, io.EOF) || errors.Is(err, syscall.ECONNRESET) || errors.Is(err, syscall.EPIPE)):
		return errDropped
	case !sawKey:
		return fail(cluster.CauseGarbled, "no SSH session with %s: %v", r.endpoint, err)
	}
	why := append([]string{"no key was accepted"}, r.keyProblems...)
	if len(r.signers) == 0 {
		why[0] = "there is no key to offer"
	} else if !strings.Contains(err.Error(), "unable to authenticate") {
		why[0] = err.Error()
	}
	return fail(cluster.CauseLogin, "cannot log in as %s: %s", r.user, strings.Join(why, "; "))
}
