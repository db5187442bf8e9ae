package openshift

import (
	"bytes"
	"compress/gzip"
	"context"
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"io"
	"path"
	"strconv"

	"github.com/vincent-petithory/dataurl"

	"muster/hostops/internal/change"
	"muster/hostops/internal/kube"
	"muster/hostops/internal/script"
	"muster/internal/op"
)

// Config is the files of a rendered machine config. It holds secrets,
// and so is opaque and kept in memory only.
type Config struct {
	name  string
	files map[string]configFile
}

type configFile struct {
	content []byte
	mode    int
}

func (f configFile) sum() string { return fmt.Sprintf("%x", sha256.Sum256(f.content)) }

func (f configFile) octalMode() string { return fmt.Sprintf("%o", f.mode) }

// ignition is the part of Ignition's format that puts files on a disk.
type ignition struct {
	Storage struct {
		Files []struct {
			Path     string `json:"path"`
			Mode     *int   `json:"mode"`
			Contents struct {
				Source      string `json:"source"`
				Compression string `json:"compression"`
			} `json:"contents"`
		} `json:"files"`
	} `json:"storage"`
	Systemd struct {
		Units []unit `json:"units"`
	} `json:"systemd"`
}

type unit struct {
	Name     string `json:"name"`
	Contents string `json:"contents"`
	Mask     bool   `json:"mask"`
	Dropins  []unit `json:"dropins"`
}

// rotatedCA is rotated without a new machine config, so the config's copy may be stale and is never compared.
const rotatedCA = "/etc/kubernetes/kubelet-ca.crt"

// FetchConfig reads a rendered config with the oc of the session's host.
func FetchConfig(ctx context.Context, session *script.Session, oc op.Kubectl, name string) (Config, error) {
	if err := kube.CheckName("machine config", name); err != nil {
		return Config{}, err
	}
	path := "/apis/machineconfiguration.openshift.io/v1/machineconfigs/" + name
	found, failure := session.Read(ctx, script.Job{
		Inputs:   script.Inputs{"limit": strconv.Itoa(2 * session.Dialer.CommandSeconds())},
		Commands: script.Commands{"run_get": oc.Argv("get", "--raw", path)},
		Privileged: `get_config() {
			json=$(run_get) || return
			printf '%s' "$json" | jq -c .spec.config
		}
		ask config get_config`,
	})
	if failure != nil {
		return Config{}, failure
	}
	if err := change.Outcome(found, "config"); err != nil {
		return Config{}, err
	}
	return decodeConfig(name, found["config"].Stdout)
}

// decodeConfig leaves out a file whose content it cannot tell, such as one that
// is fetched from a URL. Such a file is neither compared nor written.
func decodeConfig(name string, text []byte) (Config, error) {
	var parsed ignition
	if json.Unmarshal(text, &parsed) != nil {
		return Config{}, fmt.Errorf("%s is not in an Ignition format that muster knows", name)
	}
	config := Config{name, map[string]configFile{}}
	add := func(file string, content []byte, mode int) {
		if path.IsAbs(file) && file == path.Clean(file) && file == script.Printable(file) && file != rotatedCA {
			config.files[file] = configFile{content, mode}
		}
	}
	for _, f := range parsed.Storage.Files {
		mode := 0o644
		if f.Mode != nil {
			mode = *f.Mode & 0o7777
		}
		if content, ok := decodeSource(f.Contents.Source, f.Contents.Compression); ok {
			add(f.Path, content, mode)
		}
	}
	for _, u := range parsed.Systemd.Units {
		if u.Contents != "" && !u.Mask {
			add("/etc/systemd/system/"+u.Name, []byte(u.Contents), 0o644)
		}
		for _, dropin := range u.Dropins {
			if dropin.Contents != "" {
				add("/etc/systemd/system/"+u.Name+".d/"+dropin.Name, []byte(dropin.Contents), 0o644)
			}
		}
	}
	return config, nil
}

// decodeSource reads a data URL with the library that Ignition itself uses.
func decodeSource(source, compression string) (content []byte, ok bool) {
	decoded, err := dataurl.DecodeString(source)
	if err != nil {
		return nil, false
	}
	content = decoded.Data
	if compression != "" {
		content, err = gunzip(content)
	}
	return content, err == nil && len(content) < script.MaxOutput
}

func gunzip(zipped []byte) ([]byte, error) {
	unzipped, err := gzip.NewReader(bytes.NewReader(zipped))
	if err != nil {
		return nil, err
	}
	return io.ReadAll(io.LimitReader(unzipped, script.MaxOutput))
}
