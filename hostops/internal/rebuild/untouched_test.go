package rebuild

import (
	"errors"
	"os"
	"testing"
	"time"

	"muster/hostops/internal/script"
	"muster/hostops/internal/script/scripttest"
)

// A restore and an upgrade leave such a record on a host, so every later release must read it.
func TestAStoredRecordOfUntouchedDataIsRead(t *testing.T) {
	t.Setenv("TZ", "UTC")
	dir := t.TempDir()
	db, record := dir+"/db", dir+"/restored"
	written := time.Date(2027, 1, 2, 12, 0, 0, 0, time.UTC)
	if err := errors.Join(
		os.WriteFile(record+".paths", []byte(db+"\n"), 0o600),
		os.WriteFile(record, []byte("4 2027-01-02 12:00:00.000000000 +0000 "+db+"\n"), 0o600),
		os.WriteFile(db, []byte("data"), 0o600), os.Chtimes(db, written, written),
	); err != nil {
		t.Fatal(err)
	}
	found := scripttest.Run(t, script.Job{
		Inputs:       script.Inputs{"record": record, "db": db},
		Privileged:   UntouchedScript + `report_untouched before "$record"; touch "$db"; report_untouched after "$record"`,
		Unprivileged: scripttest.WithoutSudo,
	})
	if !found.Has("before") || found.Has("after") {
		t.Errorf("got %v", found)
	}
}
