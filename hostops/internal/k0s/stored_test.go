package k0s

import (
	"encoding/binary"
	"errors"
	"os"
	"testing"

	"muster/cluster"
	"muster/hostops/internal/change"
	"muster/hostops/internal/rebuild"
	"muster/hostops/internal/script"
	"muster/hostops/internal/script/scripttest"
)

// Another release of muster may have left these records on a host, so no sample here may change.

func TestAStoredRecordOfACompactedDatabaseIsRead(t *testing.T) {
	dir := t.TempDir()
	header := append([]byte("SQLite format 3\x00"), make([]byte, 84)...)
	binary.BigEndian.PutUint32(header[68:], 3141592653)
	if err := errors.Join(os.WriteFile(dir+"/state.db", header, 0o600), os.WriteFile(dir+"/record", []byte("3141592653 1048576\n"), 0o600)); err != nil {
		t.Fatal(err)
	}
	found := scripttest.Run(t, script.Job{
		Inputs:       script.Inputs{"data_dir": dir, "configured_database": dir + "/state.db", "compacted_record": dir + "/record", "keeps_no_member": ""},
		Privileged:   kineScript + "words_of() { :; }; flag() { value=; }; k0s_report_kine",
		Unprivileged: scripttest.WithoutSudo,
	})
	h := &cluster.Host{}
	h.K0s.Kine.File = dir + "/state.db"
	if readWithoutMember(h, found); h.K0s.Kine.CompactedSize != 1048576 || compactedRecord != "/var/lib/muster/kine-compacted" {
		t.Errorf("got %+v from %s", h.K0s.Kine, compactedRecord)
	}
}

func TestAStoredMarkOfAStagedDatabaseIsRead(t *testing.T) {
	dir := t.TempDir()
	staging := dir + "/muster-new"
	if err := errors.Join(
		os.Mkdir(staging, 0o700), os.WriteFile(staging+"/state.db", []byte("new"), 0o600),
		os.WriteFile(staging+"/mark", []byte("3141592653 1048576\n"), 0o600),
	); err != nil {
		t.Fatal(err)
	}
	scripttest.Run(t, script.Job{
		Inputs: script.Inputs{
			"staging": staging, "database": dir + "/state.db", "data_dir": dir, "database_mark": "3141592653",
			"compacted_record": dir + "/record", "restored_record": dir + "/restored", "paths": "", "stamp": "now", "limit": "30",
		},
		Commands:     script.Commands{"run_disable": {"true"}, "run_enable": {"true"}},
		Privileged:   change.FilesScript + rebuild.UntouchedScript + replaceScript + "sync() { :; }; ask placed place_database",
		Unprivileged: scripttest.WithoutSudo,
	})
	if got := contentOf(dir+"/state.db") + ": " + contentOf(dir+"/record"); got != "new: 3141592653 1048576" {
		t.Errorf("got %q", got)
	}
}
