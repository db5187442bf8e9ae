package transport

import (
	"context"
	"errors"
	"fmt"
	"net"
	"sync"
	"time"

	"muster/cluster"
)

const (
	// tunnelHandshakes stays under the ten that sshd's default MaxStartups admits.
	tunnelHandshakes = 8
	// longestHandshake is how long a handshake counts against that limit, so that mute hosts do not hold up the rest.
	longestHandshake = time.Second
	// bastionRetry keeps a thousand hosts from each trying a bastion that is down.
	bastionRetry = 5 * time.Second
)

// A bastion is one connection, shared by every host behind it.
type bastion struct {
	route      *Route
	handshakes chan struct{}

	mu      sync.Mutex
	current *attempt
}

type attempt struct {
	// done is closed once conn or err is set.
	done chan struct{}
	conn *nativeConn
	err  error
}

func (d *Dialer) bastionAt(route *Route) *bastion {
	d.mu.Lock()
	defer d.mu.Unlock()
	key := route.String() + " " + route.target.KeyPath + " " + route.target.HostKey
	if d.bastions[key] == nil {
		d.bastions[key] = &bastion{route: route, handshakes: make(chan struct{}, tunnelHandshakes)}
	}
	return d.bastions[key]
}

// connection starts a login if none is alive or under way.
func (b *bastion) connection() *attempt {
	b.mu.Lock()
	defer b.mu.Unlock()
	if b.current != nil {
		return b.current
	}
	a := &attempt{done: make(chan struct{})}
	b.current = a
	forget := func() {
		b.mu.Lock()
		defer b.mu.Unlock()
		b.current = nil
	}
	go func() {
		ctx, cancel := context.WithTimeout(context.Background(), b.route.dialer.options.Timeout)
		client, err := b.route.login(ctx)
		cancel()
		if a.err = err; err != nil {
			close(a.done)
			time.AfterFunc(bastionRetry, forget)
			return
		}
		a.conn = newNativeConn(client)
		close(a.done)
		_ = client.Wait()
		a.conn.Close()
		forget()
	}()
	return a
}

func (b *bastion) close() {
	b.mu.Lock()
	defer b.mu.Unlock()
	if a := b.current; a != nil {
		go func() {
			if <-a.done; a.conn != nil {
				a.conn.Close()
			}
		}()
	}
}

// tunnel connects to an endpoint behind the bastion. Call done once the
// handshake over it has ended.
func (b *bastion) tunnel(ctx context.Context, endpoint string) (socket net.Conn, done func(), err error) {
	a := b.connection()
	select {
	case <-a.done:
	case <-ctx.Done():
		return nil, nil, b.blame(fail(cluster.CauseTimeout, "it did not answer in time"))
	}
	if a.err != nil {
		return nil, nil, b.blame(a.err)
	}
	select {
	case b.handshakes <- struct{}{}:
	case <-ctx.Done():
		return nil, nil, b.blame(fail(cluster.CauseTimeout, "too many hosts were waiting for it; lower --parallel"))
	}
	done = sync.OnceFunc(func() { <-b.handshakes })
	time.AfterFunc(longestHandshake, done)
	if socket, err = a.conn.Forward(ctx, endpoint); err == nil {
		return socket, done, nil
	}
	done()
	if ctx.Err() != nil || errors.As(err, new(forwardError)) && !errors.Is(err, ErrForwardingOff) {
		return nil, nil, explainDial(ctx, err, endpoint)
	}
	return nil, nil, b.blame(&Error{Message: fmt.Sprintf("it does not forward to %s: %v", endpoint, err),
		Remedy: "Allow that with AllowTcpForwarding and PermitOpen on the bastion."})
}

// blame makes clear that the bastion failed, and the host was never tried.
func (b *bastion) blame(err error) *Error {
	blamed := &Error{Cause: cluster.CauseBastion, Message: fmt.Sprintf("bastion %s: %v", b.route.endpoint, err)}
	if inner, ok := errors.AsType[*Error](err); ok {
		blamed.Remedy = inner.Remedy
	}
	return blamed
}
