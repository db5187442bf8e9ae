package agent

import (
	"fmt"
	"math/rand/v2"
	"os"
	"slices"
	"strings"
	"testing"
	"time"
)

func storedAt(taken time.Time) StoredBackup {
	return StoredBackup{File: taken.Format("2006-01-02 15h"), Time: taken, State: BackupProven, Record: &BackupRecord{Time: taken}}
}

func TestRetentionKeepsTheNewestOfEachPeriodThatHasABackup(t *testing.T) {
	// There are two a day up to Saturday, 2 January 2027, which is in the last ISO week of 2026. November has none.
	var backups []StoredBackup
	for taken := time.Date(2027, 1, 2, 14, 0, 0, 0, time.UTC); len(backups) < 200; taken = taken.Add(-12 * time.Hour) {
		if taken.Month() != time.November {
			backups = append(backups, storedAt(taken))
		}
	}
	for keep, want := range map[Retention]string{
		{Last: 1}:    "",
		{Last: 3}:    "2027-01-02 02h, 2027-01-01 14h",
		{Daily: 3}:   "2027-01-01 14h, 2026-12-31 14h",
		{Weekly: 3}:  "2026-12-27 14h, 2026-12-20 14h",
		{Monthly: 3}: "2026-12-31 14h, 2026-10-31 14h",
		{Last: 2, Daily: 3, Weekly: 2, Monthly: 3}: "2027-01-02 02h, 2027-01-01 14h, 2026-12-31 14h, 2026-12-27 14h, 2026-10-31 14h",
	} {
		kept, expired := keep.divide(backups[0].Record, backups[1:])
		var files []string
		for _, b := range kept {
			files = append(files, b.File)
		}
		if got := strings.Join(files, ", "); got != want || len(kept)+len(expired) != len(backups)-1 {
			t.Errorf("%+v keeps %s", keep, got)
		}
	}
	if _, expired := (Retention{}).divide(backups[0].Record, backups[1:]); len(expired) > 0 {
		t.Errorf("without a rule, %d expire", len(expired))
	}
}

func TestPruningEachNightKeepsWhatOnePruningAtTheEndWould(t *testing.T) {
	for seed := range uint64(200) {
		random := rand.New(rand.NewPCG(seed, 0))
		keep := Retention{Last: random.IntN(4), Daily: random.IntN(9), Weekly: random.IntN(6), Monthly: 1 + random.IntN(4)}
		survivors := func(backups []StoredBackup) []StoredBackup {
			_, expired := keep.divide(backups[0].Record, backups[1:])
			return slices.DeleteFunc(slices.Clone(backups), func(b StoredBackup) bool { return slices.Contains(expired, b) })
		}
		var all, nightly []StoredBackup
		taken := time.Date(2026, 10, 1, 0, 0, 0, 0, time.UTC)
		for range 100 {
			taken = taken.Add(time.Duration(1+random.IntN(80)) * time.Hour)
			all = slices.Insert(all, 0, storedAt(taken))
			nightly = survivors(slices.Insert(nightly, 0, all[0]))
		}
		if once := survivors(all); !slices.Equal(nightly, once) || len(once) > 1+keep.Last+keep.Daily+keep.Weekly+keep.Monthly {
			t.Fatalf("seed %d, %+v: each night leaves %q, and once leaves %q", seed, keep, filesOf(nightly), filesOf(once))
		}
	}
}

func TestPruningSparesWhatMayBeTheLastGoodBackup(t *testing.T) {
	s := newShelf(t)
	upgrade := func(r *BackupRecord) { r.UpgradeTo = "v1.35.5" }
	// Neither of the newest two was ever proven, so the third is the one to go by.
	s.must(os.Remove(s.plant(3*day) + recordExtension))
	s.plant(4*day, func(r *BackupRecord) { r.NoQuorum = true })
	s.plant(5 * day)
	// A record without its file takes no place among the two that stay.
	s.must(os.Remove(s.plant(6 * day)))
	s.plant(7 * day)
	want := []string{s.plant(8 * day), s.plant(9 * day)}
	s.must(os.Remove(want[1]))
	s.plant(10*day, func(r *BackupRecord) { r.CA = "other" })
	s.plant(11*day, func(r *BackupRecord) { r.Origin = "other" })
	s.plant(12*day, func(r *BackupRecord) { r.Revision++ })
	s.plant(13*day, func(r *BackupRecord) { r.NoQuorum = true })
	s.must(os.Truncate(s.plant(14*day), 1), os.Remove(s.plant(15*day)+recordExtension))
	s.plant(16*day, upgrade)
	want = append(want, s.plant(17*day, upgrade))
	s.plant(400*day, func(r *BackupRecord) { r.Cluster = "retired" })

	files := func() int {
		entries, _ := os.ReadDir(s.folder)
		return len(entries)
	}
	before := files()
	for dryRun, deleted := range []int{0, 5} {
		all := catalogOf(t, s.folder).Prune(t.Context(), Retention{Last: 2}, dryRun == 0)
		if !all.Complete() || !slices.Equal(all.Clusters[0].Pruned, want) || len(all.Clusters[0].Kept) != 15-len(want) ||
			len(all.Clusters[1].Pruned) > 0 || before-files() != deleted {
			t.Fatalf("%d files are gone: %s", before-files(), asJSON(all))
		}
	}
}

func TestNothingIsPrunedOfAClusterWhoseNewestBackupIsDamagedOrGone(t *testing.T) {
	s := newShelf(t)
	s.plant(9 * day)
	s.plant(8 * day)
	for i, spoil := range []func(path string){
		s.spoilUnseen, func(path string) { s.must(os.Remove(path)) }, func(path string) { s.must(os.Truncate(path+recordExtension, 9)) },
	} {
		spoil(s.plant(time.Duration(7-i) * day))
		all := catalogOf(t, s.folder).Prune(t.Context(), Retention{Last: 1}, false)
		if all.Complete() || len(all.Clusters[0].Pruned) > 0 || len(catalogOf(t, s.folder).of("edge")) != 3+i {
			t.Error(asJSON(all))
		}
	}
}

func TestABackupFromALaterTimeOutlivesThePruningOfARunWhoseClockIsBehind(t *testing.T) {
	taken := time.Date(2027, 1, 2, 0, 0, 0, 0, time.UTC)
	kept, _ := Retention{Last: 1}.divide(storedAt(taken).Record, []StoredBackup{storedAt(taken.Add(time.Hour))})
	if !strings.Contains(fmt.Sprint(kept), "a later time") {
		t.Error(kept)
	}
}
