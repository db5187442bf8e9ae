package agent

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"slices"
	"syscall"

	"filippo.io/age"

	"muster/agent/internal/executor"
	"muster/cluster"
	"muster/hostops"
	"muster/internal/op"
	"muster/internal/store"
	"muster/plays"
)

// A backupRun takes one cluster's backup.
type backupRun struct {
	*survey
	// catalog has what the store held as the run began. It is empty if earlierUnknown is set.
	catalog        *Catalog
	earlierUnknown bool
	recipients     []age.Recipient
	upgradeTo      string

	obs cluster.Observation
	// sound are the hosts of the healthy members, less those whose data was found damaged or diverged.
	sound []cluster.HostID
	// checked are the hosts whose whole database has been read without a fault.
	checked []cluster.HostID
	// spare is how many voters could stop without costing the quorum.
	spare     int
	manifests []hostops.Manifests
	// unread has the error of each host whose manifests could not be read.
	unread map[cluster.HostID]string
	faults []MemberFault
	// errStore is why the file could not be stored, if that was tried.
	errStore error
}

// A candidate is a file whose database is sound. It has no name yet.
type candidate struct {
	file   *store.Part
	record *BackupRecord
	// doubt is why it is not proven. isHostsFault is set if the doubt is about this host's files, so that another host may do.
	doubt        string
	isHostsFault bool
	// lacksData is set if the database is on another server, and so is not in the file.
	lacksData bool
}

// backUp tries each healthy member in turn. The leader comes last, since a snapshot loads the disk that every write waits for.
func (b *backupRun) backUp(ctx context.Context) ClusterBackup {
	if ctx.Err() == nil {
		b.obs = b.observe(ctx, op.Needs{StoredInDoubt: true})
		membership := plays.MembershipOf(&b.obs)
		b.sound = membership.Healthy
		b.spare = len(b.sound) - membership.Quorum
		if len(b.sound) == 0 {
			if survivors := plays.Survivors(&b.obs); len(survivors) > 0 {
				return b.copySurvivor(ctx, survivors)
			}
		}
		b.readManifests(ctx, b.sound)
	}
	var best *candidate
	for _, i := range b.leaderLast() {
		h := &b.obs.Hosts[i]
		if !slices.Contains(b.sound, h.ID) || ctx.Err() != nil {
			continue
		}
		c, err := b.try(ctx, i)
		if errors.Is(err, errNoRoomHere) {
			// No other member would fare better.
			return b.failed(ctx, err)
		} else if err != nil {
			b.blame(h.ID, err.Error())
			continue
		}
		defer c.file.Discard()
		if odd := plays.HasOddKeys(&b.obs, h.ID); odd != "" && c.doubt == "" {
			c.doubt, c.isHostsFault = odd, true
		}
		if best == nil || !c.isHostsFault {
			best = c
		}
		if !c.isHostsFault {
			break
		}
		b.blame(h.ID, c.doubt)
	}
	return b.conclude(ctx, best)
}

// leaderLast returns the indexes of all hosts.
func (b *backupRun) leaderLast() []int {
	var followers, leaders []int
	for i, h := range b.obs.Hosts {
		if h.Etcd.Status.Leader == h.Etcd.Status.MemberID {
			leaders = append(leaders, i)
		} else {
			followers = append(followers, i)
		}
	}
	return append(followers, leaders...)
}

func (b *backupRun) blame(host cluster.HostID, message string) {
	if fault := (MemberFault{host, message}); !slices.Contains(b.faults, fault) {
		b.faults = append(b.faults, fault)
	}
}

func (b *backupRun) distrust(host cluster.HostID) {
	b.sound = slices.DeleteFunc(b.sound, func(id cluster.HostID) bool { return id == host })
}

// try fetches a backup from the ith host, and compares that member's data with the others'.
func (b *backupRun) try(ctx context.Context, i int) (*candidate, error) {
	h := b.obs.Hosts[i]
	c := &candidate{record: newBackupRecord(b.obs.Name, &h, len(b.recipients) > 0)}
	c.record.UpgradeTo = b.upgradeTo
	proof, err := b.fetch(ctx, i, c)
	if errors.Is(err, hostops.ErrDamaged) {
		b.distrust(h.ID)
	}
	if err != nil {
		return nil, err
	}
	b.checked = append(b.checked, h.ID)
	if c.doubt, err = b.compareData(ctx, h.ID); err != nil {
		c.file.Discard()
		return nil, err
	}
	c.record.Needs = proof.Needs
	c.record.Revision = cmp.Or(c.record.Revision, proof.Revision)
	proof.Incomplete = cmp.Or(proof.Incomplete, b.unread[h.ID])
	c.lacksData = h.K0s.KeepsNoMember() && h.K0s.Kine.File == ""
	if c.lacksData {
		c.doubt = fmt.Sprintf("this is no backup, since the data is in %s; back that up with its own tools. "+
			"The file has the keys, the configuration and the manifests", h.K0s.Backend())
		if proof.Incomplete != "" {
			c.doubt += ", but " + proof.Incomplete
		}
	} else if founder := b.mayBeFounder(); founder != "" && !proof.HasRemovedMembers {
		c.doubt = founder
	} else if c.doubt == "" && proof.Incomplete != "" {
		c.doubt = "no restore from there would work, since " + proof.Incomplete
		c.isHostsFault = true
	}
	return c, nil
}

