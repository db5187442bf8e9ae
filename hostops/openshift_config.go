package hostops

import (
	"bytes"
	"compress/gzip"
	"context"
	"encoding/base64"
	"encoding/json"
	"fmt"
	"io"
	"net/url"
	"path"
	"strings"

	"muster/cluster"
)

// MachineConfig is the files of a rendered machine config. It holds secrets,
// and so is opaque and kept in memory only.
type MachineConfig struct {
	name  string
	files map[string]configFile
}

type configFile struct {
	content []byte
	mode    int
}

// ignition is as much of that format as puts files on a disk.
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

// rotatedCA is written outside of configs, so the config's copy may be an old one.
const rotatedCA = "/etc/kubernetes/kubelet-ca.crt"

// MachineConfig fetches a rendered config through a master that has been probed.
func (r *Reader) MachineConfig(ctx context.Context, host cluster.Host, name string) (*MachineConfig, error) {
	if !resourceName.MatchString(name) {
		return nil, fmt.Errorf("%q names no machine config", name)
	}
	found, failure := r.run(ctx, r.dialer.options.Timeout, job{
		inputs:     inputsFor(host, 2*r.dialer.commandSeconds()).with(inputs{"path": "/apis/machineconfiguration.openshift.io/v1/machineconfigs/" + name}),
		privileged: kubeScript + `ask config filtered "$path" .spec.config`,
	})
	if failure != nil {
		return nil, failure
	}
	if err := result(found, nil, "config"); err != nil {
		return nil, err
	}
	return decodeConfig(name, found["config"].stdout)
}

// decodeConfig leaves out a file whose content it cannot tell, such as one that
// is fetched from a URL. Such a file is neither compared nor written.
func decodeConfig(name string, text []byte) (*MachineConfig, error) {
	var spec ignition
	if json.Unmarshal(text, &spec) != nil {
		return nil, fmt.Errorf("%s is in no Ignition format that muster knows", name)
	}
	config := &MachineConfig{name, map[string]configFile{}}
	add := func(file string, content []byte, mode int) {
		if path.IsAbs(file) && file == path.Clean(file) && file == printable(file) && file != rotatedCA {
			config.files[file] = configFile{content, mode}
		}
	}
	for _, f := range spec.Storage.Files {
		mode := 0o644
		if f.Mode != nil {
			mode = *f.Mode & 0o7777
		}
		if content, ok := decodeSource(f.Contents.Source, f.Contents.Compression); ok {
			add(f.Path, content, mode)
		}
	}
	for _, u := range spec.Systemd.Units {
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

func decodeSource(source, compression string) (content []byte, ok bool) {
	header, data, ok := strings.Cut(source, ",")
	data, err := url.PathUnescape(data)
	if content = []byte(data); err == nil && strings.HasSuffix(header, ";base64") {
		content, err = base64.StdEncoding.DecodeString(data)
	}
	if err == nil && compression != "" {
		var unzipped io.Reader
		if unzipped, err = gzip.NewReader(bytes.NewReader(content)); err == nil {
			content, err = io.ReadAll(io.LimitReader(unzipped, maxOutput))
		}
	}
	return content, ok && err == nil && strings.HasPrefix(header, "data:") && len(content) < maxOutput
}
