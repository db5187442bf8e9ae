package agent

import (
	"bytes"
	"errors"
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"filippo.io/age"

	"muster/cluster"
	"muster/hostops"
	"muster/internal/plan"
	"muster/internal/store"
	"muster/internal/store/storetest"
)

func agentWithKey(t *testing.T, key string) *Agent {
	t.Helper()
	a := New(Options{Connect: hostops.Options{BackupKeys: strings.Fields(key)}})
	t.Cleanup(a.Close)
	return a
}

func drillOf(t *testing.T, place, key string, all bool) []BackupDrill {
	t.Helper()
	found, err := catalogOf(t, place).Drill(t.Context(), DrillOptions{All: all, Keys: strings.Fields(key)})
	if err != nil {
		t.Fatal(err)
	}
	return found.Clusters[0].Backups
}

func newKeyFile(s *shelf) (string, age.Recipient) {
	identity, _ := age.GenerateX25519Identity()
	key := filepath.Join(s.TempDir(), "key")
	s.must(os.WriteFile(key, []byte(identity.String()), 0o600))
	return key, identity.Recipient()
}

// encrypt makes the later backups encrypted ones, and returns the file with their key.
func (s *shelf) encrypt() string {
	key, recipient := newKeyFile(s)
	var sealed bytes.Buffer
	s.must(encryptedTo([]age.Recipient{recipient}, writing(s.content))(&sealed))
	s.content, s.like.Encrypted = sealed.String(), true
	return key
}

// spoilHeader changes the part of an encrypted file that says whose it is.
func (s *shelf) spoilHeader(path string) {
	s.must(os.WriteFile(path, []byte(strings.Replace(s.content, "-> X25519", "-> Y25519", 1)), 0o600))
}

func expectDrill(t *testing.T, got BackupDrill, outcome DrillOutcome, phrase string) {
	t.Helper()
	if got.Outcome != outcome || !strings.Contains(asJSON(got), phrase) {
		t.Errorf("want %s with %q, got %s", outcome, phrase, asJSON(got))
	}
}

func TestTheDrillReadsEveryStoredSampleWholeAndLeavesNothingBehind(t *testing.T) {
	temporary := t.TempDir()
	t.Setenv("TMPDIR", temporary)
	samples, _ := filepath.Glob("testdata/v1/backups*")
	for _, sample := range samples {
		got := drillOf(t, sample, frozenKey, true)[0]
		if filepath.Base(sample) == "backups" {
			// This one is from a practice fleet that had only etcd's CA.
			expectDrill(t, got, DrillFailed, "it lacks pki/ca.crt")
		} else {
			expectDrill(t, got, DrillPassed, `"check":"secret"`)
		}
		if got.Objects.Total() == 0 {
			t.Error(asJSON(got))
		}
	}
	if left, _ := os.ReadDir(temporary); len(left) > 0 || len(samples) < 9 {
		t.Errorf("%v is left of %v", left, samples)
	}
}

func TestTheDrillTakesTheNewestBackupWhateverHasBecomeOfIt(t *testing.T) {
	t.Parallel()
	s := shelfOf(t, "backups-of-kine")
	s.plant(9*day, func(r *BackupRecord) { r.NoQuorum = true })
	expectDrill(t, drillOf(t, s.folder, "", false)[0], DrillFailed, "has no proven backup")
	expectDrill(t, drillOf(t, s.folder, "", true)[0], DrillPassed, "read whole")
	good := s.plant(8 * day)
	s.must(os.Remove(s.plant(7*day) + recordExtension))
	expectDrill(t, drillOf(t, s.folder, "", false)[0], DrillPassed, good)
	for i, c := range []struct {
		want  string
		spoil func(path string)
	}{
		{"only its record is left", func(path string) { s.must(os.Remove(path)) }},
		{"its record is damaged", func(path string) { s.must(os.Truncate(path+recordExtension, 9)) }},
		{"no longer matches", func(path string) { s.must(os.Truncate(path, 9)) }},
		{"problem", s.spoilUnseen},
		// gzip's checksum leaves out the time in its header, so only the record shows this.
		{"no longer matches", func(path string) { s.must(os.WriteFile(path, []byte(s.content[:4]+"X"+s.content[5:]), 0o600)) }},
	} {
		c.spoil(s.plant(time.Duration(6-i) * day))
		expectDrill(t, drillOf(t, s.folder, "", false)[0], DrillFailed, c.want)
	}
	var outcomes []DrillOutcome
	for _, b := range drillOf(t, s.folder, "", true) {
		outcomes = append(outcomes, b.Outcome)
	}
	if got := fmt.Sprint(outcomes); got != "[failed failed failed failed failed passed passed]" {
		t.Error(got)
	}
}

