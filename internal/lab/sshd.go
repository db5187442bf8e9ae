package lab

import (
	"bytes"
	"context"
	"errors"
	"io"
	"net"
	"strconv"
	"sync"

	"golang.org/x/crypto/ssh"
)

// Manner is how a host's sshd behaves.
type Manner int32

// The manners.
const (
	Answering Manner = iota
	// Mute accepts a connection and never says a word.
	Mute
	// Garbling answers every command with noise.
	Garbling
	// Chatty prints a banner, with escape codes, around every command.
	Chatty
)

// Behave sets how sshd treats new connections and commands.
func (h *Host) Behave(m Manner) { h.manner.Store(int32(m)) }

// Unplug makes the host refuse SSH connections for good. Its etcd runs on.
func (h *Host) Unplug() { _ = h.sshd.Close() }

func (h *Host) serveSSH() {
	f := h.cluster.fleet
	config := &ssh.ServerConfig{PublicKeyCallback: func(_ ssh.ConnMetadata, key ssh.PublicKey) (*ssh.Permissions, error) {
		if !bytes.Equal(key.Marshal(), f.userKey.Marshal()) {
			return nil, errors.New("unknown key")
		}
		return &ssh.Permissions{}, nil
	}}
	config.AddHostKey(f.hostKey)
	for {
		socket, err := h.sshd.Accept()
		if err != nil {
			return
		}
		f.work.Go(func() {
			defer socket.Close()
			defer context.AfterFunc(f.ctx, func() { _ = socket.Close() })()
			if Manner(h.manner.Load()) == Mute {
				_, _ = io.Copy(io.Discard, socket)
			} else {
				h.serveConnection(socket, config)
			}
		})
	}
}

func (h *Host) serveConnection(socket net.Conn, config *ssh.ServerConfig) {
	f := h.cluster.fleet
	conn, channels, requests, err := ssh.NewServerConn(socket, config)
	if err != nil {
		return
	}
	f.mu.Lock()
	if f.conns[conn] = true; f.severed[conn.User()] {
		_ = conn.Close()
	}
	f.mu.Unlock()
	go ssh.DiscardRequests(requests)
	for channel := range channels {
		if channel.ChannelType() == "session" {
			f.work.Go(func() { h.serveSession(channel, conn.User()) })
		} else {
			f.work.Go(func() { h.serveForward(channel) })
		}
	}
	f.mu.Lock()
	defer f.mu.Unlock()
	delete(f.conns, conn)
}

// serveSession lets a command run on after its client has gone, as sshd does.
func (h *Host) serveSession(request ssh.NewChannel, user string) {
	channel, requests, err := request.Accept()
	if err != nil {
		return
	}
	defer channel.Close()
	for r := range requests {
		var exec struct{ Command string }
		isExec := r.Type == "exec" && ssh.Unmarshal(r.Payload, &exec) == nil
		if _ = r.Reply(isExec, nil); !isExec {
			continue
		}
		go ssh.DiscardRequests(requests)
		switch Manner(h.manner.Load()) {
		case Garbling:
			exec.Command = `printf '\033]0;noise\007{"members":\000\377\n'`
		case Chatty:
			exec.Command = `printf '\033[31mWelcome\033[0m {"members":{}}'; echo 'stty: not a tty' >&2; ` + exec.Command + `; echo Goodbye`
		default:
		}
		p := &process{
			host: h, user: user, root: user == "root",
			stdin: channel, stdout: &lockedWriter{to: channel}, stderr: &lockedWriter{to: channel.Stderr()},
		}
		exit := p.interpret(h.cluster.fleet.ctx, exec.Command)
		_, _ = channel.SendRequest("exit-status", false,
			ssh.Marshal(struct{ Status uint32 }{uint32(exit)})) //nolint:gosec // It is below 256.
		return
	}
}

// A lockedWriter lets the commands of a pipeline share an output.
// An SSH channel has one buffer for each stream, so two writes at once would garble a packet and end the connection.
type lockedWriter struct {
	mu sync.Mutex
	to io.Writer
}

func (w *lockedWriter) Write(p []byte) (int, error) {
	w.mu.Lock()
	defer w.mu.Unlock()
	return w.to.Write(p)
}

// serveForward reaches the host's own etcd and its peers' ports, and nothing else.
func (h *Host) serveForward(request ssh.NewChannel) {
	var to struct {
		Host       string
		Port       uint32
		Origin     string
		OriginPort uint32
	}
	if h.spec.NoForwards || ssh.Unmarshal(request.ExtraData(), &to) != nil {
		_ = request.Reject(ssh.Prohibited, "open failed")
		return
	}
	socket, err := h.dial(h.cluster.fleet.ctx, net.JoinHostPort(to.Host, strconv.Itoa(int(to.Port))))
	if err != nil {
		_ = request.Reject(ssh.ConnectionFailed, err.Error())
		return
	}
	defer socket.Close()
	channel, requests, err := request.Accept()
	if err != nil {
		return
	}
	defer channel.Close()
	go ssh.DiscardRequests(requests)
	go func() {
		_, _ = io.Copy(socket, channel)
		_ = socket.Close()
	}()
	_, _ = io.Copy(channel, socket)
}

var errDropped = errors.New("connection timed out")

// dial turns an address as the host sees it into a real connection.
func (h *Host) dial(ctx context.Context, address string) (net.Conn, error) {
	if e := h.etcd(); e != nil && address == clientAddress {
		return new(net.Dialer).DialContext(ctx, "tcp", e.Clients[0].Addr().String())
	}
	for _, peer := range h.cluster.all() {
		switch {
		case address != peer.peerAddress() && address != peer.Address+":9443":
		case peer != h && (h.link.isCut() || peer.link.isCut() || peer.exists(firewalled)):
			return nil, errDropped
		case peer.etcd() != nil:
			return new(net.Dialer).DialContext(ctx, "tcp", peer.peer.Addr().String())
		}
	}
	return nil, errNoEtcd
}
