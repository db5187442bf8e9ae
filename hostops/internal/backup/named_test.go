package backup

import (
	"crypto/ed25519"
	"crypto/rand"
	"crypto/x509"
	"encoding/pem"
	"net"
	"testing"
)

func TestACertificateAndItsKeyGoOnlyToAHostThatItNames(t *testing.T) {
	public, private, _ := ed25519.GenerateKey(nil)
	template := &x509.Certificate{IPAddresses: []net.IP{net.ParseIP("127.0.0.1"), net.ParseIP("10.0.0.1")}}
	der, err := x509.CreateCertificate(rand.Reader, template, template, public, private)
	must(t, err)
	encoded := pem.EncodeToMemory(&pem.Block{Bytes: der, Type: "CERTIFICATE"})
	cert := &Named{Setting: "spec.storage.etcd --peer-cert-file", Found: &File{Data: encoded}}
	key := &Named{Setting: "spec.storage.etcd --peer-key-file", Found: &File{}}
	policy := &Named{Setting: "spec.api --audit-policy-file", Found: &File{}}
	all := NamedFiles{cert, key, policy}
	for _, n := range all {
		if all.ForHostAt("10.0.0.1", n) != n.Found || (all.ForHostAt("10.0.0.2", n) != nil) != (n == policy) {
			t.Errorf("%s goes to the wrong hosts", n.Setting)
		}
	}
}
