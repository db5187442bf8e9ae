package agent

import (
	"net/http"
	"os"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"muster/cluster"
	"muster/hostops"
	"muster/internal/lab"
	"muster/internal/plan"
	"muster/internal/store"
	"muster/internal/store/storetest"
)

func (b *testbed) tryBackup(options BackupOptions) ClusterBackup {
	b.t.Helper()
	backups, err := b.agent().Backup(b.t.Context(), b.fleetAs("ops"), options)
	b.must(err)
	return backups.Clusters[0]
}

// expectUnproven wants a file that is kept, has no record, and prunes nothing.
func (b *testbed) expectUnproven(folder, phrase string) {
	b.t.Helper()
	before := provenIn(b.t, folder)
	backup := b.tryBackup(BackupOptions{To: store.Place(folder), Keep: Retention{Last: 1}})
	after := provenIn(b.t, folder)
	if _, err := os.Stat(backup.Unproven); err != nil || !strings.Contains(backup.Error, phrase) || asJSON(before) != asJSON(after) {
		b.t.Errorf("want %q and the same records, got %s", phrase, asJSON(backup))
	}
}

func TestABackupComesFromAMemberThatAMajorityAgreesWith(t *testing.T) {
	b, c := newCluster(t, lab.Named("node-1", "node-2", "node-3")...)
	folder := t.TempDir()
	b.must(c.Hosts[2].Lead(), c.Hosts[0].Diverge())
	backup := b.backUp(BackupOptions{To: store.Place(folder)})
	if len(backup.Faults) != 1 || string(backup.Faults[0].Host) != c.Hosts[0].ID() || backup.Record.Host == backup.Faults[0].Host {
		t.Errorf("got %s", asJSON(backup))
	}
	// Of two members that differ, either may be right. Neither can be spared, so each is checked before it hashes.
	c.Hosts[1].Stop()
	before := len(c.Changes())
	b.expectUnproven(folder, "no majority")
	if snapshots := c.Changes()[before:]; len(snapshots) != 2 || snapshots[0].Host == snapshots[1].Host {
		t.Errorf("the snapshots were %v", snapshots)
	}
}

func TestABackupComesFromAHostThatHasEveryFile(t *testing.T) {
	b, c := newCluster(t, lab.Named("node-1", "node-2")...)
	folder := t.TempDir()
	const key = "/var/lib/k0s/pki/sa.key"
	b.must(c.Hosts[1].Lead(), os.Remove(c.Hosts[0].Path(key)))
	if backup := b.backUp(BackupOptions{To: store.Place(folder)}); string(backup.Record.Host) != c.Hosts[1].ID() || len(backup.Faults) != 1 {
		t.Errorf("got %s", asJSON(backup))
	}
	b.must(c.Hosts[1].WriteFile(key, "no key"))
	b.expectUnproven(folder, "it lacks pki/sa.key")
}

func TestAControllerThatHasFoundedAnotherClusterGetsNoRecord(t *testing.T) {
	b, c := newCluster(t, lab.Named("node-1")...)
	folder := t.TempDir()
	b.backUp(BackupOptions{To: store.Place(folder)})
	c.Hosts[0].Wipe()
	c.Hosts[0].Start()
	b.must(c.AwaitReady(c.Hosts[0]))
	b.expectUnproven(folder, "wiped controller")
	// It was replaced on purpose, and the old backups were moved away.
	b.backUp(BackupOptions{To: newPlace(t)})
}

func TestAMemberThatNeverHadAPeerGetsNoRecordWhileTheEarlierOnesCannotBeRead(t *testing.T) {
	server := storetest.Start(t)
	b := newTestbed(t)
	b.add("edge", lab.Named("node-1"))
	options := BackupOptions{To: "s3://backups", Plaintext: true}
	b.backUp(options)
	server.Inject(storetest.Refusing(http.MethodGet, http.StatusForbidden, "AccessDenied", ""))
	if backup := b.tryBackup(options); backup.Record != nil || backup.Unproven == "" || !strings.Contains(backup.Error, "cannot be read") {
		t.Error(asJSON(backup))
	}
}

