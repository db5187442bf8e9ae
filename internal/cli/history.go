package cli

import (
	"errors"
	"fmt"
	"io/fs"
	"math"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"muster/agent"
	"muster/internal/report"
)

type historyFlags struct {
	stateDir     string
	clusters     []string
	since, until time.Time
	format       report.Format
}

func (a *app) history() *cobra.Command {
	var f historyFlags
	cmd := &cobra.Command{
		Use:   "history [JOURNAL...]",
		Short: "Show what was done, by whom and when; contact nothing",
		Long: `Show the runs in the journal, by cluster and date. A journal has the runs of one
user on one machine; name several files to merge them. Dates are in UTC.`,
		Example: `  muster history
  muster history --cluster edge-berlin --since 7d
  muster history --state-dir /var/lib/muster-watch --since 2026-12-01 -o json`,
		Args: arguments(0, math.MaxInt),
		RunE: func(_ *cobra.Command, args []string) error { return f.run(a, args) },
	}
	cmd.Flags().StringArrayVar(&f.clusters, "cluster", nil, "only the cluster with this `name` or glob; repeats")
	parsedFlag(cmd, &f.since, "since", "date", "only runs from this date on, such as 2026-12-01 or 7d", momentFrom(0))
	parsedFlag(cmd, &f.until, "until", "date", "only runs up to the end of this date", momentFrom(24*time.Hour-time.Nanosecond))
	stateDirFlag(cmd, &f.stateDir)
	outputFlag(cmd, &f.format, report.ResultFormats)
	return cmd
}

// momentFrom takes a date, which stands for that long after its midnight, a full time, or an age.
func momentFrom(intoDay time.Duration) func(string) (time.Time, error) {
	return func(text string) (time.Time, error) {
		if day, err := time.Parse(time.DateOnly, text); err == nil {
			return day.Add(intoDay), nil
		}
		if moment, err := time.Parse(time.RFC3339, text); err == nil {
			return moment, nil
		}
		if age, err := parseDays(text); err == nil && strings.ContainsAny(text, "dhm") {
			return time.Now().Add(-age), nil
		}
		return time.Time{}, errors.New("write a date such as 2026-12-01, a time such as 2026-12-01T03:00:00Z, or an age such as 7d or 12h")
	}
}

func (f *historyFlags) run(a *app, paths []string) error {
	for _, glob := range f.clusters {
		if _, err := path.Match(glob, ""); err != nil {
			return fmt.Errorf("--cluster %q is no valid glob; close its bracket, or put a backslash before it", glob)
		}
	}
	if !f.until.IsZero() && f.until.Before(f.since) {
		return errors.New("--until lies before --since; swap them")
	}
	paths, err := f.journals(a, paths)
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
		if !slices.ContainsFunc(all.Runs, func(run agent.Run) bool { return isOn(run, glob) }) {
			a.warn(fmt.Sprintf("no cluster in the journal matches %q; without --cluster, all are listed", glob))
		}
	}
	all.Runs = slices.DeleteFunc(all.Runs, f.excludes)
	slices.SortStableFunc(all.Runs, func(a, b agent.Run) int { return a.StartedAt.Compare(b.StartedAt) })
	return report.History(a.Out, all, f.format)
}

// journals takes a missing journal for an empty one, unless its folder was named and is not there either.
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

func isOn(run agent.Run, glob string) bool {
	matched, _ := path.Match(glob, string(run.Cluster))
	return matched || glob == string(run.Cluster)
}

func (f *historyFlags) excludes(run agent.Run) bool {
	matches := func(glob string) bool { return isOn(run, glob) }
	return len(f.clusters) > 0 && !slices.ContainsFunc(f.clusters, matches) ||
		run.FinishedAt.Before(f.since) || !f.until.IsZero() && run.StartedAt.After(f.until)
}
