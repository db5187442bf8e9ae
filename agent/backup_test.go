package agent

import (
	"bytes"
	"context"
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
	"muster/internal/lab"
	"muster/internal/plan"
	"muster/internal/store"
	"muster/internal/store/storetest"
	"muster/inventory"
)

func (b *testbed) backUp(options BackupOptions) ClusterBackup {
	b.t.Helper()
	backup := b.tryBackup(options)
	if backup.Error != "" {
		b.t.Fatal(asJSON(backup))
	}
	return backup
}

// planRebuild waits out the moment in which a survivor still believes in its leader.
func (b *testbed) planRebuild(request plan.Request) (p *Plan) {
	b.t.Helper()
	b.until(func() string {
		seen, err := b.agent().Observe(b.t.Context(), b.fleetAs("ops"), observingFor(request))
		b.must(err)
		p, err = NewPlan(seen, []plan.Request{request}, 0)
		if b.must(err); p.Refused() {
			return asJSON(p)
		}
		return ""
	})
	p, err := ReadPlan(strings.NewReader(asJSON(p)))
	b.must(err)
	return p
}

func inspect(t *testing.T, file, key string) *cluster.Snapshot {
	t.Helper()
	a := New(Options{Connect: hostops.Options{BackupKeys: strings.Fields(key)}})
	defer a.Close()
	snapshot, err := a.InspectSnapshot(t.Context(), &inventory.Fleet{}, file)
	if err != nil {
		t.Fatal(err)
	}
	return snapshot
}

func TestRecoverKeepsEveryWriteOfTheSurvivorAndNoPendingLeave(t *testing.T) {
	b, c := newCluster(t, lab.Named("node-1", "node-2", "node-3")...)
	writes := c.Write()
	b.must(c.EditObject("old", func(o *lab.Object) { o.Spec.Leave = true }))
	c.Hosts[0].Reset()
	b.must(c.Hosts[1].Lead())
	time.Sleep(time.Second)
	c.Hosts[1].Wipe()
	b.finds("majority-lost", plan.NoQuorum, "member-ghost", "member-ghost")
	p := b.planRebuild(recoverAll)
	b.applies(p, plan.Applied)
	if err := writes(); err != nil {
		t.Error(err)
	}
	b.finds()
	b.applies(p, plan.Unchanged)
	kept, _ := filepath.Glob(c.Hosts[2].Path("/var/lib/k0s/etcd/*"))
	if len(kept) != 2 || !strings.Contains(kept[1], "member.muster-") || len(b.memberIDs(c)) != 3 {
		t.Errorf("the survivor has %v, and the members are %v", kept, b.memberIDs(c))
	}
}

func TestANewPlanRecoversFromAMemberThatWasPlacedAndNeverStarted(t *testing.T) {
	b, c := newCluster(t, lab.Named("node-1", "node-2")...)
	writes := c.Write()
	c.Hosts[0].Reset()
	ctx, interrupt := context.WithCancel(t.Context())
	defer interrupt()
	c.Around(func(change lab.Change, do func()) {
		if do(); strings.Contains(change.Command, "muster-new/member") {
			interrupt()
		}
	})
	b.applyAs(ctx, "ops", b.planRebuild(recoverAll), ApplyOptions{})
	if f := NewAudit(b.observe(), AuditOptions{}).Clusters[0].Findings[0]; !strings.Contains(f.Message, "was cut off") {
		t.Errorf("the finding is %+v", f)
	}
	b.applies(b.planRebuild(recoverAll), plan.Applied)
	if err := writes(); err != nil {
		t.Error(err)
	}
}

func TestAnEncryptedBackupIsRestoredOntoEmptyHostsWithoutItsAlarm(t *testing.T) {
	b, c := newCluster(t, lab.Named("node-1", "node-2")...)
	folder := t.TempDir()
	identity, _ := age.GenerateX25519Identity()
	key := filepath.Join(folder, "key")
	// Both keys are saved by an editor that writes a byte order mark.
	b.must(os.WriteFile(key, []byte("\ufeff"+identity.String()), 0o600))
	b.must(os.WriteFile(key+".pub", []byte("\ufeff"+identity.Recipient().String()), 0o600))
	writes := c.Write()
	b.must(writes(), c.Hosts[0].RaiseAlarm())
	backup := b.backUp(BackupOptions{To: store.Place(folder), EncryptTo: []string{identity.Recipient().String(), key + ".pub"}})
	if info, err := os.Stat(backup.File); err != nil || info.Mode() != 0o600 || info.Size() != backup.Record.Size {
		t.Errorf("the file is %v: %v", info, err)
	}
	if locked := inspect(t, backup.File, ""); locked.Fault != cluster.SnapshotLocked {
		t.Errorf("without its key, it is %+v", locked)
	}
	for _, h := range c.Hosts {
		h.Reset()
	}
	file := inspect(t, backup.File, key)
	// The practice fleet has a newer etcd than the k0s that it stands in for.
	file.EtcdVersion = "3.6.0"
	b.backupKey = key
	p := b.planRebuild(plan.Request{Play: plan.Restore, AllowDataLoss: true, Snapshot: file})
	b.backupKey = ""
	if strings.Contains(asJSON(p), "PRIVATE KEY") || strings.Contains(asJSON(p), lab.Secret) {
		t.Errorf("a secret is in %s", asJSON(p))
	}
	b.refuses(p, plan.RefusedSnapshotKey)
	b.backupKey = key
	b.applies(p, plan.Applied)
	b.finds("no-fault-tolerance")
	if revision := b.observe().Clusters[0].Hosts[1].Etcd.Status.Revision; revision < backup.Record.Revision+1e9 {
		t.Errorf("the revision is %d", revision)
	}
}

