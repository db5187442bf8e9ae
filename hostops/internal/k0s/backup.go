package k0s

import (
	"bytes"
	"context"
	"errors"
	"io"
	"time"

	"muster/cluster"
	"muster/hostops/internal/backup"
	"muster/hostops/internal/etcd"
	"muster/hostops/internal/script"
	"muster/internal/op"
	"muster/inventory"
)

// WriteBackup streams an archive of a healthy controller. It changes nothing there, and leaves nothing.
func WriteBackup(ctx context.Context, session *script.Session, h *cluster.Host, taken time.Time, w io.Writer) error {
	own, found, err := fetchInstallation(ctx, session, h.ID)
	if err != nil {
		return err
	}
	config := found["config"].Stdout
	if len(bytes.TrimSpace(config)) == 0 {
		// `k0s restore` wants a file.
		config = []byte(defaultConfig)
	}
	archive, err := backup.NewWriter(w, backup.Source{
		Time: taken, Hostname: h.Hostname, Addresses: h.Addresses, PeerAddress: h.K0s.PeerAddress, DataDir: h.K0s.DataDir,
		K0sVersion: h.K0s.Version, Flags: own.flags, Environment: own.environment,
	}, config)
	if err != nil {
		return err
	}
	// -h follows a link, which a CA that is kept elsewhere may be.
	tar := op.Argv{"tar", "-c", "-h", "-f", "-", "-C", h.K0s.DataDir, "pki"}
	if found.Has("manifests") {
		tar = append(tar, "manifests")
	}
	if err := session.Pipe(ctx, etcd.StreamLimit, tar, archive.CopyFrom); err != nil {
		return err
	}
	if err := etcd.StreamSnapshot(ctx, session, op.EtcdOn(h), archive.Snapshot); err != nil {
		return err
	}
	return archive.Close()
}

// fetchInstallation reads a controller that runs.
func fetchInstallation(ctx context.Context, session *script.Session, id cluster.HostID) (installation, script.Answers, error) {
	found, failure := askSetup(ctx, session, inventory.Host{})
	switch {
	case failure != nil:
		// Its message may quote the last line that the host printed.
		return installation{}, nil, errors.New("the installation of " + string(id) + " could not be read: " + string(failure.Cause))
	case !found.Has("running"):
		return installation{}, nil, errors.New("neither systemd nor OpenRC runs k0s on " + string(id))
	}
	own, err := readInstallation(found)
	return own, found, err
}
