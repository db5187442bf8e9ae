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

// ReadKeys reads files with age identities or a private SSH key. ask is nil if nobody can give a passphrase.
func ReadKeys(files []string, ask func(prompt string) (string, error)) (all []age.Identity, err error) {
	if len(files) == 0 {
		return nil, errors.New("no key was given")
	}
	for _, file := range files {
		identities, err := readKey(file, ask)
		if err != nil {
			return nil, err
		}
		all = append(all, identities...)
	}
	return all, nil
}

func readKey(file string, ask func(prompt string) (string, error)) ([]age.Identity, error) {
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
	} else if ok {
		return nil, fmt.Errorf("%s has a passphrase, which muster can ask for only at a terminal; for a timer, use a key without one", file)
	}
	if err != nil {
		return nil, fmt.Errorf("%s cannot be used: %w", file, err)
	}
	return []age.Identity{identity}, nil
}
