package hostops

import (
	"context"
	"io"
	"time"

	"muster/cluster"
	"muster/hostops/internal/etcd"
	"muster/hostops/internal/k0s"
	"muster/hostops/internal/script"
	"muster/internal/op"
	"muster/inventory"
)

// Backup streams a verified backup from a healthy member's host. On k0s that is an archive
// which `k0s restore` reads, and elsewhere a bare snapshot. After an error, discard what was written.
func (r *Reader) Backup(ctx context.Context, host cluster.Host, taken time.Time, w io.Writer) error {
	if host.Distribution == cluster.K0s {
		return k0s.WriteBackup(ctx, r.session, &host, taken, w)
	}
	return etcd.StreamSnapshot(ctx, r.session, op.EtcdOn(&host), func(int64) (io.Writer, error) { return w, nil })
}

// InspectSnapshot verifies a backup or a bare snapshot, which is on this machine if host is nil.
// The error is for a file that cannot be read at all. What is wrong with its content is part of the result.
func (d *Dialer) InspectSnapshot(ctx context.Context, host *inventory.Host, path string) (cluster.Snapshot, error) {
	var session *script.Session
	if host != nil {
		session = d.sessions.Session(*host)
		defer session.Close()
	}
	snapshot, err := k0s.InspectSnapshot(ctx, session, path, d.sessions.BackupKeys)
	if host != nil {
		snapshot.Host = cluster.HostID(host.ID())
	}
	return snapshot, err
}
