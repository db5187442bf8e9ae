package transport

import (
	"crypto/ed25519"
	"testing"
	"testing/synctest"
	"time"

	"golang.org/x/crypto/ssh"
	"google.golang.org/grpc/test/bufconn"
)

// The rest of this package is tested against real OpenSSH, in e2e.

func TestKeepalivesEndAConnectionWhosePeerHasFrozen(t *testing.T) {
	// The clock is simulated, so a busy machine cannot make a reply late.
	synctest.Test(t, func(t *testing.T) {
		listener := bufconn.Listen(1 << 16)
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
		socket, err := listener.DialContext(t.Context())
		if err != nil {
			t.Fatal(err)
		}
		conn, channels, requests, err := ssh.NewClientConn(socket, "", &ssh.ClientConfig{HostKeyCallback: ssh.FixedHostKey(key.PublicKey())})
		if err != nil {
			t.Fatal(err)
		}
		defer keepAlive(ssh.NewClient(conn, channels, requests), time.Minute)()
		if n := <-answered; n != 4 {
			t.Errorf("the connection ended after %d keepalives, of which three were answered", n)
		}
	})
}
