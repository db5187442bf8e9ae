package k0s

import (
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"muster/cluster"
	"muster/hostops/internal/script/scripttest"
)

func TestADataSourceKeepsItsFileAndNoLogin(t *testing.T) {
	for text, want := range map[string]string{
		"sqlite:///var/lib/k0s/db/state.db?mode=rwc&_journal=WAL": "/var/lib/k0s/db/state.db",
		"sqlite://file:/srv/a%20b/state.db?mode=rwc":              "/srv/a b/state.db",
		"sqlite://db/state.db":                                    "/data/db/state.db",
		"sqlite://file::memory:?cache=shared":                     "sqlite",
		"mysql://root:PLANTED@tcp(db:3306)/kine":                  "mysql",
		"postgres://kine:PLANTED@db/kine":                         "postgres",
		"root:PLANTED@tcp(db)/kine":                               "an invalid data source",
	} {
		if got := parseDataSource(text, "/data"); got.String() != want {
			t.Errorf("%s gives %+v", text, got)
		}
	}
}

func TestTheDataOnDiskSaysWhichStorageAControllerHas(t *testing.T) {
	const (
		file   = "/var/lib/k0s/db/state.db"
		onKine = "spec: {storage: {type: kine}}"
	)
	runs := []string{"kine-source", "sqlite://" + file}
	for name, c := range map[string]struct {
		flags, config string
		hasEtcd       bool
		facts         []string
		want          string
	}{
		"the quick start":     {"--single", "", false, []string{"usual-databases", file}, "kine " + file},
		"a new site":          {"--single", "", false, nil, "kine " + file},
		"no type":             {"--single", "spec: {storage: {}}", false, []string{"usual-databases", file}, "kine " + file + " next: etcd"},
		"about to be on kine": {"", onKine, true, nil, "etcd next: kine"},
		"flipped to kine":     {"", onKine, true, runs, "kine " + file + " old: /etcd/member"},
		"flipped to etcd":     {"", "", true, []string{"usual-databases", file}, "etcd old: " + file},
		"another file": {
			"", "spec: {storage: {type: kine, kine: {dataSource: 'sqlite:///srv/a.db'}}}", false, runs, "kine " + file + " next: /srv/a.db",
		},
		"on a server": {"", "spec: {storage: {type: kine, kine: {dataSource: 'mysql://a:PLANTED@db'}}}", false, nil, "kine mysql"},
	} {
		found := scripttest.Parse(scripttest.Frames(c.facts...)+scripttest.Frames("service-command", "k0s controller "+c.flags), "")
		onDisk := parseConfig([]byte(c.config))
		h := &cluster.Host{Etcd: cluster.Etcd{DataDir: "/etcd", HasData: c.hasEtcd}}
		h.K0s = cluster.Controller{DataDir: "/var/lib/k0s", Storage: onDisk.storage(c.flags != "")}
		readStorage(h, found, onDisk)
		got := strings.TrimSpace(fmt.Sprint(h.K0s.Storage, " ", h.K0s.Kine.DataSource))
		if next := string(h.K0s.NextStorage) + h.K0s.Kine.Next.String(); next != "" {
			got += " next: " + next
		}
		for _, old := range h.K0s.OldData {
			got += " old: " + old
		}
		if got != c.want {
			t.Errorf("%s gives %s", name, got)
		}
	}
}

// A kineLogger gives one line of kine's, as journal takes it.
type kineLogger func(second int, level, message string) string

func inEachFormatOfKine(t *testing.T, test func(*testing.T, kineLogger)) {
	t.Helper()
	for name, kineLogs := range map[string]kineLogger{
		"0.14": func(second int, level, message string) string {
			return fmt.Sprintf(`%d kine> time="2030-06-01T12:00:00Z" level=%s msg=%q`, second, level, message)
		},
		"0.16": func(second int, level, message string) string {
			return fmt.Sprintf("%d kine> \x1b[31m%.4s\x1b[0m[2030-06-01T12:00:00.5Z] %-44s ", second, strings.ToUpper(level), message)
		},
		"json": func(second int, level, message string) string {
			return fmt.Sprintf(`%d kine> {"message":%q,"severity":%q,"time":"2030-06-01T12:00:00.5Z"}`, second, message, level)
		},
	} {
		t.Run(name, func(t *testing.T) { test(t, kineLogs) })
	}
}

func TestCompactionsCountAsFailingOnlyUntilOneWorksOrK0sRestarts(t *testing.T) {
	inEachFormatOfKine(t, countsFailedCompactions)
}

func countsFailedCompactions(t *testing.T, kineLogs kineLogger) {
	const locked = "Compact failed: database is locked"
	failed := func(second int) string { return kineLogs(second, "error", locked) }
	worked := func(second int) string { return kineLogs(second, "info", "COMPACT compacted from 1 to 9") }
	for want, lines := range map[int][]string{
		0: {failed(600), failed(700), worked(800)},
		1: {failed(100), failed(200), failed(800)},
		2: {worked(600), failed(600), worked(800), failed(800)},
	} {
		h := &cluster.Host{Service: cluster.Service{AgeSeconds: 500}, Vitals: cluster.Vitals{Time: time.Unix(1000, 0)}}
		readCompactions(h, scripttest.Parse(scripttest.Frames("compactions", string(journal(lines...))), ""))
		if got := h.K0s.Kine; got.CompactionFailures != want || (got.CompactionError == locked) != (want > 0) {
			t.Errorf("want %d: %+v", want, got)
		}
	}
}

func TestKineIsBlamedWhenItExitsOrKeepsFailingAndNotForOneError(t *testing.T) {
	inEachFormatOfKine(t, blamesKine)
}

func blamesKine(t *testing.T, kineLogs kineLogger) {
	const unreachable = "Failed to ping database connection: refused"
	for _, c := range []struct {
		lines []string
		want  cluster.Exit
	}{
		{
			[]string{kineLogs(998, "fatal", "file is not a database"), "998 kine respawning in 5s"},
			cluster.Exit{Program: "kine", Line: "file is not a database"},
		},
		{
			slices.Repeat([]string{kineLogs(998, "error", unreachable)}, 5),
			cluster.Exit{Program: "kine", Line: unreachable, Repeated: true, Runs: true},
		},
		{slices.Repeat([]string{kineLogs(998, "error", unreachable)}, 2), cluster.Exit{}},
		{slices.Repeat([]string{kineLogs(100, "error", unreachable)}, 5), cluster.Exit{}},
	} {
		if got := findExit(parseLog(journal(c.lines...), time.UTC), time.Unix(1000, 0)); got != c.want {
			t.Errorf("%s gives %+v", c.lines[0], got)
		}
	}
}
