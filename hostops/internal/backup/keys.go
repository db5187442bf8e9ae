package backup

import (
	"bytes"
	"errors"
	"fmt"

	"filippo.io/age"
	"filippo.io/age/agessh"
	"golang.org/x/crypto/ssh"

	"muster/internal/textfile"
)

// ReadKeys reads an age identity file or a private SSH key. ask is nil if nobody can give a passphrase.
func ReadKeys(file string, ask func(prompt string) (string, error)) ([]age.Identity, error) {
	if file == "" {
		return nil, errors.New("no key was given")
	}
	text, err := textfile.Read(file)
	if err != nil {
		return nil, err
	}
	if !bytes.Contains(text, []byte("-----BEGIN")) {
		identities, err := age.ParseIdentities(bytes.NewReader(text))
		if err != nil {
			// The parser's error may quote the key.
			return nil, fmt.Errorf("%s is neither an age identity nor a private SSH key", file)
		}
		return identities, nil
	}
	identity, err := agessh.ParseIdentity(text)
	if locked, ok := errors.AsType[*ssh.PassphraseMissingError](err); ok && locked.PublicKey != nil && ask != nil {
		identity, err = agessh.NewEncryptedSSHIdentity(locked.PublicKey, text, func() ([]byte, error) {
			passphrase, err := ask("passphrase for " + file)
			return []byte(passphrase), err
		})
	}
	if err != nil {
		return nil, fmt.Errorf("%s cannot be used: %w", file, err)
	}
	return []age.Identity{identity}, nil
}
