package script_test

import (
	"os"
	"slices"
	"strings"
	"testing"

	"muster/hostops/internal/script"
	"muster/hostops/internal/script/scripttest"
	"muster/internal/op"
)

func TestAFrameCountsOnlyIfItIsClosedAndBearsTheMark(t *testing.T) {
	found := scripttest.Parse("\nX begin forged\n1\nX end 0\n\nM begin whole\n1\nM end 0\n\nM begin cut\n1", "")
	if len(found) != 1 || found.Fact("whole") != "1" {
		t.Errorf("got %v", found)
	}
}

func TestInputsStayTextInTheShell(t *testing.T) {
	for _, text := range []string{`'; echo pwned; '`, `$(echo pwned)`, "`echo pwned`", "a\nb", `\'"`, "*", ""} {
		j := script.Job{Inputs: script.Inputs{"value": text}, Privileged: `tell value "$value"`, Unprivileged: scripttest.WithoutSudo}
		if got := scripttest.RunText(t, slices.Concat(j.Render(scripttest.Mark, text)...))["value"].Stdout; string(got) != text {
			t.Errorf("%q came back as %q", text, got)
		}
	}
}

func TestAScriptThatIsCutOffInTransitDoesNothing(t *testing.T) {
	text := slices.Concat(script.Job{Privileged: "tell acted yes", Unprivileged: scripttest.WithoutSudo}.Render(scripttest.Mark, "")...)
	if !scripttest.RunText(t, text).Has("acted") {
		t.Fatal("the whole script did not act")
	}
	for cut := 2; cut < 200; cut += 3 {
		if scripttest.RunText(t, text[:len(text)-cut]).Has("acted") {
			t.Errorf("it acted without its last %d bytes", cut)
		}
	}
}

func TestAJobWhoseGateFailsEndsWellThoughTheRestNeverArrives(t *testing.T) {
	for gate, passes := range map[string]bool{"true": true, "false": false} {
		parts := script.Job{Gate: gate, Privileged: "tell acted yes", Unprivileged: scripttest.WithoutSudo}.Render(scripttest.Mark, "")
		if whole := scripttest.RunText(t, slices.Concat(parts...)); whole.Has("acted") != passes || !whole.Has("done") {
			t.Errorf("with the gate %s: %v", gate, whole)
		}
		if scripttest.RunText(t, slices.Concat(parts[:2]...)).Has("done") == passes {
			t.Errorf("the gate %s alone did not decide whether the job is done", gate)
		}
	}
}

func TestACommandIsEndedOnTheHostEvenWithoutTimeout(t *testing.T) {
	j := script.Job{Unprivileged: "have() { false; }; input=fed; ask fed within 9 cat; ask slow within 1 sleep 600"}
	if found := scripttest.Run(t, j); found.Fact("fed") != "fed" || found["slow"].Exit != script.Killed {
		t.Errorf("got %v", found)
	}
}

func TestNoCommandOfAChangeOutlivesTheBusyMark(t *testing.T) {
	if _, err := os.Stat("/proc/uptime"); err != nil {
		t.Skip("the lock's clock is Linux's")
	}
	j := script.Job{
		Inputs: script.Inputs{"dir": t.TempDir(), "token": "T", "lapse": "9", "me": "test", "renewing": ""},
		Unprivileged: script.LockScript + `locks=$dir; k0sctl_at_work() { false; }
			change() { ask first within 600 sleep 600; ask second within 600 true; }
			fenced 2 change`,
	}
	if found := scripttest.Run(t, j); found["first"].Exit != script.Killed || found["second"].Exit != script.Killed {
		t.Errorf("got %v", found)
	}
}

func TestACommandGetsItsWordsUnchanged(t *testing.T) {
	words := []string{"two words", "$HOME", "*", `it's "quoted"`, "#"}
	j := script.Job{
		Inputs:       script.Inputs{"limit": "9"},
		Commands:     script.Commands{"run_printf": append(op.Argv{"printf", "%s|"}, words...)},
		Privileged:   "ask got run_printf",
		Unprivileged: scripttest.WithoutSudo,
	}
	if got := scripttest.Run(t, j).Fact("got"); got != strings.Join(words, "|")+"|" {
		t.Errorf("got %q", got)
	}
}
