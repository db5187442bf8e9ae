package agent

import (
	"errors"
	"fmt"
	"io"
	"strings"

	"filippo.io/age"
	"filippo.io/age/agessh"

	"muster/internal/store"
	"muster/internal/textfile"
)

// checkKeys returns the keys to encrypt to. It fails if one cannot be used, or if the place needs one and none is given.
func (o BackupOptions) checkKeys() ([]age.Recipient, error) {
	recipients, _, err := readRecipients(o.EncryptTo)
	return recipients, errors.Join(err, checkEncryption(o.To, o.EncryptTo, o.Plaintext))
}

// readRecipients takes public keys, and files of them. It also returns each key as text.
// No error quotes a line, which may be a private key.
func readRecipients(given []string) (all []age.Recipient, keys []string, err error) {
	for _, key := range given {
		where, text := "the key to encrypt to", key
		if !strings.HasPrefix(key, "age1") && !strings.HasPrefix(key, "ssh-") {
			content, err := textfile.Read(key)
			if err != nil {
				return nil, nil, fmt.Errorf("the key to encrypt to is neither an age or SSH public key nor a file that can be read (%w)",
					errors.Unwrap(err))
			}
			where, text = key, string(content)
		}
		before := len(all)
		for i, line := range strings.Split(text, "\n") {
			if line = strings.TrimSpace(line); line == "" || strings.HasPrefix(line, "#") {
				continue
			}
			recipients, err := parseRecipient(line)
			if err != nil {
				return nil, nil, fmt.Errorf("%s, line %d: this is not a public key of age, ssh-ed25519 or ssh-rsa; give the public half", where, i+1)
			}
			all, keys = append(all, recipients...), append(keys, line)
		}
		if len(all) == before {
			return nil, nil, fmt.Errorf("%s has no key; put a public key there", where)
		}
	}
	if len(all) > 0 {
		// age refuses to mix a post-quantum key with any other.
		_, err = age.Encrypt(io.Discard, all...)
	}
	return all, keys, err
}

func parseRecipient(line string) ([]age.Recipient, error) {
	if !strings.HasPrefix(line, "ssh-") {
		return age.ParseRecipients(strings.NewReader(line))
	}
	recipient, err := agessh.ParseRecipient(line)
	return []age.Recipient{recipient}, err
}

// checkEncryption keeps every secret of a cluster from leaving this machine in the clear by an oversight.
func checkEncryption(to store.Place, encryptTo []string, plaintext bool) error {
	switch {
	case plaintext && len(encryptTo) > 0:
		return errors.New("--plaintext does not go with --encrypt-to; leave one out")
	case store.InBucket(to) && !plaintext && len(encryptTo) == 0:
		return errors.New("a backup holds every secret of its cluster, so a bucket gets encrypted files; " +
			"give a public key with --encrypt-to, or pass --plaintext")
	}
	return nil
}