func (b *backupRun) mayBeFounder() string {
	earlier := b.catalog.of(b.obs.Name)
	areKnown := !b.earlierUnknown && !slices.ContainsFunc(earlier, func(e StoredBackup) bool { return e.State == BackupUnreadable })
	return plays.MayBeFounder(&b.obs, asBackups(earlier), areKnown)
}

var errNoRoomHere = errors.New("this machine has no room")

// fetch gives the candidate its file, from the ith host.
func (b *backupRun) fetch(ctx context.Context, i int, c *candidate) (proof hostops.Proof, err error) {
	job := hostops.BackupJob{
		Host: b.obs.Hosts[i], Taken: c.record.Time, Folder: b.catalog.store.WorkFolder(), Manifests: b.manifests, FromDisk: c.record.NoQuorum,
	}
	c.file, err = b.catalog.store.NewPart(encryptedTo(b.recipients, func(w io.Writer) (err error) {
		proof, err = b.readers[i].Backup(ctx, job, w)
		return err
	}))
	if errors.Is(err, syscall.ENOSPC) {
		err = fmt.Errorf("%w in %s for the backup and a copy of its database; make room there", errNoRoomHere, job.Folder)
		if store.InBucket(b.catalog.store.Path("")) {
			err = fmt.Errorf("%w, or set TMPDIR to a larger disk", err)
		}
	}
	return proof, err
}

func (b *backupRun) readManifests(ctx context.Context, hosts []cluster.HostID) {
	b.unread, b.manifests = map[cluster.HostID]string{}, nil
	for i, h := range b.obs.Hosts {
		if h.Distribution != cluster.K0s || !slices.Contains(hosts, h.ID) {
			continue
		}
		manifests, err := b.readers[i].Manifests(ctx, h)
		if err != nil {
			b.unread[h.ID] = "its manifests could not be read: " + err.Error()
			b.blame(h.ID, b.unread[h.ID])
			continue
		}
		b.manifests = append(b.manifests, manifests)
	}
}

// conclude gives the best file its name. Only one that is proven gets a record, and so counts.
func (b *backupRun) conclude(ctx context.Context, best *candidate) ClusterBackup {
	if best == nil || ctx.Err() != nil {
		return b.failed(ctx, b.whyNoFile())
	}
	if best.doubt == "" {
		var path string
		if path, b.errStore = b.catalog.commit(ctx, best.record, best.file, ""); b.errStore != nil {
			return b.failed(ctx, b.errStore)
		}
		return ClusterBackup{File: path, Record: best.record, Faults: b.faults}
	}
	m := markUnproven
	if best.lacksData {
		m = markNoData
	}
	doubt := fmt.Sprintf("from %s: %s", best.record.Host, best.doubt)
	var name string
	if name, b.errStore = b.catalog.put(ctx, best.record, best.file, m); b.errStore != nil {
		return b.failed(ctx, fmt.Errorf("%s; and %w", doubt, b.errStore))
	}
	return ClusterBackup{Unproven: b.catalog.store.Path(name), Faults: b.faults, Error: doubt}
}

func (b *backupRun) whyNoFile() error {
	switch {
	case len(b.faults) > 0:
		return fmt.Errorf("from %s: %s", b.faults[0].Host, b.faults[0].Message)
	case slices.ContainsFunc(b.obs.Hosts, func(h cluster.Host) bool { return h.K0s.KeepsNoMember() }):
		return errors.New("no controller serves; `muster audit` says why")
	case !slices.ContainsFunc(b.obs.Hosts, func(h cluster.Host) bool { return h.Failure == nil }) && len(b.obs.Hosts) > 0:
		return fmt.Errorf("it is unreachable (%w)", b.obs.Hosts[0].Failure)
	}
	return errors.New("no healthy member of its etcd was found; `muster audit` says why")
}

// failed blames no host after an interrupt.
func (b *backupRun) failed(ctx context.Context, err error) ClusterBackup {
	if ctx.Err() != nil {
		return ClusterBackup{Error: executor.ErrInterrupted.Error()}
	}
	return ClusterBackup{Faults: b.faults, Error: err.Error()}
}

func encryptedTo(recipients []age.Recipient, write func(io.Writer) error) func(io.Writer) error {
	if len(recipients) == 0 {
		return write
	}
	return func(file io.Writer) error {
		encrypted, err := age.Encrypt(file, recipients...)
		if err != nil {
			return err
		}
		return errors.Join(write(encrypted), encrypted.Close())
	}
}
