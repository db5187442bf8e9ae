package transport

import (
	"crypto/ed25519"
	"net"
	"testing"
	"time"

	"golang.org/x/crypto/ssh"
)

// The rest of this package is tested against real OpenSSH, in e2e.

func TestKeepalivesEndAConnectionWhosePeerHasFrozen(t *testing.T) {
	listener, err := new(net.ListenConfig).Listen(t.Context(), "tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	defer listener.Close()
	key, _ := ssh.NewSignerFromKey(ed25519.NewKeyFromSeed(make([]byte, ed25519.SeedSize)))
	config := &ssh.ServerConfig{NoClientAuth: true}
	config.AddHostKey(key)
	answered := make(chan int, 1)
	go func() {
		socket, _ := listener.Accept()
		_, _, requests, _ := ssh.NewServerConn(socket, config)
		n := 0
		for request := range requests {
			if n++; n <= 3 {
				_ = request.Reply(false, nil)
			}
		}
		answered <- n
	}()
	client, err := ssh.Dial("tcp", listener.Addr().String(), &ssh.ClientConfig{HostKeyCallback: ssh.FixedHostKey(key.PublicKey())})
	if err != nil {
		t.Fatal(err)
	}
	defer keepAlive(client, 200*time.Millisecond)()
	if n := <-answered; n != 4 {
		t.Errorf("the connection ended after %d keepalives, of which three were answered", n)
	}
}
