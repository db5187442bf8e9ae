package store

import (
	"bytes"
	"cmp"
	"crypto/x509"
	"errors"
	"fmt"
	"io/fs"
	"net/url"
	"os"
	"path/filepath"
	"strings"
	"time"

	"github.com/minio/minio-go/v7"
	"github.com/minio/minio-go/v7/pkg/credentials"
	"gopkg.in/ini.v1"

	"muster/internal/textfile"
)

// A profile has the settings of AWS's shared files. A nested one, such as addressing_style under s3, is named s3.addressing_style.
type profile struct {
	name     string
	settings map[string]string
}

// configure reads the settings as the AWS CLI does: a variable wins over the profile. minio's own reader knows only the keys.
func (b *bucket) configure() error {
	p, err := readProfile()
	if err != nil {
		return err
	}
	endpoint, err := p.endpoint()
	if err != nil {
		return err
	}
	if b.http, err = minio.DefaultTransport(true); err != nil {
		return err
	}
	// progressTransport limits the wait for a reply.
	b.http.ResponseHeaderTimeout = 0
	b.http.ExpectContinueTimeout = time.Second
	b.http.MaxIdleConnsPerHost = 64
	if bundle := cmp.Or(os.Getenv("AWS_CA_BUNDLE"), p.settings["ca_bundle"]); bundle != "" {
		pem, err := textfile.Read(bundle)
		if err != nil {
			return fmt.Errorf("AWS_CA_BUNDLE or ca_bundle: %w", err)
		}
		b.http.TLSClientConfig.RootCAs = x509.NewCertPool()
		if !b.http.TLSClientConfig.RootCAs.AppendCertsFromPEM(pem) {
			return fmt.Errorf("AWS_CA_BUNDLE or ca_bundle: %s has no certificate; give the CA in PEM", bundle)
		}
	}
	if b.keys, err = p.keys(b.Timeout); err != nil {
		return err
	}
	styles := map[string]minio.BucketLookupType{"path": minio.BucketLookupPath, "virtual": minio.BucketLookupDNS}
	b.client, err = minio.NewCore(endpoint.Host, &minio.Options{
		Creds: credentials.New(b.keys), Secure: endpoint.Scheme == "https", Transport: progressTransport{b.http, b.Timeout},
		Region:       cmp.Or(os.Getenv("AWS_REGION"), os.Getenv("AWS_DEFAULT_REGION"), p.settings["region"]),
		BucketLookup: styles[p.settings["s3.addressing_style"]], MaxRetries: 1,
	})
	return err
}

func (p profile) endpoint() (*url.URL, error) {
	text := cmp.Or(os.Getenv("AWS_ENDPOINT_URL_S3"), os.Getenv("AWS_ENDPOINT_URL"),
		p.settings["s3.endpoint_url"], p.settings["endpoint_url"], "https://s3.amazonaws.com")
	if text = strings.TrimSpace(text); !strings.Contains(text, "://") {
		text = "https://" + text
	}
	endpoint, err := url.Parse(text)
	if err != nil || endpoint.Scheme != "https" && endpoint.Scheme != "http" || endpoint.Host == "" ||
		endpoint.User != nil || strings.Trim(endpoint.Path, "/") != "" || endpoint.RawQuery != "" {
		// The text may have a password in it.
		return nil, errors.New("AWS_ENDPOINT_URL or endpoint_url must be https://HOST or https://HOST:PORT, with no path and no password")
	}
	return endpoint, nil
}

func readProfile() (profile, error) {
	named := cmp.Or(os.Getenv("AWS_PROFILE"), os.Getenv("AWS_DEFAULT_PROFILE"))
	p := profile{name: cmp.Or(named, "default"), settings: map[string]string{}}
	config, errConfig := readSharedFile("AWS_CONFIG_FILE", "config")
	secrets, errSecrets := readSharedFile("AWS_SHARED_CREDENTIALS_FILE", "credentials")
	if err := cmp.Or(errConfig, errSecrets); err != nil {
		return p, err
	}
	if p.name == "default" {
		p.add(config.Section(p.name))
	}
	p.add(config.Section("profile " + p.name))
	p.add(config.Section("services " + p.settings["services"]))
	p.add(secrets.Section(p.name))
	if len(p.settings) == 0 && p.name != "default" {
		return p, fmt.Errorf("the shared files have no profile %q; check AWS_PROFILE", p.name)
	}
	return p, nil
}

func (p profile) add(section *ini.Section) {
	for _, key := range section.Keys() {
		p.settings[key.Name()] = key.Value()
		for _, nested := range key.NestedValues() {
			name, value, _ := strings.Cut(nested, "=")
			p.settings[key.Name()+"."+strings.TrimSpace(name)] = strings.TrimSpace(value)
		}
	}
}

// readSharedFile takes a file that is not there for an empty one.
func readSharedFile(variable, name string) (*ini.File, error) {
	path := os.Getenv(variable)
	if home, err := os.UserHomeDir(); path == "" && err == nil {
		path = filepath.Join(home, ".aws", name)
	}
	text, err := textfile.Read(path)
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return nil, err
	}
	// A secret key may have # or ; in it.
	file, err := ini.LoadSources(ini.LoadOptions{
		AllowNestedValues: true, SpaceBeforeInlineComment: true, InsensitiveKeys: true, PreserveSurroundedQuote: true,
	}, text)
	if err == nil {
		return file, nil
	}
	// The parser's error quotes the line, which may be a secret.
	if stray, isStray := errors.AsType[ini.ErrDelimiterNotFound](err); isStray {
		before, _, _ := bytes.Cut(text, []byte(stray.Line))
		path += fmt.Sprintf(":%d", 1+bytes.Count(before, []byte("\n")))
	}
	return nil, errors.New(path + ": a line is neither [PROFILE] nor NAME = VALUE; correct it")
}
