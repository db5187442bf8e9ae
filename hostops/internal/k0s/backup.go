package k0s

import (
	"bytes"
	"cmp"
	"context"
	"fmt"
	"path"

	"muster/cluster"
	"muster/hostops/internal/backup"
	"muster/hostops/internal/script"
	"muster/internal/op"
)

// Bundle reads what a backup of a controller needs beside the snapshot. It changes nothing there, and leaves nothing.
func Bundle(
	ctx context.Context, session *script.Session, h *cluster.Host, manifests []Manifests, mayBeStopped bool,
) (*backup.Bundle, error) {
	own, runs, err := fetchInstallation(ctx, session, h.ID, mayBeStopped)
	if err != nil {
		return nil, err
	}
	dataDir := path.Clean(h.K0s.DataDir)
	files, err := backup.Fetch(ctx, session, backup.Selection{Folders: []string{path.Join(dataDir, backup.PKIFolder)}})
	if err != nil {
		return nil, err
	}
	b := &backup.Bundle{SnapshotName: op.BackupMember, Files: files.Below(dataDir), Source: backup.Source{
		PeerAddress: h.K0s.PeerAddress, DataDir: dataDir, K0sVersion: h.K0s.Version, Environment: own.environment, Additions: own.additions,
	}}
	// A stopped k0s's flags show which files it needs. They may be split wrongly, so no restore must install them.
	if runs {
		b.Source.Flags = own.flags
	} else {
		b.Source.LacksFlags = len(own.flags) > 0 || h.Service.Init == ""
	}
	b.Files[backup.ConfigName] = &backup.File{Mode: 0o600, Data: own.configText}
	if len(bytes.TrimSpace(own.configText)) == 0 {
		// `k0s restore` wants a file.
		b.Files[backup.ConfigName].Data = []byte(defaultConfig)
	}
	b.Files.Put(backup.ManifestsFolder, inForce(manifests))
	b.Lacks = backup.Faults(b.Files.Below(backup.PKIFolder), backup.SharedPairs(h.K0s.Backend())...)
	if check := h.K0s.Config; check.Invalid {
		b.Lacks = append(b.Lacks, "a configuration that k0s accepts: "+check.Problem)
	}
	named, err := own.named(dataDir).Read(ctx, session, backup.ReadOptions{})
	b.Add(named)
	return b, err
}

// fetchInstallation fails for a controller that does not run, unless it may be stopped.
func fetchInstallation(
	ctx context.Context, session *script.Session, id cluster.HostID, mayBeStopped bool,
) (own installation, runs bool, err error) {
	found, err := askInstallation(ctx, session)
	if err != nil {
		return own, false, err
	}
	if runs = found.Has("running"); !runs && !mayBeStopped {
		return own, false, fmt.Errorf("neither systemd nor OpenRC runs k0s on %s", id)
	}
	own, err = readInstallation(found)
	return own, runs, err
}

// LackingIn describes what an archive lacks, of the files without which no restore onto empty hosts can start k0s.
func LackingIn(contents *backup.Contents) (lacking []string) {
	if contents.Config == nil {
		return []string{backup.ConfigName}
	}
	own, err := installationIn(contents)
	if err != nil {
		return []string{"a configuration that can be read"}
	}
	for _, n := range own.named(cmp.Or(cmp.Or(contents.Source, &backup.Source{}).DataDir, defaultDataDir)) {
		if n.Needed && contents.Named().For(n) == nil {
			lacking = append(lacking, n.String())
		}
	}
	return lacking
}
