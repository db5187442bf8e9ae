package agent

import (
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"

	"muster/internal/lab"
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
	before, _ := ReadBackups(folder)
	backup := b.tryBackup(BackupOptions{To: folder, Keep: 1})
	after, _ := ReadBackups(folder)
	if _, err := os.Stat(backup.Unproven); err != nil || !strings.Contains(backup.Error, phrase) || asJSON(before) != asJSON(after) {
		b.t.Errorf("want %q and the same records, got %s", phrase, asJSON(backup))
	}
}

func TestABackupComesFromAMemberThatAMajorityAgreesWith(t *testing.T) {
	b, c := newCluster(t, lab.Named("node-1", "node-2", "node-3")...)
	folder := t.TempDir()
	b.must(c.Hosts[2].Lead(), c.Hosts[0].Diverge())
	backup := b.backUp(BackupOptions{To: folder})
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
	if backup := b.backUp(BackupOptions{To: folder}); string(backup.Record.Host) != c.Hosts[1].ID() || len(backup.Faults) != 1 {
		t.Errorf("got %s", asJSON(backup))
	}
	b.must(c.Hosts[1].WriteFile(key, "no key"))
	b.expectUnproven(folder, "it lacks pki/sa.key")
}

func TestAControllerThatHasFoundedAnotherClusterGetsNoRecord(t *testing.T) {
	b, c := newCluster(t, lab.Named("node-1")...)
	folder := t.TempDir()
	b.backUp(BackupOptions{To: folder})
	c.Hosts[0].Wipe()
	c.Hosts[0].Start()
	b.must(c.AwaitReady(c.Hosts[0]))
	b.expectUnproven(folder, "wiped controller")
	// It was replaced on purpose, and the old backups were moved away.
	b.backUp(BackupOptions{To: t.TempDir()})
}

func TestBackupsThatEndInOneSecondEachKeepTheirFile(t *testing.T) {
	folder := t.TempDir()
	var runs sync.WaitGroup
	for _, content := range []string{"a", "b", "c"} {
		runs.Go(func() {
			file, err := writePart(folder, writing(content))
			if err == nil {
				_, err = (&BackupRecord{Header: header(KindBackupRecord), Cluster: "edge"}).commit(file)
			}
			if err != nil {
				t.Error(err)
			}
		})
	}
	runs.Wait()
	records, _ := ReadBackups(folder)
	for _, r := range records {
		if sum, err := hashFile(t.Context(), filepath.Join(folder, r.File)); err != nil || sum != r.SHA256 {
			t.Errorf("%s does not match its record: %v", r.File, err)
		}
	}
	if len(records) != 3 {
		t.Errorf("the folder has %s", asJSON(records))
	}
}