func TestAClusterWithoutQuorumIsCopiedOnceAndThatCountsAsNoBackup(t *testing.T) {
	b, c := newCluster(t, lab.Named("node-1", "node-2", "node-3")...)
	folder := t.TempDir()
	options := BackupOptions{To: store.Place(folder), Keep: Retention{Last: 1}}
	proven := b.backUp(options)
	// The first host falls behind, so the copy must not come from there.
	b.must(c.Hosts[2].Lead())
	c.Hosts[0].Stop()
	writes := c.Write()
	c.Hosts[1].Wipe()
	b.finds("member-down", plan.NoQuorum, "member-ghost")
	before := len(c.Changes())
	for _, stopped := range []bool{false, true} {
		if stopped {
			c.Hosts[2].Stop()
			options.To = newPlace(t)
		}
		copied := b.tryBackup(options)
		if !copied.NoQuorum || copied.Record != nil || len(copied.Pruned) > 0 || !strings.Contains(copied.Unproven, "_no-quorum") ||
			!strings.Contains(copied.Error, c.Hosts[2].ID()) || strings.Contains(copied.Error, "incomplete") {
			t.Fatal(asJSON(copied))
		}
		if again := b.tryBackup(options); again.Unproven != copied.Unproven {
			t.Errorf("the same data was stored again: %s", asJSON(again))
		}
		file := inspect(t, copied.Unproven, "")
		if file.Fault != "" || file.Revision <= proven.Record.Revision || file.CA != proven.Record.CA ||
			stopped == (len(file.Controller.Setup.Flags) > 0) || stopped != file.LacksFlags {
			t.Error(asJSON(file))
		}
		if stopped {
			b.expectStale(catalogOf(t, string(options.To)), "there is no good backup")
			if len(c.Changes()) != before {
				t.Errorf("a host was changed: %v", c.Changes()[before:])
			}
			b.applies(b.planRebuild(b.restoreOf(copied.Unproven)), plan.Applied)
		}
	}
	if records := provenIn(t, folder); len(records) != 1 || records[0].File != proven.Record.File {
		t.Error(asJSON(records))
	}
	if err := writes(); err != nil {
		t.Error(err)
	}
}

// beforeWrite calls a function, and drops what it is given.
type beforeWrite func()

func (f beforeWrite) Write(p []byte) (int, error) {
	f()
	return len(p), nil
}

func TestADatabaseFileThatChangesWhileItIsCopiedIsRefused(t *testing.T) {
	b, c := newCluster(t, lab.Named("node-1")...)
	job := hostops.BackupJob{Host: b.observe().Clusters[0].Hosts[0], Folder: t.TempDir(), FromDisk: true}
	// Without an archive around it, the file is written as it arrives.
	job.Host.Distribution = cluster.NoDistribution
	reader := b.agent().dialer.Reader(b.fleetAs("ops").Clusters[0].Hosts[0], cluster.K0s)
	defer reader.Close()
	metaPages := func() string {
		content, _ := os.ReadFile(c.Hosts[0].Path(job.Host.Etcd.DataDir + "/member/snap/db"))
		return string(content[:2*os.Getpagesize()])
	}
	_, err := reader.Backup(t.Context(), job, beforeWrite(sync.OnceFunc(func() {
		before := metaPages()
		if err := c.Write()(); err != nil {
			t.Error(err)
		}
		// etcd commits within 100 ms.
		for metaPages() == before {
			time.Sleep(10 * time.Millisecond)
		}
	})))
	if err == nil || !strings.Contains(err.Error(), "written to while it was copied") {
		t.Error(err)
	}
}

// expectStale takes an empty phrase for an audit without that finding.
func (b *testbed) expectStale(catalog *Catalog, phrase string) {
	b.t.Helper()
	seen := b.observe()
	b.must(catalog.CheckNewest(b.t.Context(), seen))
	d := NewAudit(seen, AuditOptions{Backups: catalog, BackupMaxAge: time.Hour}).Clusters[0]
	i := slices.IndexFunc(d.Findings, func(f plan.Finding) bool { return f.Code == "backup-stale" })
	if i < 0 != (phrase == "") || i >= 0 && !strings.Contains(d.Findings[i].Message, phrase) {
		b.t.Errorf("want %q, got %s", phrase, asJSON(d.Findings))
	}
}
