package agent

import (
	"cmp"
	"context"
	"errors"
	"io"
	"slices"
	"time"

	"github.com/hashicorp/go-hclog"

	"muster/cluster"
	"muster/hostops"
	"muster/internal/store"
)

// Drill is what a restore drill has found. Clusters are in the order of their names.
type Drill struct {
	Header
	CreatedAt time.Time      `json:"createdAt"`
	Clusters  []ClusterDrill `json:"clusters"`
}

// ClusterDrill has the backups under one name, the newest first.
type ClusterDrill struct {
	Name    cluster.Name  `json:"name"`
	Backups []BackupDrill `json:"backups"`
}

// DrillOutcome is how a backup has fared.
type DrillOutcome string

// The outcomes of a drill.
const (
	DrillPassed DrillOutcome = "passed"
	// DrillFailed: the file would not give back a working cluster.
	DrillFailed DrillOutcome = "failed"
	// DrillUnchecked: the drill could not be finished, for want of a key, of room or of an answer from the store.
	DrillUnchecked DrillOutcome = "unchecked"
)

// BackupDrill is the drill of one file. Problem is set unless it has passed.
type BackupDrill struct {
	File    string       `json:"file"`
	Time    time.Time    `json:"time"`
	Outcome DrillOutcome `json:"outcome"`
	Problem string       `json:"problem,omitempty"`
	hostops.Drill
}

// Has reports whether any backup has that outcome.
func (d *Drill) Has(outcome DrillOutcome) bool {
	return slices.ContainsFunc(d.Clusters, func(c ClusterDrill) bool {
		return slices.ContainsFunc(c.Backups, func(b BackupDrill) bool { return b.Outcome == outcome })
	})
}

// DrillOptions are those of [Catalog.Drill]. The zero value takes each cluster's newest backup, without a key.
type DrillOptions struct {
	All bool
	// Keys are files with age identities or a private SSH key.
	Keys []string
	// AskSecret asks a person for a key's passphrase. It is nil if nobody is there.
	AskSecret func(prompt string) (string, error)
	Logger    hclog.Logger
}

// Drill goes as far with each cluster's newest backup, or with all, as a restore can go without a host.
// It takes one at a time, since each needs room for its database three times.
func (c *Catalog) Drill(ctx context.Context, options DrillOptions) (*Drill, error) {
	files, err := hostops.NewDriller(options.Keys, options.AskSecret)
	if err != nil {
		return nil, err
	}
	log := cmp.Or(options.Logger, hclog.NewNullLogger())
	drill := &Drill{Header: header(KindDrill), CreatedAt: now(), Clusters: []ClusterDrill{}}
	d := driller{files: files, catalog: c}
	for _, name := range c.Names() {
		found := ClusterDrill{Name: name}
		for _, b := range toDrill(c.of(name), options.All) {
			result := d.drill(ctx, &b)
			if ctx.Err() != nil {
				return nil, context.Cause(ctx)
			}
			log.Info("drill ended", "file", cluster.Printable(b.File), "outcome", result.Outcome)
			found.Backups = append(found.Backups, result)
		}
		drill.Clusters = append(drill.Clusters, found)
	}
	return drill, nil
}

// toDrill takes the newest backup that was once proven, whatever has become of it. An older one must not hide its loss.
// Any that are dated in the future come on top. A cluster that never had one gives its newest file, and that fails.
func toDrill(backups []StoredBackup, all bool) []StoredBackup {
	recorded := slices.DeleteFunc(slices.Clone(backups), func(b StoredBackup) bool { return b.State == BackupNoRecord })
	onceProven := slices.DeleteFunc(slices.Clone(backups), func(b StoredBackup) bool { return !b.wasProven() })
	none := backups[0]
	none.Record = nil
	switch newest := slices.IndexFunc(onceProven, func(b StoredBackup) bool { return !b.isFromTheFuture() }); {
	case len(onceProven) == 0 && all:
		return append(recorded, none)
	case len(onceProven) == 0:
		return []StoredBackup{none}
	case all:
		return recorded
	case newest < 0:
		return onceProven
	default:
		return onceProven[:newest+1]
	}
}

type driller struct {
	files   *hostops.Driller
	catalog *Catalog
	// outages counts the drills in a row that have failed on the store, and outage is the last such error.
	outages int
	outage  error
	// lacksKey is set once a file with the right hash could not be decrypted.
	// No later file is then fetched a second time for its hash, so that a wrong key is reported soon.
	lacksKey bool
}

// outagesInARow is how many outages make a drill give up on the store, since each costs all the retries of a request.
const outagesInARow = 3

func (d *driller) drill(ctx context.Context, b *StoredBackup) BackupDrill {
	result := BackupDrill{File: b.File, Time: b.Time, Outcome: DrillFailed}
	switch {
	case b.State == BackupNoRecord || b.State == BackupNoQuorum && b.Record == nil:
		result.Problem = "the cluster has no proven backup, and this is its newest file: " + b.State.Meaning()
		return result
	case b.errRead != nil:
		result.Outcome, result.Problem = DrillUnchecked, b.fault()
		return result
	case b.State != BackupProven && b.State != BackupNoQuorum:
		result.Problem = b.State.Meaning()
		return result
	case d.outages == outagesInARow:
		result.Outcome, result.Problem = DrillUnchecked, "it was not tried, since the store keeps failing: "+d.outage.Error()
		return result
	}
	var err error
	result.Drill, err = d.files.Drill(hostops.DrillJob{
		Read:   func(read func(io.Reader) error) error { return d.catalog.store.Read(ctx, b.name, read) },
		SHA256: b.Record.SHA256, Distribution: b.Record.Distribution,
	})
	// A changed byte in the header of an encrypted file reads as a wrong key.
	if errors.Is(err, hostops.ErrLocked) && !d.lacksKey && d.catalog.check(ctx, b) == nil {
		if b.State == BackupAltered {
			result.Problem = b.fault()
			return result
		}
		d.lacksKey = true
	}
	if errors.Is(err, store.ErrUnavailable) {
		d.outages++
		d.outage = err
	} else {
		d.outages = 0
	}
	switch {
	case err == nil:
		result.Outcome = DrillPassed
	case errors.Is(err, hostops.ErrLocked):
		result.Outcome, result.Problem = DrillUnchecked, err.Error()+"; pass its private key with --decrypt-key"
	case errors.Is(err, hostops.ErrUnfinished):
		result.Outcome, result.Problem = DrillUnchecked, err.Error()
	default:
		result.Problem = err.Error()
	}
	return result
}