func TestTheDrillFailsAFileThatIsWholeAndWouldGiveBackNoCluster(t *testing.T) {
	t.Parallel()
	b := &testbed{t: t}
	s := shelfOf(t, "backups-with-files")
	original := s.plant(9 * day)
	expectDrill(t, drillOf(t, s.folder, "", false)[0], DrillPassed, "each of the 3 keys")
	for i, c := range []struct{ want, archive string }{
		{"the key of pki/sa.pub", b.edited(original, "", "pki/sa.key", "another")},
		{"it lacks pki/etcd/ca.crt", b.edited(original, "pki/etcd")},
		{"it lacks /etc/k0s/webhook.conf", b.edited(original, "files")},
		// An archive of the first release names no file, and so has none.
		{"it lacks /etc/k0s/webhook.conf", b.edited(original, "files", "muster.json", `{"apiVersion": "muster/v1"}`)},
	} {
		content, err := os.ReadFile(c.archive)
		s.must(err)
		s.content = string(content)
		s.plant(time.Duration(6-i) * day)
		expectDrill(t, drillOf(t, s.folder, "", false)[0], DrillFailed, c.want)
	}
}

func TestTheDrillTellsAWrongKeyFromAChangedFile(t *testing.T) {
	t.Parallel()
	s := shelfOf(t, "backups-of-kine")
	key := s.encrypt()
	other, _ := newKeyFile(s)
	path := s.plant(day)
	expectDrill(t, drillOf(t, s.folder, key, false)[0], DrillPassed, "the key opens it")
	expectDrill(t, drillOf(t, s.folder, other, false)[0], DrillUnchecked, "to another key")
	expectDrill(t, drillOf(t, s.folder, key+" "+other, false)[0], DrillPassed, "the key opens it")
	expectDrill(t, drillOf(t, s.folder, "", false)[0], DrillUnchecked, "--decrypt-key")
	if _, err := catalogOf(t, s.folder).Drill(t.Context(), DrillOptions{Keys: []string{path + recordExtension}}); err == nil {
		t.Error("a record has passed for a key")
	}
	s.spoilHeader(path)
	expectDrill(t, drillOf(t, s.folder, key, false)[0], DrillFailed, "no longer matches")
}

func TestAnArchiveShowsWhetherItHasTheFlags(t *testing.T) {
	t.Parallel()
	b, s := &testbed{t: t}, shelfOf(t, "backups-of-kine")
	original := s.plant(2 * day)
	// The first release wrote null for a service without flags.
	if inspect(t, b.edited(original, "", "muster.json", `{"apiVersion": "muster/v1", "flags": null}`), "").LacksFlags {
		t.Error("a service without flags is taken for one with unknown flags")
	}
	if !inspect(t, b.edited(original, "muster.json"), "").LacksFlags {
		t.Error("an archive of `k0s backup` is taken to show its flags")
	}
}

func choose(t *testing.T, s *shelf, key, before string) (*cluster.Snapshot, string, error) {
	t.Helper()
	request := plan.Request{Play: plan.Restore, Backups: s.folder, Before: before}
	notes, err := agentWithKey(t, key).chooseBackup(t.Context(), &request, s.like.Cluster)
	if err == nil {
		err = request.Check()
	}
	return request.Snapshot, strings.Join(notes, "\n"), err
}

func TestARestoreTakesTheNewestGoodBackupAndNamesThoseThatItPassesOver(t *testing.T) {
	t.Parallel()
	s := shelfOf(t, "backups-of-kine")
	oldest, older, good := s.plant(9*day), s.plant(8*day), s.plant(7*day)
	s.plant(6*day, func(r *BackupRecord) { r.Cluster = "edge_2" })
	passedOver := []string{s.plant(5 * day), s.plant(4 * day), s.plant(3 * day), s.plant(2*day, func(r *BackupRecord) { r.NoQuorum = true })}
	s.spoilUnseen(passedOver[0])
	s.must(os.Remove(passedOver[1]+recordExtension), os.WriteFile(passedOver[2], []byte(s.content[:4]+"X"+s.content[5:]), 0o600))

	snapshot, notes, err := choose(t, s, "", "")
	s.must(err)
	isUnnamed := func(file string) bool { return !strings.Contains(notes, "WARNING: "+file+" is passed over") }
	if snapshot.Path != good || snapshot.SHA256 != s.like.SHA256 || slices.ContainsFunc(passedOver, isUnnamed) {
		t.Errorf("took %s:\n%s", snapshot, notes)
	}
	_, taken, _ := parseBackupName(filepath.Base(good))
	for before, want := range map[string]string{
		taken.Format(time.DateTime): older, taken.Add(time.Second).Format(time.RFC3339): good, "180h": older, "8.5d": oldest,
	} {
		if snapshot, _, err := choose(t, s, "", before); err != nil || snapshot.Path != want {
			t.Errorf("before %s, it took %v: %v", before, snapshot, err)
		}
	}
	if _, _, err := choose(t, s, "", "10d"); err == nil || !strings.Contains(err.Error(), "there is no good backup of edge") {
		t.Error(err)
	}
}

