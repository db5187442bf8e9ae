package k0s

import (
	"bytes"
	"context"
	"errors"
	"path"

	"muster/cluster"
	"muster/hostops/internal/backup"
	"muster/hostops/internal/script"
	"muster/internal/op"
)

// sharedPairs are those that k0s hands to a joining controller.
var sharedPairs = []backup.KeyPair{backup.KubernetesCA, backup.TokenKey, backup.EtcdCA}

// pairsFor leaves out etcd's CA for the backend of a controller without a member.
func pairsFor(backend cluster.Backend) []backup.KeyPair {
	if backend != "" {
		return []backup.KeyPair{backup.KubernetesCA, backup.TokenKey}
	}
	return sharedPairs
}

// Bundle reads what a backup of a healthy controller needs beside the snapshot. It changes nothing there, and leaves nothing.
func Bundle(ctx context.Context, session *script.Session, h *cluster.Host, manifests []Manifests) (*backup.Bundle, error) {
	own, err := fetchInstallation(ctx, session, h.ID)
	if err != nil {
		return nil, err
	}
	dataDir := path.Clean(h.K0s.DataDir)
	files, err := backup.Fetch(ctx, session, backup.Selection{Folders: []string{path.Join(dataDir, backup.PKIFolder)}})
	if err != nil {
		return nil, err
	}
	b := &backup.Bundle{SnapshotName: op.BackupMember, Files: files.Below(dataDir), Source: backup.Source{
		PeerAddress: h.K0s.PeerAddress, DataDir: dataDir, K0sVersion: h.K0s.Version, Flags: own.flags, Environment: own.environment,
	}}
	b.Files[backup.ConfigName] = &backup.File{Mode: 0o600, Data: own.configText}
	if len(bytes.TrimSpace(own.configText)) == 0 {
		// `k0s restore` wants a file.
		b.Files[backup.ConfigName].Data = []byte(defaultConfig)
	}
	b.Files.Put(backup.ManifestsFolder, inForce(manifests))
	b.Lacks = backup.Faults(b.Files.Below(backup.PKIFolder), pairsFor(h.K0s.Backend())...)
	if check := h.K0s.Config; check.Invalid {
		b.Lacks = append(b.Lacks, "a configuration that k0s accepts: "+check.Problem)
	}
	named, err := own.named(dataDir).Read(ctx, session, backup.Reading{})
	b.Add(named)
	return b, err
}

// fetchInstallation reads a controller that runs.
func fetchInstallation(ctx context.Context, session *script.Session, id cluster.HostID) (installation, error) {
	found, err := askInstallation(ctx, session)
	switch {
	case err != nil:
		return installation{}, err
	case !found.Has("running"):
		return installation{}, errors.New("neither systemd nor OpenRC runs k0s on " + string(id))
	}
	return readInstallation(found)
}
