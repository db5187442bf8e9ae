package kubeadm

import (
	"crypto"
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/rsa"
	"crypto/tls"
	"crypto/x509"
	"crypto/x509/pkix"
	"encoding/base64"
	"encoding/pem"
	"errors"
	"fmt"
	"maps"
	"net"
	"regexp"
	"slices"
	"strings"
	"time"

	"muster/hostops/internal/backup"
	"muster/hostops/internal/script"
)

// An issuer is a CA with its key.
type issuer struct {
	*x509.Certificate
	key crypto.PrivateKey
}

type issuers []issuer

func issuersIn(files backup.Files) (all issuers) {
	for name, file := range files {
		stem, isCertificate := strings.CutSuffix(name, ".crt")
		if pair, err := tls.X509KeyPair(file.Data, files.Data(stem+".key")); isCertificate && err == nil && pair.Leaf.IsCA {
			all = append(all, issuer{pair.Leaf, pair.PrivateKey})
		}
	}
	return all
}

// of returns the CA that has signed a certificate, or nil if its key is not there.
func (all issuers) of(c *x509.Certificate) *issuer {
	if i := slices.IndexFunc(all, func(ca issuer) bool { return c.CheckSignatureFrom(ca.Certificate) == nil }); i >= 0 {
		return &all[i]
	}
	return nil
}

// issue gives the template a new key of the CA's kind, and a year as kubeadm does. Both results are in PEM.
func (ca issuer) issue(template *x509.Certificate) (certificate, key []byte, err error) {
	var private crypto.Signer
	if ca.PublicKeyAlgorithm == x509.ECDSA {
		private, err = ecdsa.GenerateKey(elliptic.P256(), rand.Reader)
	} else {
		private, err = rsa.GenerateKey(rand.Reader, rsaBits(template))
	}
	if err != nil {
		return nil, nil, err
	}
	// The clocks of the nodes may be behind this machine's.
	template.NotBefore, template.NotAfter = time.Now().Add(-time.Hour), time.Now().AddDate(1, 0, 0)
	signed, errSign := x509.CreateCertificate(rand.Reader, template, ca.Certificate, private.Public(), ca.key)
	encoded, errKey := x509.MarshalPKCS8PrivateKey(private)
	return pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: signed}),
		pem.EncodeToMemory(&pem.Block{Type: "PRIVATE KEY", Bytes: encoded}), errors.Join(errSign, errKey)
}

// rsaBits keeps the size of the key that is replaced.
func rsaBits(template *x509.Certificate) int {
	if key, isRSA := template.PublicKey.(*rsa.PublicKey); isRSA {
		return max(2048, key.N.BitLen())
	}
	return 2048
}

var (
	embeddedCA          = regexp.MustCompile(`certificate-authority-data: *([\w+/=]+)`)
	embeddedCertificate = regexp.MustCompile(`(client-certificate-data: *)([\w+/=]+)`)
	embeddedKey         = regexp.MustCompile(`(client-key-data: *)[\w+/=]+`)
)

// embedded returns the certificate that a kubeconfig has in the pattern's last group, or nil.
func embedded(pattern *regexp.Regexp, kubeconfig []byte) *x509.Certificate {
	match := pattern.FindSubmatch(kubeconfig)
	if match == nil {
		return nil
	}
	text, _ := base64.StdEncoding.DecodeString(string(match[len(match)-1]))
	return backup.ParseCertificate(text)
}

// forKubelet returns a certificate and its key in one file, from the CA that the kubeconfig trusts. It is nil without that CA's key.
func (all issuers) forKubelet(kubeconfig []byte, node string) ([]byte, error) {
	trusted := embedded(embeddedCA, kubeconfig)
	i := slices.IndexFunc(all, func(ca issuer) bool { return trusted != nil && ca.Equal(trusted) })
	if i < 0 {
		return nil, nil
	}
	certificate, key, err := all[i].issue(&x509.Certificate{
		Subject:  pkix.Name{CommonName: "system:node:" + node, Organization: []string{"system:nodes"}},
		KeyUsage: x509.KeyUsageDigitalSignature | x509.KeyUsageKeyEncipherment, ExtKeyUsage: []x509.ExtKeyUsage{x509.ExtKeyUsageClientAuth},
	})
	return append(certificate, key...), err
}

// reissueAll replaces the leaves among the files, in the PKI and in the kubeconfigs.
// A leaf of an external CA stays as it is, unless it is made out to another node.
func (a adaptation) reissueAll(model, files backup.Files) error {
	for name, file := range model {
		stem, isCertificate := strings.CutSuffix(name, ".crt")
		leaf := embedded(embeddedCertificate, file.Data)
		if isCertificate && model[stem+".key"] != nil {
			leaf = backup.ParseCertificate(file.Data)
		} else if !slices.Contains(controlPlane.Files, name) {
			continue
		}
		if leaf == nil || leaf.IsCA {
			continue
		}
		template, isChanged := a.templateFor(leaf)
		ca := a.issuers.of(leaf)
		if ca == nil {
			if isChanged {
				delete(files, name)
				delete(files, stem+".key")
			}
			continue
		}
		certificate, key, err := ca.issue(template)
		if err != nil {
			return fmt.Errorf("%s cannot be issued anew: %w", script.Printable(name), err)
		}
		if isCertificate {
			files[name], files[stem+".key"] = withData(file, certificate), withData(model[stem+".key"], key)
			continue
		}
		text := embeddedCertificate.ReplaceAll(files.Data(name), []byte("${1}"+base64.StdEncoding.EncodeToString(certificate)))
		files[name] = withData(file, embeddedKey.ReplaceAll(text, []byte("${1}"+base64.StdEncoding.EncodeToString(key))))
	}
	return nil
}

// templateFor adds this node's name and addresses to those of the old one, which may also be those of the cluster's endpoint.
func (a adaptation) templateFor(leaf *x509.Certificate) (template *x509.Certificate, isChanged bool) {
	template = &x509.Certificate{
		Subject:  pkix.Name{CommonName: a.rewrite(leaf.Subject.CommonName), Organization: leaf.Subject.Organization},
		KeyUsage: leaf.KeyUsage, ExtKeyUsage: leaf.ExtKeyUsage, BasicConstraintsValid: true, PublicKey: leaf.PublicKey,
		DNSNames: slices.Clone(leaf.DNSNames), IPAddresses: slices.Clone(leaf.IPAddresses),
	}
	if leaf.Subject.CommonName == a.oldName {
		template.Subject.CommonName = a.Hostname
	}
	names := maps.Clone(a.Own)
	names[a.oldName] = a.Hostname
	for old, own := range names {
		if leaf.VerifyHostname(old) != nil || leaf.VerifyHostname(own) == nil {
			continue
		}
		isChanged = true
		if net.ParseIP(own) != nil {
			template.IPAddresses = append(template.IPAddresses, net.ParseIP(own))
		} else {
			template.DNSNames = append(template.DNSNames, own)
		}
	}
	return template, isChanged || template.Subject.CommonName != leaf.Subject.CommonName
}
