package k0s

import (
	"testing"

	"github.com/google/go-cmp/cmp"

	"muster/cluster"
	"muster/hostops/internal/script/scripttest"
)

func TestOnlyK0ssOwnErrorMakesAConfigurationInvalid(t *testing.T) {
	for _, c := range []struct {
		exit, stderr string
		want         cluster.ConfigCheck
	}{
		{"0", "a warning", cluster.ConfigCheck{}},
		{"1", "a warning\nError: one\nbad mysql://root:pass@db",
			cluster.ConfigCheck{Invalid: true, Problem: "one; bad mysql://[redacted]@db"}},
		{"137", "", cluster.ConfigCheck{Problem: "it did not finish in time"}},
	} {
		name := "validation!" + c.exit
		found := scripttest.Parse(scripttest.Frames(name, ""), scripttest.Frames(name, c.stderr))
		if diff := cmp.Diff(c.want, readValidation(found)); diff != "" {
			t.Error(diff)
		}
	}
}

func TestOnlyAPlanThatIsUnderWayCounts(t *testing.T) {
	for answer, want := range map[string]string{
		`{"items":[{"status":{"state":"SchedulableWait"}}]}`: "SchedulableWait",
		`{"items":[{"status":{"state":"Completed"}}]}`:       "",
		`404 page not found`:                                 "",
	} {
		if got, _ := autopilotState([]byte(answer)); got != want {
			t.Errorf("%s gives %q", answer, got)
		}
	}
}

func TestTheTokenFileIsAddedOnlyToTheCommandLineThatWins(t *testing.T) {
	unit := unitFile{"unit", "[Service]\nExecStart=/k0s controller\n"}
	for text, want := range map[string]string{
		"ExecStart=\nExecStart=/k0s controller\nUser=root": "ExecStart=\nExecStart=/k0s controller --token-file=/t\nUser=root\n",
		`command_args="'controller' "`:                     `command_args="'controller'  '--token-file=/t'"` + "\n",
		"ExecStart=/k0s --token-file=/other\n":             "ExecStart=/k0s --token-file=/other\n",
		"Environment=A=b\n":                                "[Service]\nExecStart=/k0s controller --token-file=/t\n",
	} {
		chosen, err := unitWithCommandLine([]unitFile{unit, {"drop-in", text}})
		if got := withTokenFile(chosen.text, "/t"); err != nil || got != want {
			t.Errorf("%q gives %q, %v", text, got, err)
		}
	}
	for _, files := range [][]unitFile{nil, {unit, {"drop-in", "ExecStart=/k0s \\\n  controller\n"}}} {
		if _, err := unitWithCommandLine(files); err == nil {
			t.Errorf("%q would be edited", files)
		}
	}
}

func TestAVersionIsRememberedOnlyOfABinaryThatGaveOne(t *testing.T) {
	const binary, wrapper = "250000000 64768 131 2026-01-01 10:00:00.1", "80 64768 131 2026-01-01 10:00:00.1"
	var m memory
	for _, c := range []struct{ stamp, answer, want string }{
		{binary, "disk-version", binary},
		{binary, "disk-version!126", ""},
		{wrapper, "disk-version", ""},
	} {
		m.learnVersion(scripttest.Parse(scripttest.Frames("binary-stamp", c.stamp, c.answer, "v1.34.3+k0s.0"), ""))
		if m.stamp != c.want {
			t.Errorf("%+v: remembered %q", c, m.stamp)
		}
	}
}
