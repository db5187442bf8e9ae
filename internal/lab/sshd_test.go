package lab

import (
	"bytes"
	"os"
	"path/filepath"
	"testing"

	"golang.org/x/crypto/ssh"
)

func TestBothSidesOfAPipeMayWriteToStderrAtOnce(t *testing.T) {
	c := start(t, Spec{Hosts: Named("a")})
	pem, err := os.ReadFile(filepath.Join(c.fleet.dir, "id_ed25519"))
	if err != nil {
		t.Fatal(err)
	}
	key, err := ssh.ParsePrivateKey(pem)
	if err != nil {
		t.Fatal(err)
	}
	client, err := ssh.Dial("tcp", c.Hosts[0].ID(), &ssh.ClientConfig{
		User: "ops", Auth: []ssh.AuthMethod{ssh.PublicKeys(key)}, HostKeyCallback: ssh.FixedHostKey(c.fleet.hostKey.PublicKey()),
	})
	if err != nil {
		t.Fatal(err)
	}
	defer client.Close()
	session, err := client.NewSession()
	if err != nil {
		t.Fatal(err)
	}
	out, err := session.CombinedOutput(`
		say() { n=0; while [ $n -lt 2000 ]; do printf "$1" >&2; n=$((n + 1)); done; }
		say aaa | say b`)
	if a, b := bytes.Count(out, []byte("a")), bytes.Count(out, []byte("b")); err != nil || a != 6000 || b != 2000 {
		t.Errorf("got %d of a and %d of b, and %v", a, b, err)
	}
}
