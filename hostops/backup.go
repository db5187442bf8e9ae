package hostops

import (
	"cmp"
	"context"
	"errors"
	"io"
	"time"

	"muster/cluster"
	"muster/hostops/internal/backup"
	"muster/hostops/internal/database"
	"muster/hostops/internal/etcd"
	"muster/hostops/internal/k0s"
	"muster/hostops/internal/kubeadm"
	"muster/hostops/internal/openshift"
	"muster/hostops/internal/rebuild"
	"muster/hostops/internal/script"
	"muster/internal/op"
	"muster/inventory"
)

type (
	// Manifests are those of one k0s controller.
	Manifests = k0s.Manifests
	// Proof is what a backup was found to hold.
	Proof = backup.Proof
)

var (
	// ErrDamaged is wrapped by the error of a backup whose database has arrived whole, and is damaged.
	ErrDamaged = database.ErrDamaged
	// ErrNoTempDir is wrapped by the error for a TMPDIR that cannot be used.
	ErrNoTempDir = rebuild.ErrNoTempDir
)

// BackupJob says which member is to be backed up.
type BackupJob struct {
	Host  cluster.Host
	Taken time.Time
	// Manifests are those of every controller, on k0s.
	Manifests []Manifests
	// Folder takes an encrypted copy of the database while that is being checked.
	Folder string
	// FromDisk copies the member's database file. Without quorum, etcd may give no snapshot, or may not run at all.
	FromDisk bool
}

// IsArchive reports whether the backup of a distribution is an archive. Otherwise it is a bare snapshot.
func IsArchive(d cluster.Distribution) bool {
	return d == cluster.K0s || d == cluster.Kubeadm || d == cluster.OpenShift
}

// Backup streams a backup from a member's host, and checks what has arrived. After an error, discard what was written.
func (r *Reader) Backup(ctx context.Context, job BackupJob, w io.Writer) (Proof, error) {
	bundle, err := r.bundle(ctx, job)
	if errors.As(err, new(*cluster.Failure)) {
		return Proof{}, err
	} else if err != nil {
		// The data alone is better than nothing, though it will not count as a backup.
		bundle = &backup.Bundle{SnapshotName: op.BackupMember, Lacks: []string{"the host's files: " + err.Error()}}
	}
	if h := &job.Host; bundle != nil {
		source := &bundle.Source
		source.Time, source.Distribution, source.Hostname, source.Addresses = job.Taken, h.Distribution, h.Hostname, h.Addresses
		source.Origin, source.Founded = cmp.Or(h.Etcd.Origin, h.K0s.Origin), cmp.Or(h.Etcd.Founded, h.K0s.Founded)
	}
	switch h := &job.Host; {
	case job.FromDisk:
		stream := func(open func(int64) (io.Writer, error)) error {
			return etcd.StreamFile(ctx, r.session, h.Etcd.DataDir, open)
		}
		return backup.Write(w, bundle, stream, job.Folder)
	case !h.K0s.KeepsNoMember():
		return backup.Write(w, bundle, r.snapshotOf(ctx, *h), job.Folder)
	case h.K0s.Kine.File == "":
		bundle.Source.Backend = h.K0s.Backend()
		return backup.WriteFiles(w, bundle)
	case h.K0s.Kine.Next.Backend != "" || h.K0s.NextStorage != "":
		// `k0s backup` goes by the configuration on disk, and would copy a file that kine does not write to.
		return Proof{}, errors.New("kine runs on " + h.K0s.Kine.File + ", and spec.storage names another storage; set that back first")
	case !h.K0s.Kine.HasData:
		return Proof{}, errors.New(h.K0s.Kine.File + " is gone")
	default:
		bundle.Source.Backend, bundle.SnapshotName = cluster.SQLite, backup.KineEntry
		stream := func(open func(int64) (io.Writer, error)) error { return k0s.StreamKine(ctx, r.session, h, open) }
		return backup.Write(w, bundle, stream, job.Folder)
	}
}

// CheckDatabase streams a member's database into a scratch file in the folder, and checks it there.
func (r *Reader) CheckDatabase(ctx context.Context, host cluster.Host, folder string) error {
	_, err := backup.Write(io.Discard, nil, r.snapshotOf(ctx, host), folder)
	return err
}

func (r *Reader) snapshotOf(ctx context.Context, host cluster.Host) backup.Stream {
	return func(open func(int64) (io.Writer, error)) error {
		return etcd.StreamSnapshot(ctx, r.session, op.EtcdOn(&host), open)
	}
}

func (r *Reader) bundle(ctx context.Context, job BackupJob) (*backup.Bundle, error) {
	switch job.Host.Distribution {
	case cluster.K0s:
		return k0s.Bundle(ctx, r.session, &job.Host, job.Manifests, job.FromDisk)
	case cluster.Kubeadm:
		return kubeadm.Bundle(ctx, r.session)
	case cluster.OpenShift:
		return openshift.Bundle(ctx, r.session, job.Taken)
	default:
		return nil, nil
	}
}

// Manifests reads those of a k0s controller.
func (r *Reader) Manifests(ctx context.Context, host cluster.Host) (Manifests, error) {
	return k0s.ReadManifests(ctx, r.session, &host)
}

// CheckFiles says whether the control plane would start on the host after that operation. [Dialer.OpenPlanned] must have read its snapshot.
func (r *Reader) CheckFiles(ctx context.Context, o op.RestoreFiles) *cluster.FileCheck {
	contents := &backup.Contents{}
	if o.Snapshot != nil {
		contents = r.backups.Opened(o.Snapshot.SHA256)
	}
	return rebuild.CheckFiles(ctx, r.session, o, contents)
}

// fileAt is on this machine or in a bucket if host is nil. The caller must call done.
func (d *Dialer) fileAt(host *inventory.Host, path string) (file rebuild.SnapshotFile, done func()) {
	file = rebuild.SnapshotFile{Path: path, Opener: d.backups}
	if host == nil {
		return file, func() {}
	}
	file.Session = d.sessions.Session(*host)
	return file, file.Session.Close
}

// InspectSnapshot verifies a backup or a bare snapshot, which is on this machine or in a bucket if host is nil.
// The error is for a file that cannot be read at all. What is wrong with its content is part of the result.
func (d *Dialer) InspectSnapshot(ctx context.Context, host *inventory.Host, path string) (cluster.Snapshot, error) {
	file, done := d.fileAt(host, path)
	defer done()
	snapshot, err := file.Inspect(ctx)
	if host != nil {
		snapshot.Host = cluster.HostID(host.ID())
	}
	return snapshot, err
}

// OpenPlanned reads the file of a restore, unless this dialer has done so. It returns nil, or what stands for every host's check.
func (d *Dialer) OpenPlanned(ctx context.Context, host *inventory.Host, planned *cluster.Snapshot) *cluster.FileCheck {
	file, done := d.fileAt(host, planned.Path)
	defer done()
	if _, err := file.Planned(ctx, planned); err != nil {
		return &cluster.FileCheck{Fault: rebuild.FaultOf(err), Problem: script.Printable(err.Error())}
	}
	return nil
}
