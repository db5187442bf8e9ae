package backup

import (
	"bytes"
	"crypto"
	"crypto/tls"
	"crypto/x509"
	"encoding/pem"
	"fmt"

	"golang.org/x/crypto/ssh"

	"muster/cluster"
)

// A KeyPair is two files of a PKI, by their path within it. k0s and kubeadm make a new pair if either is missing.
type KeyPair struct{ Public, Private string }

// These pairs must be the same on all controllers, and outlast a restore.
var (
	KubernetesCA = KeyPair{"ca.crt", "ca.key"}
	TokenKey     = KeyPair{"sa.pub", "sa.key"}
	EtcdCA       = KeyPair{"etcd/ca.crt", "etcd/ca.key"}
)

// SharedPairs are the pairs that k0s hands to a joining controller. A controller without an etcd member has no CA of etcd.
func SharedPairs(backend cluster.Backend) []KeyPair {
	if backend != "" {
		return []KeyPair{KubernetesCA, TokenKey}
	}
	return []KeyPair{KubernetesCA, TokenKey, EtcdCA}
}

// Fault names what a PKI lacks of the pair. It is empty if the PKI has both files, and the private key matches the public file.
func (p KeyPair) Fault(pki Files) string {
	public, private := pki.Data(p.Public), pki.Data(p.Private)
	switch {
	case len(public) == 0:
		return PKIFolder + "/" + p.Public
	case len(private) == 0:
		return PKIFolder + "/" + p.Private
	case !belongTogether(public, private):
		return fmt.Sprintf("the key of %s/%s, since %s is another", PKIFolder, p.Public, p.Private)
	}
	return ""
}

// belongTogether reports whether the private key is that of the first certificate in public, or of any public key in it.
func belongTogether(public, private []byte) bool {
	if _, err := tls.X509KeyPair(public, private); err == nil {
		return true
	}
	key, _ := ssh.ParseRawPrivateKey(private)
	signer, isKey := key.(crypto.Signer)
	if !isKey {
		return false
	}
	own, err := x509.MarshalPKIXPublicKey(signer.Public())
	for block, rest := pem.Decode(public); err == nil && block != nil; block, rest = pem.Decode(rest) {
		// An RSA key in PKCS #1 is the end of the same key in PKIX.
		if len(block.Bytes) > 0 && bytes.HasSuffix(own, block.Bytes) {
			return true
		}
	}
	return false
}

// Faults describes what a PKI lacks of the pairs.
func Faults(pki Files, pairs ...KeyPair) (faults []string) {
	for _, pair := range pairs {
		if fault := pair.Fault(pki); fault != "" {
			faults = append(faults, fault)
		}
	}
	return faults
}

// ParseCertificate returns the first certificate of a PEM file, or nil.
func ParseCertificate(text []byte) *x509.Certificate {
	block, _ := pem.Decode(text)
	if block == nil {
		return nil
	}
	parsed, _ := x509.ParseCertificate(block.Bytes)
	return parsed
}
