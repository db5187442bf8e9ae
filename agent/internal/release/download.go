package release

import (
	"bytes"
	"cmp"
	"context"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/netip"
	"net/url"
	"os"
	"path/filepath"
	"strings"
	"time"

	"muster/internal/op"
	"muster/internal/plan"
)

// official is where k0s publishes its releases.
const official = "https://github.com/k0sproject/k0s/releases/download"

// A Downloader fetches binaries from a place that is laid out as official is, and keeps each in a folder.
type Downloader struct {
	// Mirror is empty for official.
	Mirror string
	Folder string
	// Stall is how long the server may send nothing; half a minute unless set.
	Stall time.Duration
	// Begun is told of each download.
	Begun func(url string)
}

// CheckMirror fails unless nobody can tamper with the connection.
// The hash comes the same way as the binary, which then runs as root.
func CheckMirror(mirror string) error {
	u, err := url.Parse(cmp.Or(mirror, official))
	if err != nil || u.Host == "" || u.RawQuery != "" {
		// The text may hold a password, and is not quoted.
		return errors.New("--mirror must be a URL without a query, such as https://mirror.example/k0s")
	}
	if err := checkScheme(u); err != nil {
		return fmt.Errorf("--mirror: %w; use https, or download the binary yourself and give it with --binary", err)
	}
	return nil
}

func checkScheme(u *url.URL) error {
	address, _ := netip.ParseAddr(u.Hostname())
	if u.Scheme == "https" || u.Scheme == "http" && (u.Hostname() == "localhost" || address.IsLoopback()) {
		return nil
	}
	return fmt.Errorf("%s://%s is not safe to take a program from", u.Scheme, u.Host)
}

// urlOf escapes the plus sign of a version, which some servers read as a space.
func (d Downloader) urlOf(version, name string) string {
	return strings.TrimRight(cmp.Or(d.Mirror, official), "/") + "/" + url.QueryEscape(version) + "/" + url.QueryEscape(name)
}

func withoutUser(text string) string {
	u, err := url.Parse(text)
	if err != nil {
		return ""
	}
	u.User = nil
	return u.String()
}

// Fetch returns the build with the hash that is published beside it. What goes wrong is the asset's Problem.
func (d Downloader) Fetch(ctx context.Context, build plan.Build) op.Asset {
	asset := op.Asset{Name: fmt.Sprintf("k0s-%s-%s", build.Version, build.Arch), Version: build.Version, Arch: build.Arch}
	source := d.urlOf(build.Version, asset.Name)
	asset.URL = withoutUser(source)
	var err error
	if asset.SHA256, err = d.publishedSum(ctx, build.Version, asset.Name); err == nil {
		asset.Size, err = d.fetchChecked(ctx, source, asset)
	}
	if err != nil {
		asset.Problem = err.Error()
	}
	return asset
}

func (d Downloader) fetchChecked(ctx context.Context, source string, asset op.Asset) (size int64, err error) {
	file, err := Binary(d.pathOf(asset))
	if err != nil || file.SHA256 != asset.SHA256 {
		if err := d.download(ctx, source, asset); err != nil {
			return 0, err
		}
		file, err = Binary(d.pathOf(asset))
	}
	if err == nil && file.Arch != "" && file.Arch != asset.Arch {
		err = fmt.Errorf("%s is for %s", asset.URL, file.Arch)
	}
	return file.Size, err
}

// Planned returns the path of a binary that a plan names, and downloads it if this machine lacks it.
func (d Downloader) Planned(ctx context.Context, asset op.Asset) (string, error) {
	if path, err := Find(asset, d.pathOf(asset)); err == nil {
		return path, nil
	}
	source := asset.URL
	if parts := strings.Split(asset.URL, "/"); d.Mirror != "" && len(parts) > 2 {
		source = strings.TrimRight(d.Mirror, "/") + "/" + strings.Join(parts[len(parts)-2:], "/")
	}
	return d.pathOf(asset), d.download(ctx, source, asset)
}

