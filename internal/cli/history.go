package cli

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"math"
	"os"
	"path/filepath"
	"slices"
	"time"

	"github.com/spf13/cobra"

	"muster/agent"
	"muster/cluster"
	"muster/internal/plan"
	"muster/internal/report"
	"muster/inventory"
)

type historyFlags struct {
	stateDir     string
	clusters     []string
	since, until time.Time
	format       report.Format
	steps        bool
	noBackups    bool
}

func (a *app) history() *cobra.Command {
	var f historyFlags
	cmd := &cobra.Command{
		Use:   "history [JOURNAL...]",
		Short: "Show what was done, by whom and when; contact nothing",
		Long: `Show the runs in the journal, one line each. A journal has the runs of one
user on one machine; name several files to merge them. Dates are in UTC.`,
		Example: `  muster history
  muster history --cluster edge-berlin --since 7d --steps
  muster history --state-dir /var/lib/muster-watch --since 2026-12-01 -o json`,
		Args: arguments(0, math.MaxInt),
		RunE: func(_ *cobra.Command, args []string) error { return f.run(a, args) },
	}
	clusterFlag(cmd, &f.clusters)
	parsedFlag(cmd, &f.since, "since", "date", "only runs from this date on, such as 2026-12-01 or 7d", momentFrom(0))
	parsedFlag(cmd, &f.until, "until", "date", "only runs up to the end of this date", momentFrom(24*time.Hour-time.Nanosecond))
	cmd.Flags().BoolVar(&f.steps, "steps", false, "show each run in full, with its steps")
	cmd.Flags().BoolVar(&f.noBackups, "no-backups", false, "leave out the runs of 'muster backup'")
	stateDirFlag(cmd, &f.stateDir)
	outputFlag(cmd, &f.format, report.ResultFormats)
	return cmd
}

// momentFrom returns a parser for which a date means its midnight plus intoDay.
func momentFrom(intoDay time.Duration) func(string) (time.Time, error) {
	return func(text string) (time.Time, error) {
		if day, err := time.Parse(time.DateOnly, text); err == nil {
			return day.Add(intoDay), nil
		}
		return plan.ParseMoment(text, time.Now())
	}
}

func (f *historyFlags) run(a *app, paths []string) error {
	selected, err := inventory.Selection{Clusters: f.clusters}.Compile()
	if err != nil {
		return err
	}
	if !f.until.IsZero() && f.until.Before(f.since) {
		return errors.New("--until is earlier than --since; swap them")
	}
	paths, err = f.journals(a, paths)
	if err != nil {
		return err
	}
	all := &agent.History{Header: agent.Header{APIVersion: agent.APIVersion, Kind: agent.KindHistory}, Runs: []agent.Run{}}
	for _, file := range paths {
		history, err := readFile(a, file, agent.ReadHistory)
		if err != nil {
			return err
		}
		for _, line := range history.Unreadable {
			a.warn(fmt.Sprintf("%s:%d: this entry is cut short or damaged, and is left out", file, line))
		}
		all.Runs = append(all.Runs, history.Runs...)
	}
	for _, glob := range f.clusters {
		matches, _ := inventory.Selection{Clusters: []string{glob}}.Compile()
		if !slices.ContainsFunc(all.Runs, func(run agent.Run) bool { return matches(string(run.Cluster), nil) }) {
			a.warn(fmt.Sprintf("no cluster in the journal matches %q; without --cluster, all are listed", glob))
		}
	}
	all.Runs = slices.DeleteFunc(all.Runs, func(run agent.Run) bool {
		return !selected(string(run.Cluster), nil) || f.outsidePeriod(run) || f.noBackups && run.IsBackup()
	})
	slices.SortStableFunc(all.Runs, func(a, b agent.Run) int { return a.StartedAt.Compare(b.StartedAt) })
	err = report.History(a.Out, all, f.format, f.steps)
	if f.format == report.Table && f.until.IsZero() {
		f.suggestResumes(a, all.Runs)
	}
	return err
}

// suggestResumes gives the command for each cluster whose last run has changed it and not finished.
func (f *historyFlags) suggestResumes(a *app, runs []agent.Run) {
	last := map[cluster.Name]agent.Run{}
	for _, run := range runs {
		if !run.IsBackup() && run.Outcome != plan.Refused && run.Outcome != plan.Unreachable && run.Outcome != plan.NotAttempted {
			last[run.Cluster] = run
		}
	}
	dir, _ := stateFolder(f.stateDir)
	for _, name := range slices.Sorted(maps.Keys(last)) {
		run := last[name]
		if run.Outcome != plan.Unfinished && run.Outcome != plan.Stopped {
			continue
		}
		file := keptPlan(dir, run.Digest)
		if _, err := os.Stat(file); err != nil {
			file = cmp.Or(run.PlanFile, "PLAN")
		}
		var program []string
		if run.Program != nil {
			program = []string{"--while-down", "./" + run.Program.Name}
		}
		if len(run.Inventories) == 0 {
			run.Inventories = []string{"INVENTORY"}
		}
		flags := append(repeatedFlag("-i", run.Inventories), givenFlag("--state-dir", f.stateDir)...)
		lead := fmt.Sprintf("To finish the last run on %s, add any SSH flags that it had to: ", name)
		if run.Next != "" {
			a.suggestUndo(name, run.Next, flags)
			lead = resumeAfterUndo
		}
		a.suggest(lead, "apply", slices.Concat([]string{file, "--digest", string(run.Digest), "--cluster", string(name)}, program, flags))
	}
}

// journals returns the files to read: those that were named, or else the one in the state folder.
// A missing journal is only a warning, but a missing --state-dir is an error.
func (f *historyFlags) journals(a *app, named []string) ([]string, error) {
	if len(named) > 0 {
		return named, nil
	}
	dir, err := stateFolder(f.stateDir)
	if err != nil {
		return nil, err
	}
	if _, err := os.Stat(dir); err != nil && f.stateDir != "" {
		return nil, fmt.Errorf("--state-dir: %w; check the path", err)
	}
	journal := filepath.Join(dir, agent.JournalName)
	if _, err := os.Stat(journal); errors.Is(err, fs.ErrNotExist) {
		a.warn("there is no " + journal + " yet; runs with another --state-dir, or by another user, have their own")
		return nil, nil
	}
	return []string{journal}, nil
}

func (f *historyFlags) outsidePeriod(run agent.Run) bool {
	return run.FinishedAt.Before(f.since) || !f.until.IsZero() && run.StartedAt.After(f.until)
}
