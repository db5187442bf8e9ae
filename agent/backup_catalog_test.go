package agent

import (
	"encoding/json"
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"muster/cluster"
	"muster/internal/store"
	"muster/internal/store/storetest"
)

const day = 24 * time.Hour

func newPlace(tb testing.TB) store.Place {
	tb.Helper()
	return store.Place(tb.TempDir())
}

func catalogOf(tb testing.TB, place string) *Catalog {
	tb.Helper()
	catalog, err := ReadCatalog(tb.Context(), store.Place(place), Wanted{}, store.Options{})
	if err != nil {
		tb.Fatal(err)
	}
	tb.Cleanup(catalog.Close)
	return catalog
}

func provenIn(tb testing.TB, place string) (records []BackupRecord) {
	tb.Helper()
	for _, c := range catalogOf(tb, place).List().Clusters {
		for _, b := range c.Backups {
			if b.State == BackupProven {
				records = append(records, *b.Record)
			}
		}
	}
	return records
}

// A shelf is a folder in which a test stores backups of any age. Each is like one record, and has one content.
type shelf struct {
	testing.TB
	folder  string
	like    BackupRecord
	content string
}

func newShelf(tb testing.TB) *shelf {
	tb.Helper()
	like := BackupRecord{Header: header(KindBackupRecord), Cluster: "edge", CA: "ours", Revision: 7}
	return &shelf{TB: tb, folder: tb.TempDir(), like: like, content: "data"}
}

// shelfOf has the content of a frozen sample.
func shelfOf(t *testing.T, sample string) *shelf {
	t.Helper()
	s := newShelf(t)
	s.like = provenIn(t, "testdata/v1/"+sample)[0]
	s.content = frozen(t, sample+"/"+s.like.File)
	return s
}

func (s *shelf) must(errs ...error) {
	s.Helper()
	for _, err := range errs {
		if err != nil {
			s.Fatal(err)
		}
	}
}

// plant returns the path of the new backup.
func (s *shelf) plant(age time.Duration, edits ...func(*BackupRecord)) string {
	s.Helper()
	record := s.like
	record.Time = now().Add(-age)
	for _, edit := range edits {
		edit(&record)
	}
	to, err := store.Open(store.Place(s.folder), store.Options{})
	s.must(err)
	defer to.Close()
	file, err := to.NewPart(writing(s.content))
	s.must(err)
	path, err := (&Catalog{store: to}).commit(s.Context(), &record, file, "")
	s.must(err)
	return path
}

// spoilUnseen changes a byte, and neither the file's size nor its time.
func (s *shelf) spoilUnseen(path string) {
	s.Helper()
	info, errInfo := os.Stat(path)
	content, err := os.ReadFile(path)
	s.must(errInfo, err)
	content[len(content)/2] ^= 1
	s.must(os.WriteFile(path, content, 0o600), os.Chtimes(path, info.ModTime(), info.ModTime()))
}

func TestACatalogShowsWhatIsLeftOfEachBackupAndNoOtherFile(t *testing.T) {
	s := newShelf(t)
	s.like.Cluster = "eu/edge 1_20260101T000000Z"
	s.plant(0)
	s.plant(1*day, func(r *BackupRecord) { r.NoQuorum = true })
	s.must(os.Remove(s.plant(2*day)+recordExtension), os.Remove(s.plant(3*day)), os.Truncate(s.plant(4*day), 1),
		os.Truncate(s.plant(5*day)+recordExtension, 9), os.Truncate(s.plant(6*day)+recordExtension, 0))
	// An empty record is on its way, unless it has been so for long.
	empty := s.plant(7*day) + recordExtension
	s.must(os.Truncate(empty, 0), os.Chtimes(empty, now().Add(-time.Hour), now().Add(-time.Hour)))
	s.plant(7*day+time.Hour, func(r *BackupRecord) { r.APIVersion = "muster/v2" })
	s.must(os.Rename(s.plant(9*day)+recordExtension, s.plant(8*day)+recordExtension))
	for _, name := range []string{"notes.json", "etcd.db", "edge_20261341T000000Z.db", "edge_20261201T000000Z.db.bak"} {
		s.must(os.WriteFile(filepath.Join(s.folder, name), []byte("{}"), 0o600))
	}
	list := catalogOf(t, s.folder).List()
	var states []BackupState
	for _, b := range list.Clusters[0].Backups {
		states = append(states, b.State)
	}
	want := []BackupState{
		BackupProven, BackupNoQuorum, BackupNoRecord, BackupMissing, BackupAltered,
		BackupBadRecord, BackupNoRecord, BackupBadRecord, BackupBadRecord, BackupBadRecord, BackupNoRecord,
	}
	if len(list.Clusters) != 1 || list.Clusters[0].Name != s.like.Cluster || !slices.Equal(states, want) {
		t.Error(asJSON(list))
	}
}

func TestBackupsThatBeginInOneSecondEachKeepTheirFile(t *testing.T) {
	s := newShelf(t)
	taken := now()
	var runs sync.WaitGroup
	for _, content := range []string{"a", "b", "c"} {
		own := *s
		own.content = content
		runs.Go(func() { own.plant(0, func(r *BackupRecord) { r.Time = taken }) })
	}
	runs.Wait()
	catalog := catalogOf(t, s.folder)
	backups := catalog.of("edge")
	for _, b := range backups {
		if err := catalog.check(t.Context(), &b); err != nil || b.State != BackupProven {
			t.Errorf("%s is %s: %v", b.File, b.State, err)
		}
	}
	if len(backups) != 3 {
		t.Errorf("the folder has %s", asJSON(backups))
	}
}