// pathOf keeps a name from a plan within the folder.
func (d Downloader) pathOf(asset op.Asset) string {
	return filepath.Join(d.Folder, filepath.Base(filepath.Clean("/"+asset.Name)))
}

// maxSums is a hundred times the size of a release's list.
const maxSums = 1 << 20

func (d Downloader) publishedSum(ctx context.Context, version, name string) (string, error) {
	var list bytes.Buffer
	source := d.urlOf(version, "sha256sums.txt")
	if err := d.get(ctx, source, &list, maxSums); err != nil {
		return "", err
	}
	for line := range strings.Lines(list.String()) {
		if fields := strings.Fields(line); len(fields) == 2 && strings.TrimPrefix(fields[1], "*") == name {
			if sum, err := hex.DecodeString(fields[0]); err == nil && len(sum) == sha256.Size {
				return hex.EncodeToString(sum), nil
			}
		}
	}
	return "", fmt.Errorf("%s has no hash for %s", withoutUser(source), name)
}

// maxBinary is eight times the size of a release.
const maxBinary = 2 << 30

// download gives the file its name only if it has the hash.
func (d Downloader) download(ctx context.Context, source string, asset op.Asset) error {
	if err := os.MkdirAll(d.Folder, 0o700); err != nil {
		return err
	}
	part, err := os.CreateTemp(d.Folder, ".part-")
	if err != nil {
		return err
	}
	defer os.Remove(part.Name())
	d.Begun(withoutUser(source))
	hash := sha256.New()
	if err := errors.Join(d.get(ctx, source, io.MultiWriter(part, hash), maxBinary), part.Close()); err != nil {
		return err
	}
	if sum := hex.EncodeToString(hash.Sum(nil)); sum != asset.SHA256 {
		return fmt.Errorf("%s has the SHA-256 %s, and should have %s", withoutUser(source), sum, asset.SHA256)
	}
	return os.Rename(part.Name(), d.pathOf(asset))
}

var client = &http.Client{CheckRedirect: func(next *http.Request, before []*http.Request) error {
	if len(before) >= 10 {
		return errors.New("there are too many redirects")
	}
	return checkScheme(next.URL)
}}

func (d Downloader) get(ctx context.Context, source string, to io.Writer, limit int64) error {
	stall := cmp.Or(d.Stall, 30*time.Second)
	ctx, cancel := context.WithCancelCause(ctx)
	defer cancel(nil)
	watchdog := time.AfterFunc(stall, func() { cancel(fmt.Errorf("the server has sent nothing for %v", stall)) })
	defer watchdog.Stop()
	err := copyFrom(ctx, source, writerFunc(func(p []byte) (int, error) {
		watchdog.Reset(stall)
		return to.Write(p)
	}), limit)
	if err == nil {
		return nil
	}
	if failed, ok := errors.AsType[*url.Error](err); ok {
		// Its text has the URL, with the user's name.
		err = failed.Err
	}
	return fmt.Errorf("%s cannot be downloaded: %w", withoutUser(source), cmp.Or(context.Cause(ctx), err))
}

func copyFrom(ctx context.Context, source string, to io.Writer, limit int64) error {
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, source, nil)
	if err == nil {
		err = checkScheme(request.URL)
	}
	if err != nil {
		return err
	}
	response, err := client.Do(request)
	if err != nil {
		return err
	}
	defer response.Body.Close()
	if response.StatusCode != http.StatusOK {
		return fmt.Errorf("the server answers %d %s", response.StatusCode, http.StatusText(response.StatusCode))
	}
	_, err = io.Copy(to, http.MaxBytesReader(nil, response.Body, limit))
	return err
}

type writerFunc func([]byte) (int, error)

func (f writerFunc) Write(p []byte) (int, error) { return f(p) }
