package agent

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"net/url"
	"slices"

	"filippo.io/age"

	"muster/agent/internal/executor"
	"muster/cluster"
	"muster/hostops"
	"muster/internal/op"
	"muster/plays"
)

// A backupRun takes one cluster's backup.
type backupRun struct {
	*survey
	folder     string
	recipients []age.Recipient
	upgradeTo  string
	// earlier are the records that the folder had under the cluster's name.
	earlier []BackupRecord

	obs cluster.Observation
	// sound are the hosts of the healthy members, less those whose data was found damaged or diverged.
	sound []cluster.HostID
	// checked are those whose database was found sound, and spare is how many voters could stop without costing the quorum.
	checked   []cluster.HostID
	spare     int
	manifests []hostops.Manifests
	// unread says of a host why its manifests are unknown.
	unread map[cluster.HostID]string
	faults []MemberFault
}

// A candidate is a file whose database is sound. It has no name yet.
type candidate struct {
	file   *partFile
	record *BackupRecord
	// doubt is why it is not proven. ofHost is set if another host's files may do.
	doubt  string
	ofHost bool
	// lacksData is set if the database is on another server, and so is not in the file.
	lacksData bool
}

// backUp tries each healthy member in turn. The leader comes last, since a snapshot takes from its disk.
func (b *backupRun) backUp(ctx context.Context) ClusterBackup {
	if ctx.Err() == nil {
		b.obs = b.observe(ctx, op.Needs{})
		membership := plays.MembershipOf(&b.obs)
		b.sound = membership.Healthy
		b.spare = len(b.sound) - membership.Quorum
		b.readManifests(ctx)
	}
	var best *candidate
	for _, i := range b.leaderLast() {
		h := &b.obs.Hosts[i]
		if !slices.Contains(b.sound, h.ID) || ctx.Err() != nil {
			continue
		}
		c, err := b.try(ctx, i)
		if err != nil {
			b.blame(h.ID, err.Error())
			continue
		}
		defer c.file.discard()
		if odd := plays.HasOddKeys(&b.obs, h.ID); odd != "" && c.doubt == "" {
			c.doubt, c.ofHost = odd, true
		}
		if best == nil || !c.ofHost {
			best = c
		}
		if !c.ofHost {
			break
		}
		b.blame(h.ID, c.doubt)
	}
	return b.conclude(ctx, best)
}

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

func (b *backupRun) try(ctx context.Context, i int) (*candidate, error) {
	h := b.obs.Hosts[i]
	c := &candidate{record: newBackupRecord(b.obs.Name, &h, len(b.recipients) > 0)}
	c.record.UpgradeTo = b.upgradeTo
	job := hostops.BackupJob{Host: h, Taken: c.record.Time, Folder: b.folder, Manifests: b.manifests}
	var proof hostops.Proof
	var err error
	c.file, err = writePart(b.folder, encryptedTo(b.recipients, func(w io.Writer) (err error) {
		proof, err = b.readers[i].Backup(ctx, job, w)
		return err
	}))
	if errors.Is(err, hostops.ErrDamaged) {
		b.distrust(h.ID)
	}
	if err != nil {
		return nil, err
	}
	b.checked = append(b.checked, h.ID)
	if c.doubt, err = b.compareData(ctx, h.ID); err != nil {
		c.file.discard()
		return nil, err
	}
	c.record.Needs = proof.Needs
	c.record.Revision = cmp.Or(c.record.Revision, proof.Revision)
	proof.Incomplete = cmp.Or(proof.Incomplete, b.unread[h.ID])
	if c.lacksData = h.K0s.KeepsNoMember() && h.K0s.Kine.File == ""; c.lacksData {
		c.doubt = fmt.Sprintf("this is no backup, since the data is in %s; back that up with its own tools. "+
			"The file has the keys, the configuration and the manifests", h.K0s.Backend())
		if proof.Incomplete != "" {
			c.doubt += ", but " + proof.Incomplete
		}
	} else if founder := plays.MayBeFounder(&b.obs, asBackups(b.earlier)); founder != "" && !proof.Shrunk {
		c.doubt = founder
	} else if c.doubt == "" && proof.Incomplete != "" {
		c.doubt = "no restore from there would work, since " + proof.Incomplete
		c.ofHost = true
	}
	return c, nil
}

func (b *backupRun) readManifests(ctx context.Context) {
	b.unread = map[cluster.HostID]string{}
	for i, h := range b.obs.Hosts {
		if h.Distribution != cluster.K0s || !slices.Contains(b.sound, h.ID) {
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
	result := ClusterBackup{Faults: b.faults}
	var err error
	switch {
	case ctx.Err() != nil:
		return ClusterBackup{Error: executor.ErrInterrupted.Error()}
	case best == nil && len(b.faults) > 0:
		err = fmt.Errorf("from %s: %s", b.faults[0].Host, b.faults[0].Message)
	case best == nil && slices.ContainsFunc(b.obs.Hosts, func(h cluster.Host) bool { return h.K0s.KeepsNoMember() }):
		err = errors.New("no controller serves; `muster audit` says why")
	case best == nil && !slices.ContainsFunc(b.obs.Hosts, func(h cluster.Host) bool { return h.Failure == nil }) && len(b.obs.Hosts) > 0:
		err = fmt.Errorf("it is unreachable (%w)", b.obs.Hosts[0].Failure)
	case best == nil:
		err = errors.New("no healthy member of its etcd was found; `muster audit` says why")
	case best.doubt != "":
		suffix := "_unproven"
		if best.lacksData {
			suffix = "_no-data"
		}
		result.Unproven, err = best.file.name(best.record.stem()+suffix, best.record.extension())
		err = errors.Join(fmt.Errorf("from %s: %s", best.record.Host, best.doubt), err)
	default:
		if result.File, err = best.record.commit(best.file); err == nil {
			result.Record = best.record
		}
	}
	if err != nil {
		result.Error = err.Error()
	}
	return result
}

func (r *BackupRecord) stem() string {
	return url.QueryEscape(string(r.Cluster)) + r.Time.Format("_20060102T150405Z")
}

func (r *BackupRecord) extension() string {
	extension := ".db"
	if hostops.IsArchive(r.Distribution) {
		extension = ".tar.gz"
	}
	if r.Encrypted {
		extension += ".age"
	}
	return extension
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
