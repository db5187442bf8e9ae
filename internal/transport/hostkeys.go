package transport

import (
	"errors"
	"fmt"
	"io/fs"
	"net"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"

	"github.com/skeema/knownhosts"
	"golang.org/x/crypto/ssh"
	xknownhosts "golang.org/x/crypto/ssh/knownhosts"

	"muster/cluster"
)

// hostKeys is a set of known_hosts files, read once.
type hostKeys struct {
	// patterns holds the hashed, wildcard and authority lines, which must be
	// searched one by one. Plain lines are indexed, so that a fleet's time does
	// not grow with its square.
	patterns *knownhosts.HostKeyDB
	revoked  []ssh.PublicKey
	// file is where a new key is written.
	file string

	mu    sync.Mutex
	plain map[string][]knownhosts.PublicKey
}

func (d *Dialer) hostKeysFor(r *Route) (*hostKeys, error) {
	files := []string{d.options.KnownHosts}
	if d.options.KnownHosts == "" {
		files = slices.Concat(
			r.settings.pathsOr("userknownhostsfile", "~/.ssh/known_hosts", "~/.ssh/known_hosts2"),
			r.settings.pathsOr("globalknownhostsfile", "/etc/ssh/ssh_known_hosts"))
	}
	keys, err := d.hostKeys.get(strings.Join(files, "\n"), func() (*hostKeys, error) { return readHostKeys(files) })
	if err != nil {
		return nil, fail(cluster.CauseLocal, "cannot read the known hosts: %v", err)
	}
	return keys, nil
}

func readHostKeys(files []string) (*hostKeys, error) {
	h := &hostKeys{file: files[0], plain: map[string][]knownhosts.PublicKey{}}
	var patterns strings.Builder
	for _, file := range files {
		text, err := os.ReadFile(file)
		if err != nil && !errors.Is(err, fs.ErrNotExist) {
			return nil, err
		}
		for line := range strings.Lines(string(text)) {
			h.addLine(line, &patterns)
		}
	}
	if patterns.Len() == 0 {
		return h, nil
	}
	// The library reads only files, and gives up on one with a bad line.
	scratch, err := writeTemp("muster-known-hosts-", patterns.String())
	if err != nil {
		return nil, err
	}
	defer os.Remove(scratch)
	h.patterns, err = knownhosts.NewDB(scratch)
	return h, err
}

func writeTemp(prefix, content string) (path string, err error) {
	file, err := os.CreateTemp("", prefix)
	if err != nil {
		return "", err
	}
	_, err = file.WriteString(content)
	return file.Name(), errors.Join(err, file.Close())
}

// addLine passes over a line that it cannot read, as OpenSSH does.
func (h *hostKeys) addLine(line string, patterns *strings.Builder) {
	fields := strings.Fields(line)
	length := 3
	if strings.HasPrefix(strings.TrimSpace(line), "@") {
		length++
	}
	line = strings.Join(fields[:min(length, len(fields))], " ")
	marker, hosts, key, _, _, err := ssh.ParseKnownHosts([]byte(line))
	switch {
	case err != nil:
	case marker == "revoked":
		h.revoked = append(h.revoked, key)
	case marker == "" && !strings.ContainsAny(fields[0], "|*?!"):
		for _, host := range hosts {
			host = strings.ToLower(host)
			h.plain[host] = append(h.plain[host], knownhosts.PublicKey{PublicKey: key})
		}
	case marker == "" || marker == "cert-authority":
		patterns.WriteString(line + "\n")
	}
}

func (h *hostKeys) onRecord(endpoint string) []knownhosts.PublicKey {
	h.mu.Lock()
	keys := slices.Clone(h.plain[knownhosts.Normalize(endpoint)])
	h.mu.Unlock()
	if h.patterns != nil {
		keys = append(keys, h.patterns.HostKeys(endpoint)...)
	}
	return keys
}

// checkerFor returns the test of a host's key, and the key types to ask for.
// Those on record come first: a host has several keys, and only one may be known.
func (h *hostKeys) checkerFor(r *Route) (check func(ssh.PublicKey) error, algorithms []string) {
	host, _, _ := net.SplitHostPort(r.keyName)
	own := h.onRecord(r.keyName)
	if r.target.HostKey != "" {
		pinned, _, _, _, err := ssh.ParseAuthorizedKey([]byte(r.target.HostKey))
		if err != nil {
			return func(ssh.PublicKey) error {
				return fail(cluster.CauseLocal, "the inventory's hostKey is not a public key: %v", err)
			}, nil
		}
		own = []knownhosts.PublicKey{{PublicKey: pinned}}
	}
	trusted := own
	if len(own) == 0 {
		// As in OpenSSH, a line without a port may vouch for any port.
		trusted = h.onRecord(net.JoinHostPort(host, "22"))
	}
	return func(key ssh.PublicKey) error {
		bare, signer := key, key
		if certificate, ok := key.(*ssh.Certificate); ok {
			bare, signer = certificate.Key, certificate.SignatureKey
		}
		fingerprint := bare.Type() + " " + ssh.FingerprintSHA256(bare)
		switch {
		case slices.ContainsFunc(h.revoked, func(k ssh.PublicKey) bool { return sameKey(k, bare) || sameKey(k, signer) }):
			message := fmt.Sprintf("the host key of %s is revoked (%s)", r.endpoint, fingerprint)
			return &Error{cluster.CauseHostKey, message, "Give the host a new key."}
		case slices.ContainsFunc(trusted, func(k knownhosts.PublicKey) bool { return vouches(k, host, key, bare) }):
			return nil
		case slices.ContainsFunc(own, func(k knownhosts.PublicKey) bool { return !k.Cert }):
			return r.keyDiffers(r.endpoint, " (now "+fingerprint+")")
		case !r.dialer.options.AcceptNewHostKeys:
			return fail(cluster.CauseHostKey, "the host key of %s is not known (%s)", r.endpoint, fingerprint)
		}
		return h.learn(r, bare)
	}, preferredAlgorithms(trusted)
}

