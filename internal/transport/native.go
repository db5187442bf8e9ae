package transport

import (
	"context"
	"errors"
	"io"
	"net"
	"os"
	"strings"
	"sync"
	"syscall"
	"time"

	"golang.org/x/crypto/ssh"

	"muster/cluster"
)

const keepaliveInterval = 10 * time.Second

type nativeConn struct {
	client *ssh.Client
	// stop ends the keepalives.
	stop func()
}

func newNativeConn(client *ssh.Client) *nativeConn {
	return &nativeConn{client, keepAlive(client, keepaliveInterval)}
}

// keepAlive closes a client whose peer stays silent for three intervals, since
// a command over a frozen link would otherwise wait for ever.
func keepAlive(client *ssh.Client, interval time.Duration) (stop func()) {
	stopped := make(chan struct{})
	// Most connections are over before the first interval, and cost no goroutine.
	first := time.AfterFunc(interval, func() {
		for {
			giveUp := time.AfterFunc(3*interval, func() { _ = client.Close() })
			_, _, err := client.SendRequest("keepalive@openssh.com", true, nil)
			giveUp.Stop()
			if err != nil {
				return
			}
			select {
			case <-time.After(interval):
			case <-stopped:
				return
			}
		}
	})
	return sync.OnceFunc(func() {
		first.Stop()
		close(stopped)
	})
}

func (c *nativeConn) Close() {
	c.stop()
	_ = c.client.Close()
}

func (c *nativeConn) Forward(ctx context.Context, address string) (net.Conn, error) {
	conn, err := c.client.DialContext(ctx, "tcp", address)
	if refusal, ok := errors.AsType[*ssh.OpenChannelError](err); ok {
		return nil, forwardError{refusal}
	}
	return conn, err
}

// ErrForwardingOff is wrapped by the error of a forward that the server does not permit.
var ErrForwardingOff = errors.New("forwarding is not permitted")

// A forwardError gives a type to what the server says of a forward, which SSH passes on as text alone.
type forwardError struct{ *ssh.OpenChannelError }

func (e forwardError) Unwrap() error {
	said := strings.ToLower(e.Message)
	switch {
	case e.Reason != ssh.ConnectionFailed:
		return ErrForwardingOff
	case strings.Contains(said, "refused"):
		return syscall.ECONNREFUSED
	case strings.Contains(said, "timed out"), strings.Contains(said, "timeout"):
		return os.ErrDeadlineExceeded
	case strings.Contains(said, "name or service"), strings.Contains(said, "name resolution"):
		return errNotResolvedThere
	}
	return nil
}

var errNotResolvedThere = errors.New("the server cannot resolve the name")

// Run works on the bare channel so that the script follows the command without
// waiting for a reply, which saves a round trip on every host.
func (c *nativeConn) Run(ctx context.Context, script Script) (Output, error) {
	// Closing the channel does not unblock a read from a hung host; closing the client does.
	defer context.AfterFunc(ctx, c.Close)()
	x := newExchange(script, c.Close)
	channel, requests, err := c.client.OpenChannel("session", nil)
	if err != nil {
		if _, late := x.result(ctx); late != nil {
			return Output{}, late
		}
		return Output{Unsent: true}, fail(cluster.CauseGarbled, "the server opened no session: %v", err)
	}
	defer channel.Close()
	go ssh.DiscardRequests(requests)
	if script.Terminal {
		_, _ = channel.SendRequest("pty-req", false, ssh.Marshal(struct {
			Term                         string
			Columns, Rows, Width, Height uint32
			Modes                        string
		}{Term: "dumb", Columns: 80, Rows: 24, Modes: "\x00"}))
	}
	// A request that fails shows as output that is missing.
	_, _ = channel.SendRequest("exec", false, ssh.Marshal(struct{ Command string }{x.command()}))

	sending, stopSending := context.WithCancel(ctx)
	defer stopSending()
	go func() {
		x.send(sending, channel)
		if !script.Terminal {
			_ = channel.CloseWrite()
		}
	}()
	var stderr sync.WaitGroup
	stderr.Go(func() { drain(&x.stderr, channel.Stderr()) })
	if script.Divert != nil {
		// A long stream is worth the usual buffer.
		_, _ = io.Copy(x, channel)
	} else {
		drain(x, channel)
	}
	stderr.Wait()
	return x.result(ctx)
}

// drain copies with a small buffer, since hundreds run at once. The end of the
// stream and a lost connection look alike; the script's framing tells them apart.
func drain(to io.Writer, from io.Reader) { _, _ = io.CopyBuffer(to, from, make([]byte, 2048)) }
