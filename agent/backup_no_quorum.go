package agent

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"

	"muster/cluster"
)

// copySurvivor keeps the database of the newest member that gives a sound one, for the case that a recovery goes wrong.
// No majority vouches for it, so it counts as no backup, and the run has failed.
func (b *backupRun) copySurvivor(ctx context.Context, survivors []cluster.HostID) ClusterBackup {
	for _, id := range survivors {
		i := slices.IndexFunc(b.obs.Hosts, func(h cluster.Host) bool { return h.ID == id })
		h := &b.obs.Hosts[i]
		c := &candidate{record: newBackupRecord(b.obs.Name, h, len(b.recipients) > 0)}
		c.record.NoQuorum, c.record.Revision, c.record.Origin = true, h.Etcd.Stored.Revision, cmp.Or(c.record.Origin, h.Etcd.Stored.Origin)
		earlier := b.earlierCopy(ctx, c.record)
		if earlier != nil && earlier.Record.Incomplete == "" {
			return b.copied(earlier.File, earlier.Record)
		}
		b.readManifests(ctx, []cluster.HostID{id})
		proof, err := b.fetch(ctx, i, c)
		if errors.Is(err, errNoRoomHere) || ctx.Err() != nil && err != nil {
			return b.failed(ctx, err)
		} else if err != nil {
			b.blame(id, err.Error())
			continue
		}
		defer c.file.Discard()
		c.record.Revision, c.record.Needs, c.record.Incomplete = proof.Revision, proof.Needs, cmp.Or(proof.Incomplete, b.unread[id])
		if earlier != nil && c.record.Incomplete != "" {
			return b.copied(earlier.File, earlier.Record)
		}
		var path string
		if path, b.errStore = b.catalog.commit(ctx, c.record, c.file, markNoQuorum); b.errStore != nil {
			return b.failed(ctx, fmt.Errorf("it has no quorum, and the copy of a member was not stored: %w", b.errStore))
		}
		return b.copied(path, c.record)
	}
	return b.failed(ctx, errors.New("it has no quorum, and no member's database could be copied; `muster audit` says more"))
}

// earlierCopy keeps a site that is down for a month from filling the store, since no retention deletes such a copy.
func (b *backupRun) earlierCopy(ctx context.Context, next *BackupRecord) *StoredBackup {
	for _, earlier := range b.catalog.of(next.Cluster) {
		r := earlier.Record
		if earlier.State != BackupNoQuorum || !r.isOfSameCluster(next) || r.Revision != next.Revision || r.Encrypted != next.Encrypted {
			continue
		}
		if err := b.catalog.check(ctx, &earlier); err == nil && earlier.State == BackupNoQuorum {
			return &earlier
		}
	}
	return nil
}

func (b *backupRun) copied(path string, r *BackupRecord) ClusterBackup {
	message := fmt.Sprintf("it has no quorum; `muster audit` says why. The database on %s was copied at revision %d, "+
		"and may lack the last writes", r.Host, r.Revision)
	if r.Incomplete != "" {
		message += ". The copy is incomplete, since " + r.Incomplete
	}
	return ClusterBackup{Unproven: path, NoQuorum: true, Faults: b.faults, Error: message}
}