// keyDiffers explains a key that is not the one on record. known_hosts goes by address alone,
// so two sites with the same private addresses have one line between them.
func (r *Route) keyDiffers(host, detail string) *Error {
	_, shared := r.dialer.behindBastions.Load(r.keyName)
	jumps := shared || r.via != nil || r.target.Bastion != nil || r.proxied()
	if !jumps || r.target.HostKey != "" || r.settings.first("hostkeyalias") != "" {
		return fail(cluster.CauseHostKeyChanged, "the host key of %s has changed%s; it may have been rebuilt", host, detail)
	}
	return &Error{cluster.CauseHostKeyChanged,
		fmt.Sprintf("the host key of %s has changed%s; that happens where sites share a private address behind different bastions, "+
			"since known_hosts goes by the address alone", host, detail),
		"Give each site's host a HostKeyAlias of its own, in ssh_config or in the inventory's ssh options. " +
			"Keep the key that is on record, which may be the other site's. If no other site has this address, the host may have been rebuilt."}
}

func vouches(known knownhosts.PublicKey, host string, key, bare ssh.PublicKey) bool {
	if !known.Cert {
		return sameKey(known, bare)
	}
	certificate, ok := key.(*ssh.Certificate)
	return ok && certificate.CertType == ssh.HostCert && sameKey(known, certificate.SignatureKey) &&
		new(ssh.CertChecker).CheckCert(host, certificate) == nil
}

var (
	rsaAlgorithms   = []string{ssh.KeyAlgoRSASHA512, ssh.KeyAlgoRSASHA256}
	plainAlgorithms = append([]string{ssh.KeyAlgoED25519, ssh.KeyAlgoECDSA256, ssh.KeyAlgoECDSA384, ssh.KeyAlgoECDSA521}, rsaAlgorithms...)
	certAlgorithms  = []string{
		ssh.CertAlgoED25519v01, ssh.CertAlgoECDSA256v01, ssh.CertAlgoECDSA384v01, ssh.CertAlgoECDSA521v01,
		ssh.CertAlgoRSASHA512v01, ssh.CertAlgoRSASHA256v01,
	}
)

func preferredAlgorithms(keys []knownhosts.PublicKey) []string {
	var algorithms []string
	if slices.ContainsFunc(keys, func(k knownhosts.PublicKey) bool { return k.Cert }) {
		algorithms = slices.Clone(certAlgorithms)
	}
	var others []string
	for _, algorithm := range plainAlgorithms {
		if slices.ContainsFunc(keys, func(k knownhosts.PublicKey) bool {
			return !k.Cert && (k.Type() == algorithm || k.Type() == ssh.KeyAlgoRSA && slices.Contains(rsaAlgorithms, algorithm))
		}) {
			algorithms = append(algorithms, algorithm)
		} else {
			others = append(others, algorithm)
		}
	}
	return append(algorithms, others...)
}

func (h *hostKeys) learn(r *Route, key ssh.PublicKey) error {
	h.mu.Lock()
	defer h.mu.Unlock()
	name := knownhosts.Normalize(r.keyName)
	if learnt := h.plain[name]; len(learnt) > 0 {
		if sameKey(learnt[0], key) {
			return nil
		}
		return r.keyDiffers(r.endpoint, " during this run")
	}
	h.plain[name] = []knownhosts.PublicKey{{PublicKey: key}}
	if r.settings.first("hashknownhosts") == "yes" {
		name = xknownhosts.HashHostname(name)
	}
	if err := appendLine(h.file, name+" "+string(ssh.MarshalAuthorizedKey(key))); err != nil {
		return fail(cluster.CauseLocal, "cannot record the new host key: %v", err)
	}
	r.dialer.options.Logger.Warn("recorded a new host key", "host", r.endpoint, "fingerprint", ssh.FingerprintSHA256(key))
	return nil
}

func appendLine(path, line string) error {
	if err := os.MkdirAll(filepath.Dir(path), 0o700); err != nil {
		return err
	}
	file, err := os.OpenFile(path, os.O_RDWR|os.O_APPEND|os.O_CREATE, 0o600)
	if err != nil {
		return err
	}
	// The last line may lack its newline.
	if info, err := file.Stat(); err == nil && info.Size() > 0 {
		last := []byte{'\n'}
		if _, _ = file.ReadAt(last, info.Size()-1); last[0] != '\n' {
			line = "\n" + line
		}
	}
	_, err = file.WriteString(line)
	return errors.Join(err, file.Close())
}
