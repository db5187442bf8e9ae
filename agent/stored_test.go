package agent

import (
	"encoding/json"
	"strings"
	"testing"

	"muster/cluster"
	"muster/internal/lab"
)

// frozenKey opens the encrypted backup among the frozen samples.
const frozenKey = "testdata/v1/backup-key.txt"

// The samples from real runs lack every field that their clusters had no use for. These have a made-up value in each field.
// So this fails if a field is removed or renamed, or changes its type.
func TestEveryFieldOfAStoredFileIsStillRead(t *testing.T) {
	p, errPlan := ReadPlan(strings.NewReader(frozen(t, "plan-every-field.json")))
	observations, errObservations := ReadObservations(strings.NewReader(frozen(t, "observations-every-field.json")))
	audit, errAudit := ReadAudit(strings.NewReader(frozen(t, "audit-every-field.json")), AuditOptions{})
	entry, _, _ := lastEntryOf([]byte(frozen(t, "journal-every-field.jsonl")))
	var record BackupRecord
	errRecord := json.Unmarshal([]byte(frozen(t, "record-every-field.json")), &record)
	(&testbed{t: t}).must(errPlan, errObservations, errAudit, errRecord)
	for name, written := range map[string]string{
		"plan-every-field.json": asJSON(p), "observations-every-field.json": asJSON(observations),
		"audit-every-field.json": asJSON(audit), "journal-every-field.jsonl": asJSON(entry),
		"record-every-field.json": asJSON(record),
	} {
		if diff := lost(t, frozen(t, name), written); diff != "" {
			t.Errorf("%s: %s", name, diff)
		}
	}
}

func TestStoredBackupsOfEachDistributionAndAnEncryptedOneOpenWhole(t *testing.T) {
	for folder, distribution := range map[string]cluster.Distribution{
		"backups-encrypted": "", "backups-of-kubeadm": cluster.Kubeadm, "backups-of-openshift": cluster.OpenShift, "backups-of-plain-etcd": "",
	} {
		records := provenIn(t, "testdata/v1/"+folder)
		if len(records) != 1 {
			t.Fatal(folder, records)
		}
		record := records[0]
		name := folder + "/" + record.File
		if diff := lost(t, frozen(t, name+recordExtension), asJSON(record)); diff != "" {
			t.Errorf("%s: %s", name, diff)
		}
		file := inspect(t, "testdata/v1/"+name, frozenKey)
		if file.Fault != "" || file.SHA256 != record.SHA256 || file.Revision != record.Revision || file.Distribution != distribution {
			t.Errorf("%s: %s", name, asJSON(file))
		}
		// A restore installs empty hosts from these two, and so needs their controller.
		if (record.Encrypted || distribution == cluster.Kubeadm) && (file.CA != record.CA || file.Controller.Hostname != "node-1") {
			t.Errorf("%s: %s", name, asJSON(file))
		}
		if locked := inspect(t, "testdata/v1/"+name, "").Fault == cluster.SnapshotLocked; locked != record.Encrypted {
			t.Errorf("%s is locked without its key: %v", name, locked)
		}
	}
}

func TestAStoredArchiveWithoutADatabaseOpensWhole(t *testing.T) {
	file := inspect(t, "testdata/v1/backup-no-data.tar.gz", "")
	if file.Fault != "" || file.Backend != "postgres" || file.CA == "" || file.LacksConfig {
		t.Error(asJSON(file))
	}
}

// A run that is cut off leaves this line on a host, and another release may be the one to finish it.
func TestAStoredRecordOfAnUnfinishedRunIsRead(t *testing.T) {
	b, c := newCluster(t, lab.Named("node-1")...)
	c.Hosts[0].Stop()
	b.must(c.Hosts[0].WriteFile("/var/lib/muster/unfinished", "recovery 1798891200\n"))
	if got := b.observe().Clusters[0].Hosts[0].Unfinished; got == nil || got.Work != cluster.Recovery || got.Since.Unix() != 1798891200 {
		t.Errorf("got %+v", got)
	}
}
