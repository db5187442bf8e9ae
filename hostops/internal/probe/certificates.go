package probe

import (
	"bytes"
	"context"
	"crypto/tls"
	"crypto/x509"
	"encoding/base64"
	"encoding/pem"
	"iter"
	"net/url"
	"regexp"
	"slices"
	"strings"
	"time"

	"muster/cluster"
	"muster/hostops/internal/script"
)

// A certFile is a leaf with its chain, or a bundle of CAs.
type certFile struct {
	path   string
	certs  []*x509.Certificate
	hasKey bool
}

func readCertificates(h *cluster.Host, found script.Answers) {
	answer, asked := found["certificates"]
	if asked && len(answer.Stdout) == 0 {
		h.Vitals.NotChecked = append(h.Vitals.NotChecked, "the certificates, since `head` did not work")
	}
	uses := map[string]cluster.CertUse{
		found.Fact("etcd-cert-file"): cluster.CertEtcdClient, found.Fact("api-cert"): cluster.CertAPIServer,
	}
	uses[found.Fact("etcd-server-cert")] = cluster.CertEtcdServer
	uses[found.Fact("etcd-peer-cert")] = cluster.CertEtcdPeer
	files := splitCertFiles(found)
	for _, file := range slices.Concat(files, inKubeconfigs(found, files)) {
		if len(file.certs) == 0 {
			h.Vitals.NotChecked = append(h.Vitals.NotChecked, file.path+", since it holds no certificate")
			continue
		}
		cert := file.certs[0]
		c := cluster.Certificate{File: file.path, Use: uses[file.path]}
		switch {
		case cert.IsCA && c.Use == "":
			c.Use = cluster.CertCA
			c.KeyMissing = !file.hasKey
			cert = caInUse(file, files)
		case strings.HasSuffix(file.path, "/kubelet.conf"):
			c.Use = cluster.CertKubelet
		default:
			c.Renewable = slices.ContainsFunc(files, func(ca certFile) bool {
				return ca.hasKey && ca.path != file.path && len(ca.certs) > 0 && signed(ca.certs[0], cert)
			})
		}
		c.NotBefore = cert.NotBefore
		c.NotAfter = cert.NotAfter
		c.Issuer = script.Printable(cert.Issuer.CommonName)
		h.Vitals.Certificates = append(h.Vitals.Certificates, c)
	}
	setServed(h, cluster.CertEtcdServer, expiryByCurl(found, "served-etcd"))
	setServed(h, cluster.CertAPIServer, expiryByCurl(found, "served-api"))
}

// HeadedFiles reads the output of head for /dev/null and more files, which puts "==> PATH <==" before each.
func HeadedFiles(output []byte) iter.Seq2[string, []byte] {
	return func(yield func(string, []byte) bool) {
		for _, part := range bytes.Split(output, []byte("\n==> "))[1:] {
			if path, content, _ := bytes.Cut(part, []byte(" <==\n")); !yield(string(path), content) {
				return
			}
		}
	}
}

func splitCertFiles(found script.Answers) (files []certFile) {
	withKeys := strings.Split(string(found["with-keys"].Stdout), "\n")
	for path, content := range HeadedFiles(found["certificates"].Stdout) {
		if strings.HasSuffix(path, ".pub") {
			continue
		}
		files = append(files, certFile{path: script.Printable(path), certs: parseCerts(content), hasKey: slices.Contains(withKeys, path)})
	}
	return files
}

func parseCerts(content []byte) (certs []*x509.Certificate) {
	for block, rest := pem.Decode(content); block != nil; block, rest = pem.Decode(rest) {
		if cert, err := x509.ParseCertificate(block.Bytes); err == nil {
			certs = append(certs, cert)
		}
	}
	return certs
}

var embeddedCert = regexp.MustCompile(`(?m)^(.*):client-certificate-data[":' ]+(.*)$`)

// inKubeconfigs leaves out a certificate that is the copy of a file, as each of k0s's is until somebody replaces one.
func inKubeconfigs(found script.Answers, known []certFile) (files []certFile) {
	for _, match := range embeddedCert.FindAllStringSubmatch(string(found["kubeconfigs"].Stdout), -1) {
		content, _ := base64.StdEncoding.DecodeString(match[2])
		file := certFile{path: script.Printable(match[1]), certs: parseCerts(content)}
		if !slices.ContainsFunc(known, func(f certFile) bool { return slices.EqualFunc(f.certs, file.certs, (*x509.Certificate).Equal) }) {
			files = append(files, file)
		}
	}
	return files
}

// signed goes by names and key IDs. Checking each signature would cost a fleet's audit seconds.
func signed(ca, leaf *x509.Certificate) bool {
	sameKey := len(leaf.AuthorityKeyId) == 0 || bytes.Equal(leaf.AuthorityKeyId, ca.SubjectKeyId)
	return ca.IsCA && sameKey && bytes.Equal(leaf.RawIssuer, ca.RawSubject)
}

// caInUse picks from a bundle. After a rotation that still has the old CA, whose end does not matter.
func caInUse(bundle certFile, all []certFile) *x509.Certificate {
	used := slices.DeleteFunc(slices.Clone(bundle.certs), func(ca *x509.Certificate) bool {
		return !slices.ContainsFunc(all, func(f certFile) bool { return len(f.certs) > 0 && !f.certs[0].IsCA && signed(ca, f.certs[0]) })
	})
	if len(used) == 0 {
		used = bundle.certs
	}
	return slices.MaxFunc(used, func(a, b *x509.Certificate) int { return a.NotAfter.Compare(b.NotAfter) })
}

func setServed(h *cluster.Host, use cluster.CertUse, until time.Time) {
	for i, c := range h.Vitals.Certificates {
		if c.Use == use {
			h.Vitals.Certificates[i].ServedUntil = until
		}
	}
}

// expiryByCurl knows the formats of a curl that was built with OpenSSL, and of one with GnuTLS.
func expiryByCurl(found script.Answers, name string) time.Time {
	_, date, _ := strings.Cut(found.Fact(name), "expire date:")
	for _, layout := range []string{"Jan 2 15:04:05 2006 GMT", "Mon, 02 Jan 2006 15:04:05 GMT"} {
		if until, err := time.Parse(layout, strings.Join(strings.Fields(date), " ")); err == nil {
			return until
		}
	}
	return time.Time{}
}

// expiryByForward is zero if no certificate was presented.
func expiryByForward(ctx context.Context, session *script.Session, server string) (until time.Time) {
	address, err := url.Parse(server)
	if err != nil || address.Host == "" {
		return until
	}
	ctx, cancel := context.WithTimeout(ctx, session.Dialer.CommandLimit())
	defer cancel()
	socket, err := session.Forwarder()(ctx, address.Host)
	if err != nil {
		return until
	}
	defer socket.Close()
	// The server then turns us away for lack of a certificate, but has shown its own.
	_ = tls.Client(socket, &tls.Config{
		InsecureSkipVerify: true, //nolint:gosec // Nothing is sent or trusted.
		VerifyConnection: func(state tls.ConnectionState) error {
			until = state.PeerCertificates[0].NotAfter
			return nil
		},
	}).HandshakeContext(ctx)
	return until
}
