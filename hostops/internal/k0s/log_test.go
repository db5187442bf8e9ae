package k0s

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"muster/cluster"
	"muster/hostops/internal/script/scripttest"
)

// journal writes lines of "SECOND KIND TEXT" as journalctl would. KIND is systemd, plain,
// a component that k0s reports on, or a component and > for its own output.
func journal(lines ...string) []byte {
	var text strings.Builder
	for _, line := range lines {
		fields := strings.SplitN(line, " ", 3)
		program, message := "k0s", fields[2]
		switch component, isOutput := strings.CutSuffix(fields[1], ">"); {
		case component == "systemd":
			program = component
		case isOutput:
			message = fmt.Sprintf(`time="x" level=info msg=%q component=%s stream=stderr`, message, component)
		case component != "plain":
			message = fmt.Sprintf(`time="x" level=info msg=%q component=%s`, message, component)
		}
		fmt.Fprintf(&text, "%s.000001 node-1 %s[7]: %s\n", fields[0], program, message)
	}
	return []byte(text.String())
}

func TestTheLogGivesTheLineThatEndedTheLatestRun(t *testing.T) {
	const (
		started = "900 systemd Started k0scontroller.service"
		fatal   = `{"level":"fatal","msg":"discovery failed","error":"no luck"}`
	)
	for name, c := range map[string]struct {
		lines []string
		want  cluster.Exit
	}{
		"a crash loop of etcd": {[]string{
			started, "990 etcd> " + fatal, "990 etcd respawning in 5s", "995 etcd Restarted (1)",
			`995 etcd> {"level":"warn","msg":"beside the point","error":"x"}`, "995 etcd> " + fatal, "995 etcd respawning in 5s",
		}, cluster.Exit{Program: "etcd", Line: "discovery failed: no luck", Repeated: true}},
		"a flag, followed by the usage": {[]string{
			started, "998 etcd> flag provided but not defined: -x", "998 etcd> Usage:", "998 etcd respawning in 5s",
		}, cluster.Exit{Program: "etcd", Line: "flag provided but not defined: -x"}},
		"a panic, with the place that it began": {[]string{
			started, "998 etcd> panic: index out of range", "998 etcd> goroutine 1 [running]:", "998 etcd> runtime.goPanic()",
			"998 etcd> go.etcd.io/bbolt.(*Cursor).search(0x1)", "998 etcd respawning in 5s",
		}, cluster.Exit{Program: "etcd", Line: "panic: index out of range (in go.etcd.io/bbolt)"}},
		"a kill, just after a routine warning": {[]string{
			started, `997 etcd> {"level":"warn","msg":"rejected connection","error":"x509: expired"}`,
			"998 etcd Process terminated unexpectedly: signal: killed", "998 etcd respawning in 5s",
		}, cluster.Exit{Program: "etcd", Line: "Process terminated unexpectedly: signal: killed"}},
		"etcd has run for a while since": {[]string{
			started, "950 etcd> " + fatal, "950 etcd respawning in 5s", "955 etcd Restarted (1)",
		}, cluster.Exit{}},
		"a person has restarted k0s since": {[]string{
			started, "998 etcd> " + fatal, "998 etcd respawning in 5s", "999 systemd Stopping k0s", "999 systemd Started k0s",
		}, cluster.Exit{}},
		"systemd has just restarted it by itself": {[]string{
			started, "989 plain Error: no luck", "999 systemd k0scontroller.service: Scheduled restart job", "999 systemd Started k0s",
		}, cluster.Exit{Program: "k0s", Line: "Error: no luck", Repeated: true}},
		"k0s and the API server have waited for quorum in vain": {[]string{
			started, `995 kube-apiserver> F1226 1 Error creating leases: error creating storage factory`, "995 kube-apiserver respawning in 5s",
			"999 plain Error: Etcd health-check timed out",
		}, cluster.Exit{}},
		"k0s was stopped while it started": {[]string{started, "999 systemd Stopping k0s", "999 plain Error: cut short"}, cluster.Exit{}},
	} {
		now := time.Unix(1000, 0)
		run := latestRun(parseLog(journal(c.lines...), time.UTC), cluster.Service{Init: cluster.Systemd}, now)
		if got := findExit(run, now); got != c.want {
			t.Errorf("%s gives %+v", name, got)
		}
	}
}

func TestOpenRCsLogIsCutAtTheStartOfTheProcessInTheHostsOwnZone(t *testing.T) {
	log := []byte(`time="2030-06-01 13:59:50" level=info msg="panic: no luck" component=etcd stream=stderr
time="2030-06-01 13:59:50" level=info msg="respawning in 5s" component=etcd
`)
	now := time.Date(2030, 6, 1, 14, 0, 0, 0, time.FixedZone("", 7200))
	for age, want := range map[int]string{60: "panic: no luck", 3: ""} {
		run := latestRun(parseLog(log, now.Location()), cluster.Service{Init: cluster.OpenRC, Start: "1@1", AgeSeconds: age}, now)
		if got := findExit(run, now); got.Line != want {
			t.Errorf("a process of %d s gives %+v", age, got)
		}
	}
}

func TestAFlagThatTheFileNoLongerHasIsNoCause(t *testing.T) {
	const (
		unknown = "flag provided but not defined: -typo"
		invalid = `invalid value "many" for flag -snapshot-count: parse error`
	)
	for _, c := range []struct {
		line, flags, edited string
		mended              bool
	}{
		{unknown, "{}", "950", true},
		{unknown, "{}", "800", false},
		{unknown, "{typo: x}", "950", false},
		{invalid, `{snapshot-count: "7"}`, "950", true},
		{invalid, "{snapshot-count: many}", "950", false},
		{"permission denied", "{}", "950", false},
	} {
		found := scripttest.Parse(scripttest.Frames(
			"config-edited", c.edited, "config", "spec: {storage: {etcd: {extraArgs: "+c.flags+"}}}"), "")
		if got := flagWasMended(cluster.Exit{Line: c.line}, []logLine{{at: time.Unix(900, 0)}}, found); got != c.mended {
			t.Errorf("%+v: got %v", c, got)
		}
	}
}

func TestALineKeepsItsFieldsWhateverBytesAProgramHasPrinted(t *testing.T) {
	for _, text := range []string{"\x1b[31mred", "a \x00 \a \v", "cut \xe2\x82", "\U000e0001", `a "b" level=fatal \`, ""} {
		want := logLine{at: time.Unix(900, 0), component: "etcd", output: true, level: "info", text: text}
		if got := parseLog(journal("900 etcd> "+text), time.UTC); len(got) != 1 || got[0] != want {
			t.Errorf("%q gives %+v", text, got)
		}
	}
}