func TestKeepDeletesOnlyOlderBackupsOfTheSameClusterAndOnlyAfterAGoodOne(t *testing.T) {
	b, c := newCluster(t, lab.HostSpec{Hostname: "node-1", NoCurl: true})
	s := newShelf(t)
	options := BackupOptions{To: store.Place(s.folder), Keep: Retention{Last: 2}}
	first := b.backUp(options)
	s.like = *first.Record
	s.plant(1 * day)
	tooOld := s.plant(2 * day)
	s.plant(3*day, func(r *BackupRecord) { r.Cluster = "edge_2" })
	s.plant(4*day, func(r *BackupRecord) { r.CA = "other" })
	b.must(os.Remove(first.File))
	b.expectStale(catalogOf(t, s.folder), "is 24 hours old")

	c.Hosts[0].Stop()
	if failed := b.tryBackup(options); failed.Error == "" || len(failed.Pruned) > 0 {
		t.Errorf("with etcd down: %s", asJSON(failed))
	}
	c.Hosts[0].Start()
	b.must(c.AwaitReady(c.Hosts[0]))
	foreseen, err := b.agent().ForeseeBackup(t.Context(), []cluster.Name{"edge"}, options)
	b.must(err)
	backup := b.backUp(options)
	if !slices.Equal(backup.Pruned, []string{tooOld}) || !slices.Equal(foreseen.Clusters[0].Pruned, backup.Pruned) {
		t.Errorf("pruned %v, and foresaw %s", backup.Pruned, asJSON(foreseen))
	}
	b.expectStale(catalogOf(t, s.folder), "")
}

func TestASiteThatIsOfflineIsStaleByItsEarlierBackupsAlone(t *testing.T) {
	b, c := newCluster(t, lab.Named("node-1")...)
	s := newShelf(t)
	c.Hosts[0].Unplug()
	b.expectStale(catalogOf(t, s.folder), "")
	s.plant(3 * day)
	b.expectStale(catalogOf(t, s.folder), "is 3 days old")
	s.plant(time.Minute)
	b.expectStale(catalogOf(t, s.folder), "")
}

func TestAStoreThatKeepsFailingCostsTheRestOfTheFleetNoSnapshot(t *testing.T) {
	server := storetest.Start(t)
	b := newTestbed(t)
	c := b.add("site", lab.Named("node-1"))
	fleet := b.fleetAs("ops")
	for i := range 3 * backupsAtOnce {
		fleet.Clusters = append(fleet.Clusters, fleet.Clusters[0])
		fleet.Clusters[i+1].Name = fmt.Sprint("copy-", i)
	}
	server.Inject(storetest.Refusing(http.MethodPut, http.StatusInsufficientStorage, "XMinioStorageFull", ""))
	all, err := b.agent().Backup(t.Context(), fleet, BackupOptions{To: "s3://backups", Plaintext: true})
	b.must(err)
	isBlameless := func(c ClusterBackup) bool { return !strings.Contains(c.Error, "the store is full") }
	if slices.ContainsFunc(all.Clusters, isBlameless) || len(c.Changes()) > 2*backupsAtOnce {
		t.Errorf("after %d snapshots: %s", len(c.Changes()), asJSON(all))
	}
}

func TestABadKeyToEncryptToIsNotQuotedAndContactsNoHost(t *testing.T) {
	identity, _ := age.GenerateX25519Identity()
	file := filepath.Join(t.TempDir(), "keys")
	if err := os.WriteFile(file, []byte("# ours\r\n"+identity.Recipient().String()+"\r\n"+identity.String()+"\r\n"), 0o600); err != nil {
		t.Fatal(err)
	}
	for key, want := range map[string]string{file: "keys, line 3", identity.String(): "nor a file", "ssh-dss AAAA": "line 1", os.DevNull: "has no key"} {
		_, err := (&Agent{}).Backup(t.Context(), nil, BackupOptions{EncryptTo: []string{key}})
		if err == nil || !strings.Contains(err.Error(), want) || strings.Contains(err.Error(), "AGE-SECRET") {
			t.Errorf("want %q, got %v", want, err)
		}
	}
}

