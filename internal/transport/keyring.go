package transport

import (
	"bytes"
	"cmp"
	"context"
	"crypto/x509"
	"errors"
	"fmt"
	"io/fs"
	"net"
	"os"
	"slices"
	"strings"
	"sync"
	"time"

	"golang.org/x/crypto/ssh"
	"golang.org/x/crypto/ssh/agent"
)

var defaultKeys = []string{"~/.ssh/id_rsa", "~/.ssh/id_ecdsa", "~/.ssh/id_ed25519"}

// A keyring reads each key, asks for each passphrase and dials each agent once.
type keyring struct {
	ask      func(prompt string) (string, error)
	agents   memo[[]ssh.Signer]
	files    memo[ssh.Signer]
	unlocked memo[ssh.Signer]
	public   memo[ssh.PublicKey]

	mu      sync.Mutex
	sockets []net.Conn
}

func (k *keyring) close() {
	k.mu.Lock()
	defer k.mu.Unlock()
	for _, socket := range k.sockets {
		_ = socket.Close()
	}
}

// signers lists what to offer a host: the named keys, then the agent's, then
// the default files. Named ones come first because sshd allows six tries.
func (k *keyring) signers(keyPath string, s settings) (signers []ssh.Signer, problems []string) {
	held := k.fromAgent(s)
	named := s.namedKeys(keyPath)
	add := func(path string, isNamed bool) {
		signer, err := k.load(path, held, isNamed || len(signers) == 0)
		switch {
		case err == nil:
			signers = append(signers, k.certify(signer, append(s.paths("certificatefile"), path+"-cert.pub"))...)
		case isNamed || !errors.Is(err, fs.ErrNotExist):
			problems = append(problems, err.Error())
		}
	}
	for _, path := range named {
		add(strings.TrimSuffix(path, ".pub"), true)
	}
	if s.first("identitiesonly") != "yes" || len(named) == 0 {
		for _, signer := range held {
			signers = append(signers, k.certify(signer, s.paths("certificatefile"))...)
		}
	}
	if len(named) == 0 {
		for _, path := range defaultKeys {
			add(expandHome(path), false)
		}
	}
	return withoutRepeats(signers), problems
}

func withoutRepeats(signers []ssh.Signer) []ssh.Signer {
	var unique []ssh.Signer
	for _, signer := range signers {
		if !slices.ContainsFunc(unique, holderOf(signer.PublicKey())) {
			unique = append(unique, signer)
		}
	}
	return unique
}

func sameKey(a, b ssh.PublicKey) bool { return bytes.Equal(a.Marshal(), b.Marshal()) }

func holderOf(key ssh.PublicKey) func(ssh.Signer) bool {
	return func(signer ssh.Signer) bool { return key != nil && sameKey(signer.PublicKey(), key) }
}

func (k *keyring) fromAgent(s settings) []ssh.Signer {
	path := cmp.Or(s.values["identityagent"].first(), "SSH_AUTH_SOCK")
	if path == "SSH_AUTH_SOCK" || strings.HasPrefix(path, "$") {
		path = os.Getenv(strings.Trim(path, "${}"))
	}
	if path == "" || path == "none" {
		return nil
	}
	// An agent that is gone is no error, as with ssh.
	held, _ := k.agents.get(path, func() ([]ssh.Signer, error) {
		ctx, cancel := context.WithTimeout(context.Background(), 5*time.Second)
		defer cancel()
		socket, err := new(net.Dialer).DialContext(ctx, "unix", expandHome(s.expand(path)))
		if err != nil {
			return nil, err
		}
		k.mu.Lock()
		k.sockets = append(k.sockets, socket)
		k.mu.Unlock()
		defer context.AfterFunc(ctx, func() { _ = socket.Close() })()
		return agent.NewClient(socket).Signers()
	})
	return held
}

// load prefers the agent to a passphrase, and to a file that it cannot use.
func (k *keyring) load(path string, held []ssh.Signer, mayAsk bool) (ssh.Signer, error) {
	signer, err := k.files.get(path, func() (ssh.Signer, error) {
		pem, err := os.ReadFile(path)
		if err != nil {
			return nil, err
		}
		return ssh.ParsePrivateKey(pem)
	})
	if err == nil {
		return signer, nil
	}
	public := k.publicKey(path + ".pub")
	locked, isLocked := errors.AsType[*ssh.PassphraseMissingError](err)
	if isLocked && locked.PublicKey != nil {
		public = locked.PublicKey
	}
	switch i := slices.IndexFunc(held, holderOf(public)); {
	case i >= 0:
		return held[i], nil
	case !isLocked:
		return nil, fmt.Errorf("cannot use the key %s: %w", path, err)
	case k.ask == nil || !mayAsk:
		return nil, fmt.Errorf("the key %s needs a passphrase, so add it to the agent", path)
	}
	return k.unlocked.get(path, func() (ssh.Signer, error) { return k.unlock(path) })
}

func (k *keyring) unlock(path string) (ssh.Signer, error) {
	pem, err := os.ReadFile(path)
	for try := 0; try < 3 && (err == nil || errors.Is(err, x509.IncorrectPasswordError)); try++ {
		var passphrase string
		if passphrase, err = k.ask("Passphrase for " + path); err != nil {
			break
		}
		var signer ssh.Signer
		if signer, err = ssh.ParsePrivateKeyWithPassphrase(pem, []byte(passphrase)); err == nil {
			return signer, nil
		}
	}
	return nil, fmt.Errorf("cannot unlock the key %s: %w", path, err)
}

// publicKey returns nil if the file is missing or is no public key.
func (k *keyring) publicKey(path string) ssh.PublicKey {
	key, _ := k.public.get(path, func() (ssh.PublicKey, error) {
		text, err := os.ReadFile(path)
		if err != nil {
			return nil, err
		}
		key, _, _, _, err := ssh.ParseAuthorizedKey(text)
		return key, err
	})
	return key
}

// certify returns the signer under each certificate that fits it, and then bare.
func (k *keyring) certify(signer ssh.Signer, paths []string) []ssh.Signer {
	var signers []ssh.Signer
	for _, path := range paths {
		if certificate, ok := k.publicKey(path).(*ssh.Certificate); ok {
			if certified, err := ssh.NewCertSigner(certificate, signer); err == nil {
				signers = append(signers, certified)
			}
		}
	}
	return append(signers, signer)
}
