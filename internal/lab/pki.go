package lab

import (
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/tls"
	"crypto/x509"
	"crypto/x509/pkix"
	"encoding/pem"
	"errors"
	"net"
	"time"
)

// An authority is a cluster's etcd CA, with its key.
type authority struct{ cert, key string }

func newAuthority() (authority, error) {
	ca := &x509.Certificate{
		Subject: pkix.Name{CommonName: "etcd-ca"}, NotBefore: time.Now().AddDate(-2, 0, 0), NotAfter: time.Now().AddDate(8, 0, 0),
		IsCA: true, BasicConstraintsValid: true, KeyUsage: x509.KeyUsageCertSign,
	}
	cert, key, err := sign(ca, nil)
	return authority{cert, key}, err
}

// sign makes a key and its certificate, in PEM. Without an issuer it signs itself.
func sign(template *x509.Certificate, issuer *tls.Certificate) (cert, key string, err error) {
	private, err := ecdsa.GenerateKey(elliptic.P256(), rand.Reader)
	if err != nil {
		return "", "", err
	}
	if issuer == nil {
		issuer = &tls.Certificate{Leaf: template, PrivateKey: private}
	}
	certDER, errCert := x509.CreateCertificate(rand.Reader, template, issuer.Leaf, &private.PublicKey, issuer.PrivateKey)
	keyDER, errKey := x509.MarshalECPrivateKey(private)
	encode := func(kind string, der []byte) string {
		return string(pem.EncodeToMemory(&pem.Block{Type: kind, Bytes: der}))
	}
	return encode("CERTIFICATE", certDER), encode("EC PRIVATE KEY", keyDER), errors.Join(errCert, errKey)
}

func (h *Host) pki(name string) string { return h.spec.DataDir + "/pki/" + name }

func (h *Host) caFile() string { return h.pki("etcd/ca.crt") }

// trust has the one pair stand for the Kubernetes CA and the token key too.
func (h *Host) trust(a authority) (err error) {
	for public, private := range map[string]string{"etcd/ca.crt": "etcd/ca.key", "ca.crt": "ca.key", "sa.pub": "sa.key"} {
		err = errors.Join(err, h.WriteFile(h.pki(public), a.cert), h.WriteFile(h.pki(private), a.key))
	}
	return err
}

func (h *Host) authority() authority {
	return authority{h.readFile(h.caFile()), h.readFile(h.pki("etcd/ca.key"))}
}

// IssueLeaves gives the host certificates that end at that time. Each start of k0s gives it new ones for a year.
func (h *Host) IssueLeaves(end time.Time) error {
	a := h.authority()
	ca, err := tls.X509KeyPair([]byte(a.cert), []byte(a.key))
	if err != nil {
		return err
	}
	cert, key, err := sign(&x509.Certificate{
		Subject: pkix.Name{CommonName: "etcd"}, NotBefore: end.AddDate(-1, 0, -1), NotAfter: end,
		IPAddresses: []net.IP{net.IPv4(127, 0, 0, 1)}, KeyUsage: x509.KeyUsageDigitalSignature,
		ExtKeyUsage: []x509.ExtKeyUsage{x509.ExtKeyUsageServerAuth, x509.ExtKeyUsageClientAuth},
	}, &ca)
	for _, name := range []string{"etcd/server", "etcd/peer", "apiserver-etcd-client"} {
		err = errors.Join(err, h.WriteFile(h.pki(name+".crt"), cert), h.WriteFile(h.pki(name+".key"), key))
	}
	return err
}
