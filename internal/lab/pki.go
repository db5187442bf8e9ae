package lab

import (
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/x509"
	"crypto/x509/pkix"
	"encoding/pem"
	"errors"
	"net"
	"time"
)

// An authority is a cluster's etcd CA, and the one leaf that its servers and
// clients all use.
type authority struct{ ca, cert, key string }

func newAuthority() (authority, error) {
	caKey, errCA := ecdsa.GenerateKey(elliptic.P256(), rand.Reader)
	key, errLeaf := ecdsa.GenerateKey(elliptic.P256(), rand.Reader)
	if err := errors.Join(errCA, errLeaf); err != nil {
		return authority{}, err
	}
	from, until := time.Now().Add(-time.Hour), time.Now().AddDate(1, 0, 0)
	ca := &x509.Certificate{
		Subject: pkix.Name{CommonName: "etcd-ca"}, NotBefore: from, NotAfter: until,
		IsCA: true, BasicConstraintsValid: true, KeyUsage: x509.KeyUsageCertSign,
	}
	leaf := &x509.Certificate{
		Subject: pkix.Name{CommonName: "apiserver-etcd-client"}, NotBefore: from, NotAfter: until,
		IPAddresses: []net.IP{net.IPv4(127, 0, 0, 1)}, KeyUsage: x509.KeyUsageDigitalSignature,
		ExtKeyUsage: []x509.ExtKeyUsage{x509.ExtKeyUsageServerAuth, x509.ExtKeyUsageClientAuth},
	}
	caDER, errCA := x509.CreateCertificate(rand.Reader, ca, ca, &caKey.PublicKey, caKey)
	leafDER, errLeaf := x509.CreateCertificate(rand.Reader, leaf, ca, &key.PublicKey, caKey)
	keyDER, errKey := x509.MarshalECPrivateKey(key)
	encode := func(kind string, der []byte) string {
		return string(pem.EncodeToMemory(&pem.Block{Type: kind, Bytes: der}))
	}
	return authority{encode("CERTIFICATE", caDER), encode("CERTIFICATE", leafDER), encode("EC PRIVATE KEY", keyDER)},
		errors.Join(errCA, errLeaf, errKey)
}

func (h *Host) caFile() string   { return h.spec.DataDir + "/pki/etcd/ca.crt" }
func (h *Host) certFile() string { return h.spec.DataDir + "/pki/apiserver-etcd-client.crt" }
func (h *Host) keyFile() string  { return h.spec.DataDir + "/pki/apiserver-etcd-client.key" }

func (h *Host) trust(a authority) error {
	return errors.Join(h.WriteFile(h.caFile(), a.ca), h.WriteFile(h.certFile(), a.cert), h.WriteFile(h.keyFile(), a.key))
}

func (h *Host) authority() authority {
	return authority{h.readFile(h.caFile()), h.readFile(h.certFile()), h.readFile(h.keyFile())}
}
