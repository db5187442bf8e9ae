package agent

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"io"
	"io/fs"
	"maps"
	"slices"
	"strings"
	"time"

	"golang.org/x/sync/errgroup"

	"muster/cluster"
	"muster/internal/store"
)

// A Catalog is the backups in a store. Close it after use.
type Catalog struct {
	store store.Store
	// backups are the newest first.
	backups map[cluster.Name][]StoredBackup
}

// A Wanted says which clusters a catalog is to have. The zero value wants all.
type Wanted struct {
	Has    func(cluster.Name) bool
	prefix string
}

// Named wants these clusters. The files of a single one are found without a listing of all others.
func Named(names ...cluster.Name) Wanted {
	set := map[cluster.Name]bool{}
	for _, name := range names {
		set[name] = true
	}
	wanted := Wanted{Has: func(name cluster.Name) bool { return set[name] }}
	if len(names) == 1 {
		wanted.prefix = prefixOf(names[0])
	}
	return wanted
}

// observedIn wants the clusters that were observed.
func observedIn(observations *Observations) Wanted {
	names := make([]cluster.Name, len(observations.Clusters))
	for i := range observations.Clusters {
		names[i] = observations.Clusters[i].Name
	}
	return Named(names...)
}

// ReadCatalog lists a store and reads the records in it. It passes over every file that muster has not named.
func ReadCatalog(ctx context.Context, place store.Place, wanted Wanted, options store.Options) (*Catalog, error) {
	return readCatalog(ctx, place, wanted, options, nil)
}

// readCatalog takes from an earlier catalog what is known of the files that have not changed since.
func readCatalog(ctx context.Context, place store.Place, wanted Wanted, options store.Options, earlier *Catalog) (*Catalog, error) {
	s, err := store.Open(place, options)
	if err != nil {
		return nil, err
	}
	c := &Catalog{store: s}
	if err := c.read(ctx, wanted, earlier); err != nil {
		c.Close()
		return nil, err
	}
	return c, nil
}

// Close drops the store's connections. What was read stays usable.
func (c *Catalog) Close() { c.store.Close() }

func (c *Catalog) of(name cluster.Name) []StoredBackup { return c.backups[name] }

// Names lists the clusters that have any file, in order.
func (c *Catalog) Names() []cluster.Name { return slices.Sorted(maps.Keys(c.backups)) }

// requestsAtOnce is for small requests, whose time is all in the round trip.
const requestsAtOnce = 32

func (c *Catalog) read(ctx context.Context, wanted Wanted, earlier *Catalog) error {
	objects, err := c.store.List(ctx, wanted.prefix)
	if err != nil {
		return err
	}
	backups := c.pair(objects, wanted)
	group, ctx := errgroup.WithContext(ctx)
	group.SetLimit(requestsAtOnce)
	for name, own := range backups {
		known := map[[2]store.Object]StoredBackup{}
		if earlier != nil {
			for _, b := range earlier.of(name) {
				if b.State != BackupUnreadable {
					known[[2]store.Object{b.file, b.record}] = b
				}
			}
		}
		for i := range own {
			if b, isKnown := known[[2]store.Object{own[i].file, own[i].record}]; isKnown {
				own[i] = b
			} else if own[i].record.Name != "" {
				group.Go(func() error { return c.readRecord(ctx, name, &own[i]) })
			}
		}
	}
	if err := group.Wait(); err != nil {
		return err
	}
	var errRead error
	hasRecord := false
	for name, own := range backups {
		if backups[name] = slices.DeleteFunc(own, func(b StoredBackup) bool { return b.State == "" }); len(backups[name]) == 0 {
			delete(backups, name)
		}
		for _, b := range backups[name] {
			errRead, hasRecord = cmp.Or(errRead, b.errRead), hasRecord || b.Record != nil
		}
	}
	// If no record at all can be read, the fault lies with the key or the user.
	if errRead != nil && !hasRecord {
		return errRead
	}
	c.backups = backups
	return nil
}

