package agent

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"muster/internal/plan"
)

func runsIn(t *testing.T, journal string) (runs []string, unreadable []int) {
	t.Helper()
	history, err := ReadHistory(strings.NewReader(journal))
	if err != nil {
		t.Fatal(err)
	}
	for _, run := range history.Runs {
		var steps []plan.Outcome
		for _, step := range run.Steps {
			steps = append(steps, step.Outcome)
		}
		runs = append(runs, fmt.Sprint(run.Cluster, " ", run.Plays, " ", run.Outcome, " ", steps))
	}
	return runs, history.Unreadable
}

func TestAJournalWithoutRunIDsIsReadWholeKilledOrTorn(t *testing.T) {
	const berlin = "edge-berlin [] applied [applied applied]"
	runs, unreadable := runsIn(t, frozen(t, "journal.jsonl"))
	if len(runs) != 3 || runs[1] != berlin || len(unreadable) > 0 {
		t.Errorf("got %q, %v", runs, unreadable)
	}

	lines := slices.DeleteFunc(slices.Collect(strings.Lines(frozen(t, "journal.jsonl"))), func(line string) bool {
		return !strings.Contains(line, `"cluster":"edge-berlin"`)
	})
	killed := strings.Join(lines[:3], "") + lines[3][:100]
	runs, unreadable = runsIn(t, killed+strings.Join(lines, ""))
	if diff := cmp.Diff([]string{"edge-berlin [] unfinished [applied unfinished]", berlin}, runs); diff != "" || fmt.Sprint(unreadable) != "[4]" {
		t.Error(diff, unreadable)
	}

	for cause, text := range map[string]string{
		"not a journal": frozen(t, "plan.json"), "upgrade muster": strings.Replace(lines[0], "muster/v1", "muster/v2", 1),
		"save it as UTF-8": strings.Join(strings.Split(lines[0], ""), "\x00"),
	} {
		if _, err := ReadHistory(strings.NewReader(text)); err == nil || !strings.Contains(err.Error(), cause) {
			t.Errorf("got %v, want %q", err, cause)
		}
	}
}

func TestARunThatWasKilledInItsFirstStepIsNotMergedWithItsResume(t *testing.T) {
	inMemory(t, 3, func(t *testing.T, w *simulation) {
		w.makeStale(0)
		p := w.plan(1, plan.Request{Play: plan.RepairCR})
		var journals []string
		for range 2 {
			dir := t.TempDir()
			w.applyAs(t.Context(), "ops", p, ApplyOptions{StateDir: dir})
			text, err := os.ReadFile(filepath.Join(dir, JournalName))
			if err != nil {
				t.Fatal(err)
			}
			journals = append(journals, string(text))
		}
		begun, _, _ := strings.Cut(journals[0], "\n")
		runs, _ := runsIn(t, begun+"\n"+journals[1])
		if len(runs) != 2 || !strings.HasSuffix(runs[0], "[repair-cr] unfinished [unfinished]") ||
			!strings.HasSuffix(runs[1], "[repair-cr] unchanged [unchanged]") {
			t.Errorf("got %q", runs)
		}
	})
}