func TestStoredBackupsOfVersion1OpenWholeAndEveryCutOrFlippedCopyIsRefused(t *testing.T) {
	t.Parallel()
	records := provenIn(t, "testdata/v1/backups")
	if len(records) != 1 {
		t.Fatal(records)
	}
	name := "backups/" + records[0].File
	if diff := lost(t, frozen(t, name+".json"), asJSON(records[0])); diff != "" {
		t.Error(diff)
	}
	var archive, bare *cluster.Snapshot
	for file, snapshot := range map[string]**cluster.Snapshot{name: &archive, "snapshot.db": &bare} {
		*snapshot = inspect(t, "testdata/v1/"+file, "")
		whole := []byte(frozen(t, file))
		for i := range 24 {
			spoilt := bytes.Clone(whole)
			if at := len(whole) * (i/2 + 1) / 13; i%2 == 0 {
				spoilt = spoilt[:at]
			} else {
				spoilt[at] ^= 1
			}
			path := filepath.Join(t.TempDir(), "spoilt")
			if err := os.WriteFile(path, spoilt, 0o600); err != nil || inspect(t, path, "").Fault != cluster.SnapshotDamaged {
				t.Errorf("copy %d of %s is not refused: %v", i, file, err)
			}
		}
	}
	if archive.CA != records[0].CA || archive.SHA256 != records[0].SHA256 || archive.Revision < records[0].Revision ||
		len(archive.Controller.Setup.Flags) == 0 || bare.Revision != archive.Revision || bare.CA != "" {
		t.Errorf("the archive is %s, and the snapshot %s", asJSON(archive), asJSON(bare))
	}
}

func TestAStoredBackupOfKineOpensWhole(t *testing.T) {
	records := provenIn(t, "testdata/v1/backups-of-kine")
	if len(records) != 1 {
		t.Fatal(records)
	}
	record := records[0]
	name := "backups-of-kine/" + record.File
	if diff := lost(t, frozen(t, name+".json"), asJSON(record)); diff != "" {
		t.Error(diff)
	}
	file := inspect(t, "testdata/v1/"+name, "")
	if file.Backend != cluster.SQLite || file.CA != record.CA || file.SHA256 != record.SHA256 || file.Revision != record.Revision ||
		file.Controller.K0s.Kine.File != "/var/lib/k0s/db/state.db" {
		t.Error(asJSON(file))
	}
}

func TestTheStoredRecordOfAnUpgradesBackupOpensWhole(t *testing.T) {
	records := provenIn(t, "testdata/v1/backups-of-upgrade")
	if len(records) != 1 || records[0].UpgradeTo == "" {
		t.Fatal(records)
	}
	if diff := lost(t, frozen(t, "backups-of-upgrade/"+records[0].File+".json"), asJSON(records[0])); diff != "" {
		t.Error(diff)
	}
	request := plan.Request{Backups: "testdata/v1/backups-of-upgrade"}
	if err := new(Agent).findBackupToRollBack(t.Context(), &request, records[0].Cluster, ""); err != nil || request.SnapshotArg == "" {
		t.Error("rollback does not find it:", err)
	}
}

func TestStoredPlansForRecoveriesUpgradesAndSingleNodesOpenWhole(t *testing.T) {
	for _, name := range []string{
		"plan-recover.json", "plan-restore.json", "plan-upgrade.json", "plan-rollback.json",
		"plan-kine-defrag.json", "plan-kine-restore.json", "plan-only-member.json", "plan-offline-site.json",
	} {
		p, err := ReadPlan(strings.NewReader(frozen(t, name)))
		if err != nil {
			t.Fatal(name, err)
		}
		if diff := lost(t, frozen(t, name), asJSON(p)); diff != "" {
			t.Errorf("%s: %s", name, diff)
		}
	}
}

func TestTheStoredCopyOfAClusterWithoutQuorumAndItsJournalOpenWhole(t *testing.T) {
	copied := catalogOf(t, "testdata/v1/backups-no-quorum").of("edge-delft")[0]
	diff := lost(t, frozen(t, "backups-no-quorum/"+copied.record.Name), asJSON(copied.Record))
	if diff != "" || copied.State != BackupNoQuorum {
		t.Error(copied.State, diff)
	}
	journal := frozen(t, "journal-backup.jsonl")
	for line := range strings.Lines(journal) {
		if entry, _, _ := lastEntryOf([]byte(line)); lost(t, line, asJSON(entry)) != "" {
			t.Error(line)
		}
	}
	history, err := ReadHistory(strings.NewReader(journal))
	if err != nil || len(history.Runs) != 2 || history.Runs[0].Outcome != plan.BackedUp ||
		history.Runs[1].Outcome != plan.Failed || !strings.HasSuffix(history.Runs[1].File, copied.name) {
		t.Error(asJSON(history), err)
	}
}