// pair puts each file together with its record.
func (c *Catalog) pair(objects []store.Object, wanted Wanted) map[cluster.Name][]StoredBackup {
	backups := map[cluster.Name][]StoredBackup{}
	indexes := map[string]int{}
	for _, o := range objects {
		file, isRecord := strings.CutSuffix(o.Name, recordExtension)
		name, taken, isOurs := parseBackupName(file)
		// In a folder, an empty file holds the name for a record that is on its way.
		isOnItsWay := isRecord && o.Size == 0 && time.Since(o.Modified) < time.Minute
		if !isOurs || wanted.Has != nil && !wanted.Has(name) || isOnItsWay {
			continue
		}
		if _, isKnown := indexes[file]; !isKnown {
			indexes[file] = len(backups[name])
			backups[name] = append(backups[name], StoredBackup{File: c.store.Path(file), Time: taken, State: BackupNoRecord, name: file})
		}
		if b := &backups[name][indexes[file]]; isRecord {
			b.record = o
		} else {
			b.file, b.Size = o, o.Size
		}
	}
	for _, own := range backups {
		// Two may have begun in one second. The later has then a number added to its name, unless that name had been pruned.
		slices.SortFunc(own, func(a, b StoredBackup) int {
			return cmp.Or(b.Time.Compare(a.Time), b.record.Modified.Compare(a.record.Modified),
				cmp.Compare(len(b.name), len(a.name)), cmp.Compare(b.name, a.name))
		})
	}
	return backups
}

const longestRecord = 1 << 20

// readRecord sets the backup's state. It clears the state of a backup that another run has pruned meanwhile.
func (c *Catalog) readRecord(ctx context.Context, name cluster.Name, b *StoredBackup) error {
	var text []byte
	err := c.store.Read(ctx, b.record.Name, func(r io.Reader) (err error) {
		text, err = io.ReadAll(io.LimitReader(r, longestRecord))
		return err
	})
	r := &BackupRecord{}
	switch {
	case errors.Is(err, store.ErrUnavailable), ctx.Err() != nil:
		return cmp.Or(err, context.Cause(ctx))
	case errors.Is(err, fs.ErrNotExist) && c.isGone(ctx, b.name):
		b.State = ""
	case err != nil:
		b.State, b.errRead = BackupUnreadable, err
	case json.Unmarshal(text, r) != nil || r.Header != header(KindBackupRecord) || r.File != b.name || r.Cluster != name:
		b.State = BackupBadRecord
	case b.file.Name == "":
		b.State, b.Record = BackupMissing, r
	case b.file.Size != r.Size:
		b.State, b.Record = BackupAltered, r
	case r.NoQuorum:
		b.State, b.Record = BackupNoQuorum, r
	default:
		b.State, b.Record = BackupProven, r
	}
	return nil
}

// isGone lists the store and does not trust a 404, which a proxy may give for a file that is there.
func (c *Catalog) isGone(ctx context.Context, file string) bool {
	left, err := c.store.List(ctx, file)
	return err == nil && len(left) == 0
}

// BackupList is what a store holds. Clusters are in the order of their names.
type BackupList struct {
	Header
	CreatedAt time.Time       `json:"createdAt"`
	Clusters  []ListedBackups `json:"clusters"`
}

// ListedBackups are those under one name, the newest first.
type ListedBackups struct {
	Name    cluster.Name   `json:"name"`
	Backups []StoredBackup `json:"backups"`
}

// List describes each backup by its record, and reads no backup.
func (c *Catalog) List() *BackupList {
	list := &BackupList{Header: header(KindBackupList), CreatedAt: now(), Clusters: []ListedBackups{}}
	for _, name := range c.Names() {
		list.Clusters = append(list.Clusters, ListedBackups{name, c.of(name)})
	}
	return list
}
