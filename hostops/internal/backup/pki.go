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

// SharedPairs are those that k0s hands to a joining controller. One without a member has no CA of etcd.
func SharedPairs(backend cluster.Backend) []KeyPair {
	if backend != "" {
		return []KeyPair{KubernetesCA, TokenKey}
	}
	return []KeyPair{KubernetesCA, TokenKey, EtcdCA}
}

// Fault is empty if the PKI has both files, and the key is that of the public one.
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

// belongTogether takes a bundle of certificates by its first, and a file of public keys by any.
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