func TestARestoreTakesNoBackupThatAnOlderOneCastsDoubtOn(t *testing.T) {
	t.Parallel()
	for _, c := range []struct {
		older func(*BackupRecord)
		doubt string
	}{
		{func(r *BackupRecord) { r.CA = "other" }, "has another CA or kube-system"},
		{func(r *BackupRecord) { r.Origin = "other" }, "has another CA or kube-system"},
		{func(r *BackupRecord) { r.Origin, r.Revision = "own", r.Revision+1 }, "has a higher revision"},
		// The records of the first release have no kube-system.
		{func(r *BackupRecord) { r.Origin, r.Revision = "", r.Revision+1 }, "has a higher revision"},
		{func(r *BackupRecord) { r.Origin = "" }, ""},
	} {
		s := shelfOf(t, "backups-of-kine")
		older, newest := s.plant(2*day, c.older), s.plant(day, func(r *BackupRecord) { r.Origin = "own" })
		snapshot, _, err := choose(t, s, "", "")
		if c.doubt == "" {
			if err != nil || snapshot.Path != newest {
				t.Errorf("it took %v: %v", snapshot, err)
			}
			continue
		}
		for _, want := range []string{newest, older + " " + c.doubt, "--snapshot"} {
			if err == nil || !strings.Contains(err.Error(), want) {
				t.Errorf("got %v, want %q", err, want)
			}
		}
		if snapshot, _, err := choose(t, s, "", "36h"); err != nil || snapshot.Path != older {
			t.Errorf("with --before, it took %v: %v", snapshot, err)
		}
	}
}

func TestAWrongKeySendsNoRestoreToOlderData(t *testing.T) {
	t.Parallel()
	s := shelfOf(t, "backups-of-kine")
	plain := s.plant(2 * day)
	key := s.encrypt()
	newest := s.plant(day)
	if snapshot, _, err := choose(t, s, "", ""); err != nil || snapshot.Path != newest || snapshot.Fault != cluster.SnapshotLocked {
		t.Error(asJSON(snapshot), err)
	}
	s.spoilHeader(newest)
	if snapshot, _, err := choose(t, s, key, ""); err != nil || snapshot.Path != plain {
		t.Error(asJSON(snapshot), err)
	}
}

func TestAFileOfALaterFormatSendsNoRestoreToOlderData(t *testing.T) {
	t.Parallel()
	s := shelfOf(t, "backups-of-kine")
	content, err := os.ReadFile((&testbed{t: t}).edited(s.plant(2*day), "", "muster.json", `{"apiVersion": "muster/v2"}`))
	s.must(err)
	s.content = string(content)
	s.plant(day)
	if snapshot, _, err := choose(t, s, "", ""); err == nil || !strings.Contains(err.Error(), "a newer muster") {
		t.Error(snapshot, err)
	}
	expectDrill(t, drillOf(t, s.folder, "", false)[0], DrillUnchecked, "a newer muster")
}

func TestAStoreThatFailsIsNeverTakenForADamagedBackup(t *testing.T) {
	server := storetest.Start(t)
	s := shelfOf(t, "backups-of-kine")
	s.folder = "s3://backups/fleet"
	key := s.encrypt()
	for i := range outagesInARow + 1 {
		s.plant(time.Duration(i) * day)
	}
	expectDrill(t, drillOf(t, s.folder, key, false)[0], DrillPassed, "read whole")
	server.Inject(func(w http.ResponseWriter, r *http.Request, next http.Handler) {
		if strings.HasSuffix(r.URL.Path, ".age") {
			storetest.CutAfter(100, w, r, next)
		} else {
			next.ServeHTTP(w, r)
		}
	})
	if snapshot, _, err := choose(t, s, key, ""); !errors.Is(err, store.ErrUnavailable) || !strings.Contains(err.Error(), "has dropped") {
		t.Error(asJSON(snapshot), err)
	}
	all := drillOf(t, s.folder, key, true)
	expectDrill(t, all[0], DrillUnchecked, "has dropped")
	expectDrill(t, all[outagesInARow], DrillUnchecked, "it was not tried")
}
