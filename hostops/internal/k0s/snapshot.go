package k0s

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"slices"
	"strconv"
	"syscall"
	"time"

	"muster/cluster"
	"muster/hostops/internal/backup"
	"muster/hostops/internal/change"
	"muster/hostops/internal/etcd"
	"muster/hostops/internal/script"
	"muster/internal/op"
)

// A snapshotFile is on the host of a session, or on this machine if that is nil.
type snapshotFile struct {
	session *script.Session
	path    string
	keys    backup.Keys
}

// modified fails for a file that is not there.
func (f snapshotFile) modified(ctx context.Context) (time.Time, error) {
	if f.session == nil {
		info, err := os.Stat(f.path)
		if err != nil {
			return time.Time{}, err
		}
		return info.ModTime(), nil
	}
	found, failure := f.session.Read(ctx, script.Job{Inputs: script.Inputs{"path": f.path}, Privileged: `ask time stat -L -c %Y "$path"`})
	if failure != nil {
		return time.Time{}, failure
	}
	seconds, _ := strconv.ParseInt(found.Fact("time"), 10, 64)
	return time.Unix(seconds, 0), change.Outcome(found, "time")
}

func (f snapshotFile) unpack(ctx context.Context, work *backup.Workspace) (contents backup.Contents, err error) {
	read := func(r io.Reader) (err error) {
		contents, err = work.Unpack(r, f.keys)
		return err
	}
	if f.session != nil {
		err = f.session.Pipe(ctx, etcd.StreamLimit, op.Argv{"cat", f.path}, read)
		return contents, err
	}
	file, err := os.Open(f.path)
	if err != nil {
		return contents, err
	}
	defer file.Close()
	// Closing the file is what ends a long read.
	defer context.AfterFunc(ctx, func() { _ = file.Close() })()
	err = read(file)
	return contents, err
}

// InspectSnapshot verifies a file on the session's host, or on this machine if session is nil.
// The error is for a file that cannot be read at all. What is wrong with its content is part of the result.
func InspectSnapshot(ctx context.Context, session *script.Session, path string, keys backup.Keys) (cluster.Snapshot, error) {
	file := snapshotFile{session, path, keys}
	modified, err := file.modified(ctx)
	if err != nil {
		return cluster.Snapshot{}, err
	}
	work, err := backup.NewWorkspace()
	if err != nil {
		return cluster.Snapshot{}, err
	}
	defer work.Close()
	contents, err := file.unpack(ctx, work)
	var snapshot cluster.Snapshot
	if err == nil {
		snapshot, err = work.Describe()
	}
	switch {
	case ctx.Err() != nil:
		return snapshot, context.Cause(ctx)
	case errors.As(err, new(*cluster.Failure)) || errors.Is(err, os.ErrPermission):
		return snapshot, err
	case err != nil:
		return cluster.Snapshot{Path: path, Fault: faultOf(err), Problem: script.Printable(err.Error())}, nil
	}
	snapshot.Path = path
	snapshot.SHA256 = contents.SHA256
	snapshot.Time = cmp.Or(contents.Time, modified).UTC().Truncate(time.Second)
	snapshot.Age = time.Since(snapshot.Time)
	if snapshot.CA, _ = etcd.Fingerprints(contents.CA); snapshot.CA != "" {
		snapshot.Controller = controllerOf(contents)
	}
	return snapshot, nil
}

func faultOf(err error) cluster.SnapshotFault {
	switch {
	case errors.Is(err, backup.ErrLocked):
		return cluster.SnapshotLocked
	case errors.Is(err, syscall.ENOSPC):
		return cluster.SnapshotNoRoom
	}
	return cluster.SnapshotDamaged
}

// installationIn has no flags for an archive of `k0s backup`, which does not keep them.
func installationIn(contents backup.Contents) (own installation, err error) {
	if contents.Source != nil {
		own.flags = contents.Source.Flags
		own.environment = contents.Source.Environment
	}
	err = own.readConfig(contents.Config)
	return own, err
}

// controllerOf stands for the host that an archive came from, so that a new one can be installed as that one was.
func controllerOf(contents backup.Contents) *cluster.Host {
	source := cmp.Or(contents.Source, &backup.Source{})
	h := &cluster.Host{ID: "the backup", Hostname: script.Printable(source.Hostname), Setup: &cluster.Setup{}}
	own, err := installationIn(contents)
	own.show(h.Setup, err)
	config := parseConfig(contents.Config)
	for _, address := range append(slices.Clone(source.Addresses), config.Spec.API.Address) {
		if address != "" {
			h.Addresses = append(h.Addresses, script.Printable(address))
		}
	}
	h.K0s = cluster.Controller{
		Version:           script.Printable(source.K0sVersion),
		DataDir:           script.Printable(cmp.Or(source.DataDir, defaultDataDir)),
		Storage:           config.storage(false),
		Workloads:         switchedOn(source.Flags, "--enable-worker"),
		PeerAddress:       script.Printable(cmp.Or(source.PeerAddress, config.Spec.Storage.Etcd.PeerAddress)),
		FloatingAddresses: config.floating(),
		EtcdFlags:         config.etcdFlagNames(),
	}
	if config.forcesNewCluster() {
		h.Vitals.ForcedBy = "k0s.yaml"
	}
	return h
}

// unpackPlanned fails unless the file is the very one that the plan was made for.
func unpackPlanned(ctx context.Context, h *change.Host, planned *cluster.Snapshot, work *backup.Workspace) (backup.Contents, error) {
	file := snapshotFile{path: planned.Path, keys: h.Session.Dialer.BackupKeys}
	if planned.Host != "" {
		holder, err := h.Peer(planned.Host)
		if err != nil {
			return backup.Contents{}, err
		}
		file.session = holder.Session
	}
	contents, err := file.unpack(ctx, work)
	switch {
	case errors.Is(err, backup.ErrLocked):
		err = fmt.Errorf("%s: %w; pass --decrypt-key", planned, err)
	case errors.Is(err, os.ErrNotExist):
		err = fmt.Errorf("%w; say where it is with --snapshot", err)
	case err != nil:
		err = fmt.Errorf("%s: %w", planned, err)
	case contents.SHA256 != planned.SHA256:
		err = fmt.Errorf("%s is not the file that the plan was made for", planned)
	}
	return contents, err
}
