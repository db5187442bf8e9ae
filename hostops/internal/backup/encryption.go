package backup

import (
	"bytes"
	"cmp"
	"crypto/aes"
	"crypto/cipher"
	"encoding/base64"
	"errors"
	"fmt"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"
	"golang.org/x/crypto/nacl/secretbox"

	"muster/hostops/internal/database"
	"muster/hostops/internal/script"
)

// encryptionConfig is the file of kube-apiserver's --encryption-provider-config.
type encryptionConfig struct {
	Resources []struct {
		Resources []string              `yaml:"resources"`
		Providers []map[string]provider `yaml:"providers"`
	} `yaml:"resources"`
}

// A provider has keys, or else names the plugin of a KMS.
type provider struct {
	Keys []struct {
		Name   string `yaml:"name"`
		Secret string `yaml:"secret"`
	} `yaml:"keys"`
	Name     string `yaml:"name"`
	Endpoint string `yaml:"endpoint"`
}

// TryKeys decrypts each sample as an API server would whose --encryption-provider-config is file. file is nil without that flag.
// A key that is in a KMS cannot be tried here, so needs lists each such KMS.
func TryKeys(file *Named, samples []database.Sample) (needs []string, err error) {
	var config encryptionConfig
	lack := "the configuration names no file for encryption at rest"
	if file != nil {
		lack = script.Printable(file.Path) + " has no key that reads it"
		if yaml.Unmarshal(file.Content().Data, &config) != nil {
			// The parser's error may quote a key.
			return nil, errors.New(script.Printable(file.Path) + " is not valid YAML")
		}
	}
	for _, sample := range samples {
		need, readable := config.read(sample)
		if !readable && (sample.Resource != "" || file == nil) {
			return nil, fmt.Errorf("%s is %s, and %s", script.Printable(sample.Key), describeScheme(sample.Scheme), lack)
		} else if !readable {
			// An API that was removed leaves its objects behind, and no rotation of the keys rewrites those.
			need = fmt.Sprintf("another key, if %s is still served: it is %s", script.Printable(sample.Key), describeScheme(sample.Scheme))
		}
		if need != "" && !slices.Contains(needs, need) {
			needs = append(needs, need)
		}
	}
	return needs, nil
}

func describeScheme(s database.Scheme) string {
	if s.Provider == "" {
		return "not encrypted"
	}
	return fmt.Sprintf("encrypted with the key %q of %s", s.KeyName, s.Provider)
}

// read reports whether an API server with this configuration could read the sample. need names the KMS that it would have to ask.
func (c encryptionConfig) read(sample database.Sample) (need string, readable bool) {
	_, group, _ := strings.Cut(sample.Resource, ".")
	covers := func(resource string) bool {
		return resource == sample.Resource || resource+"." == sample.Resource || resource == "*."+group || resource == "*.*"
	}
	covered := false
	for _, entry := range c.Resources {
		if sample.Resource != "" && !slices.ContainsFunc(entry.Resources, covers) {
			continue
		}
		covered = true
		for _, providers := range entry.Providers {
			switch p, listed := providers[cmp.Or(sample.Provider, "identity")]; {
			case !listed:
			case sample.Provider == "kms" && p.Name == sample.KeyName:
				return script.Printable(fmt.Sprintf("the KMS plugin %s at %s on each controller, and the key that the KMS holds for it",
					p.Name, p.Endpoint)), true
			case sample.Provider == "" || p.decrypts(sample):
				return "", true
			}
		}
	}
	return "", !covered && sample.Provider == ""
}

func (p provider) decrypts(sample database.Sample) bool {
	for _, key := range p.Keys {
		sealed, fits := bytes.CutPrefix(sample.Value, fmt.Appendf(nil, "k8s:enc:%s:v1:%s:", sample.Provider, key.Name))
		secret, err := base64.StdEncoding.DecodeString(key.Secret)
		if fits && err == nil && opens(sample, secret, sealed) {
			return true
		}
	}
	return false
}

// opens reports whether the secret decrypts sealed, which for every provider is a nonce and then the ciphertext.
func opens(sample database.Sample, secret, sealed []byte) bool {
	if sample.Provider == "secretbox" {
		if len(secret) != 32 || len(sealed) < 24 {
			return false
		}
		_, ok := secretbox.Open(nil, sealed[24:], (*[24]byte)(sealed), (*[32]byte)(secret))
		return ok
	}
	block, err := aes.NewCipher(secret)
	if err != nil {
		return false
	}
	if sample.Provider == "aesgcm" {
		gcm, err := cipher.NewGCMWithRandomNonce(block)
		if err == nil {
			_, err = gcm.Open(nil, nil, sealed, []byte(sample.Key))
		}
		return err == nil
	}
	if sample.Provider != "aescbc" || len(sealed) < 2*aes.BlockSize || len(sealed)%aes.BlockSize != 0 {
		return false
	}
	// CBC does not authenticate, so the result must begin as an object does: in protobuf, JSON or CBOR.
	plain := make([]byte, aes.BlockSize)
	cipher.NewCBCDecrypter(block, sealed[:aes.BlockSize]).CryptBlocks(plain, sealed[aes.BlockSize:2*aes.BlockSize])
	return slices.ContainsFunc([]string{"k8s\x00", `{"apiVersion"`, `{"kind"`, "\xd9\xd9\xf7"}, func(head string) bool {
		return bytes.HasPrefix(plain, []byte(head))
	})
}