// refusingOne has the server refuse to give out one file.
func refusingOne(path string, status int, code string) storetest.Fault {
	return func(w http.ResponseWriter, r *http.Request, next http.Handler) {
		if r.Method == http.MethodGet && "s3:/"+r.URL.Path == path {
			storetest.Refuse(w, status, code, "")
		} else {
			next.ServeHTTP(w, r)
		}
	}
}

func TestABackupThatABucketListsAndDoesNotGiveOutCountsForNothingAndCostsNoOther(t *testing.T) {
	server := storetest.Start(t)
	s := shelfOf(t, "backups-of-kine")
	s.folder = "s3://backups/fleet"
	oldest, older, newest := s.plant(3*day), s.plant(2*day), s.plant(day)
	seen := &Observations{Clusters: []cluster.Observation{{Name: "edge"}}}
	for _, fault := range []storetest.Fault{
		// MinIO answers so when a disk has changed a byte.
		refusingOne(newest, http.StatusServiceUnavailable, "SlowDownRead"),
		refusingOne(newest+recordExtension, http.StatusNotFound, "NoSuchKey"),
	} {
		server.Inject(fault)
		var group sync.WaitGroup
		group.Go(func() {
			catalog := catalogOf(t, s.folder)
			err := catalog.CheckNewest(t.Context(), seen)
			if got := NewAudit(seen, AuditOptions{Backups: catalog}).Clusters[0].Backup.File; err != nil || got != older {
				t.Errorf("the audit takes %s: %v", got, err)
			}
		})
		group.Go(func() {
			if all := catalogOf(t, s.folder).Prune(t.Context(), Retention{Last: 1}, true); slices.Contains(all.Clusters[0].Pruned, older) {
				t.Error(asJSON(all))
			}
		})
		group.Go(func() { expectDrill(t, drillOf(t, s.folder, "", false)[0], DrillUnchecked, "cannot read "+newest) })
		if snapshot, _, err := choose(t, s, "", ""); err == nil {
			t.Error("a restore takes", snapshot)
		}
		group.Wait()
	}
	server.Inject(refusingOne(oldest+recordExtension, http.StatusForbidden, "InvalidObjectState"))
	if snapshot, _, err := choose(t, s, "", ""); err != nil || snapshot.Path != newest {
		t.Error(snapshot, err)
	}
}

func TestABackupFromTheFutureHidesNoRealOne(t *testing.T) {
	t.Parallel()
	s := shelfOf(t, "backups-of-kine")
	oldest, present := s.plant(3*day), s.plant(2*day)
	s.plant(-300 * day)
	seen := &Observations{Clusters: []cluster.Observation{{Name: "edge"}}}
	if got := NewAudit(seen, AuditOptions{Backups: catalogOf(t, s.folder)}).Clusters[0].Backup.File; got != present {
		t.Error("the audit takes", got)
	}
	if drills := drillOf(t, s.folder, "", false); len(drills) != 2 || drills[1].File != present {
		t.Error(asJSON(drills))
	}
	if snapshot, _, err := choose(t, s, "", ""); err == nil || !strings.Contains(err.Error(), "dated in the future") {
		t.Error(snapshot, err)
	}
	if all := catalogOf(t, s.folder).Prune(t.Context(), Retention{Last: 1}, true); !slices.Equal(all.Clusters[0].Pruned, []string{oldest}) {
		t.Error(asJSON(all))
	}
}

// BenchmarkCatalog gives the cost of one backup, which stays the same if the whole grows linearly.
func BenchmarkCatalog(b *testing.B) {
	const each = 30
	for _, kind := range []string{"folder", "bucket"} {
		for _, clusters := range []int{10, 100, 1000} {
			b.Run(fmt.Sprintf("%s/%d-clusters", kind, clusters), func(b *testing.B) {
				place := b.TempDir()
				write := func(name string, content []byte) { _ = os.WriteFile(filepath.Join(place, name), content, 0o600) }
				if kind == "bucket" {
					place, write = "s3://backups", storetest.Start(b).Put
				}
				var listing, pruning time.Duration
				for b.Loop() {
					fillStore(clusters, each, write)
					began := time.Now()
					catalog := catalogOf(b, place)
					listing += time.Since(began)
					began = time.Now()
					all := catalog.Prune(b.Context(), Retention{Daily: 7}, false)
					pruning += time.Since(began)
					if len(all.Clusters) != clusters || len(all.Clusters[0].Pruned) != each-7 || !all.Complete() {
						b.Fatal(asJSON(all.Clusters[0]))
					}
				}
				b.ReportMetric(0, "ns/op")
				b.ReportMetric(float64(listing.Microseconds())/float64(b.N*clusters*each), "list-µs/backup")
				b.ReportMetric(float64(pruning.Microseconds())/float64(b.N*clusters*each), "prune-µs/backup")
			})
		}
	}
}

// fillStore writes an empty backup for each of the last days.
func fillStore(clusters, days int, write func(name string, content []byte)) {
	const ofNothing = "e3b0c44298fc1c149afbf4c8996fb92427ae41e4649b934ca495991b7852b855"
	today := now().Truncate(day)
	for i := range clusters * days {
		r := BackupRecord{Header: header(KindBackupRecord), Cluster: cluster.Name(fmt.Sprint("site-", i/days)), SHA256: ofNothing}
		r.Time = today.AddDate(0, 0, -i%days)
		r.File = prefixOf(r.Cluster) + r.Time.Format(timeInName) + ".db"
		text, _ := json.Marshal(r)
		write(r.File, nil)
		write(r.File+recordExtension, text)
	}
}
