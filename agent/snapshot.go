package agent

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"slices"
	"strings"

	"muster/cluster"
	"muster/hostops"
	"muster/internal/plan"
	"muster/internal/store"
	"muster/inventory"
)

// InspectSnapshot reads a backup or a bare snapshot to its end, for [plan.Request.Snapshot]. The file is on this
// machine, in a bucket or, written as HOST:/PATH, on a host of the fleet. What is wrong with its content is part of the result.
func (a *Agent) InspectSnapshot(ctx context.Context, fleet *inventory.Fleet, file string) (*cluster.Snapshot, error) {
	host, path, err := locate(fleet, file)
	if err != nil {
		return nil, err
	}
	if host == nil {
		if err := rejectFolderOrRecord(file); err != nil {
			return nil, err
		}
	}
	snapshot, err := a.dialer.InspectSnapshot(ctx, host, path)
	switch {
	case errors.As(err, new(*cluster.Failure)):
		return nil, fmt.Errorf("%w: %s cannot be read: %w", plan.ErrUnseen, file, err)
	case store.InBucket(file) && errors.Is(err, os.ErrNotExist):
		return nil, fmt.Errorf("%w; if that is a prefix, let muster choose a backup under it with --backups", err)
	case errors.Is(err, hostops.ErrNoTempDir), errors.As(err, new(*store.Error)):
		return nil, err
	case err != nil:
		return nil, fmt.Errorf("%s cannot be read: %w; name a file here, or one on a listed host as HOST:/PATH", file, err)
	}
	if host == nil && snapshot.Fault == "" {
		a.addRecord(ctx, &snapshot)
	}
	return &snapshot, nil
}

// addRecord says where a backup was taken, if its own record lies beside it.
func (a *Agent) addRecord(ctx context.Context, snapshot *cluster.Snapshot) {
	var r BackupRecord
	err := store.ReadFile(ctx, snapshot.Path+recordExtension, a.stores, func(from io.Reader) error {
		return json.NewDecoder(io.LimitReader(from, longestRecord)).Decode(&r)
	})
	if err == nil && r.SHA256 == snapshot.SHA256 {
		snapshot.TakenOf, snapshot.TakenOn = r.Cluster, r.Host
	}
}

// rejectFolderOrRecord finds two slips in naming a backup.
// Either would otherwise be reported as a damaged backup, and send the operator to an older one.
func rejectFolderOrRecord(file string) error {
	if info, err := os.Stat(file); err == nil && info.IsDir() {
		return fmt.Errorf("%s is a folder; name the backup in it, or let muster choose one with --backups", file)
	}
	if backup, isRecord := strings.CutSuffix(file, recordExtension); isRecord {
		if _, err := os.Stat(backup); err == nil || store.InBucket(file) {
			return fmt.Errorf("%s is only the record of a backup; name %s", file, backup)
		}
	}
	return nil
}

// locate returns no host for a file on this machine or in a bucket.
func locate(fleet *inventory.Fleet, file string) (*inventory.Host, string, error) {
	if name, path, found := strings.Cut(file, ":/"); found && !store.InBucket(file) {
		for _, c := range fleet.Clusters {
			if i := slices.IndexFunc(c.Hosts, func(h inventory.Host) bool { return h.ID() == name }); i >= 0 {
				return &c.Hosts[i], "/" + path, nil
			}
		}
	}
	path, err := store.Abs(file)
	return nil, path, err
}

// withSnapshotAt returns the plan with the file of its restore at another place. The file's hash stays as planned.
func (p *Plan) withSnapshotAt(fleet *inventory.Fleet, file string) (*Plan, error) {
	if !slices.ContainsFunc(p.Plays, func(play plan.Play) bool { return play.Takes(plan.FlagSnapshot) }) || len(p.Clusters) != 1 {
		return nil, errors.New("the plan restores nothing; leave --snapshot out")
	}
	host, path, err := locate(fleet, file)
	if err != nil {
		return nil, err
	}
	return p.withSteps(func(step *plan.Step) error {
		if step.Snapshot() == nil {
			return nil
		}
		moved := *step.Snapshot()
		moved.Host, moved.Path = "", path
		if host != nil {
			moved.Host = cluster.HostID(host.ID())
		}
		*step = step.WithSnapshot(&moved)
		return nil
	})
}
