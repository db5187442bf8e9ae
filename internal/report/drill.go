package report

import (
	"cmp"
	"fmt"
	"io"
	"iter"
	"maps"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/prometheus/client_golang/prometheus"

	"muster/agent"
	"muster/cluster"
)

// DrillFormats are those of `muster backups verify`.
var DrillFormats = []Format{Table, JSON, Markdown, CSV, JUnit, Prometheus}

// Drill writes what a restore drill has found.
func Drill(w io.Writer, drill *agent.Drill, format Format) error {
	switch format {
	case JSON:
		return writeJSON(w, drill)
	case Markdown:
		return drillMarkdown(w, drill)
	case CSV:
		return drillCSV(w, drill)
	case JUnit:
		return drillJUnit(w, drill)
	case Prometheus:
		return writeMetrics(w, func(out chan<- prometheus.Metric) { collectDrill(out, drill) })
	default:
		return drillTable(w, drill)
	}
}

func drillTable(w io.Writer, drill *agent.Drill) error {
	tones := map[agent.DrillOutcome]tone{agent.DrillPassed: good, agent.DrillFailed: bad, agent.DrillUnchecked: doubtful}
	p := newPage(w)
	for name, b := range eachBackup(drill) {
		p.gap()
		p.say(0, tones[b.Outcome], "%s: %s", name, b.Outcome)
		p.say(2, faint, "%s, %s old", b.File, age(b.Time, drill.CreatedAt))
		for _, line := range drillLines(b) {
			p.item(2, line)
		}
	}
	p.gap()
	p.say(0, strong, "%s", drillTally(drill))
	return p.flush()
}

func eachBackup(drill *agent.Drill) iter.Seq2[cluster.Name, agent.BackupDrill] {
	return func(yield func(cluster.Name, agent.BackupDrill) bool) {
		for _, c := range drill.Clusters {
			for _, b := range c.Backups {
				if !yield(c.Name, b) {
					return
				}
			}
		}
	}
}

func drillTally(drill *agent.Drill) string {
	counts := map[agent.DrillOutcome]int{}
	total := 0
	for _, b := range eachBackup(drill) {
		counts[b.Outcome]++
		total++
	}
	text := fmt.Sprintf("%d of %s passed the drill.", counts[agent.DrillPassed], Count(total, "backup"))
	if n := counts[agent.DrillFailed]; n > 0 {
		text += fmt.Sprintf(" %d failed.", n)
	}
	if n := counts[agent.DrillUnchecked]; n > 0 {
		text += fmt.Sprintf(" %d could not be checked.", n)
	}
	return text
}

func drillLines(b agent.BackupDrill) (lines []string) {
	for _, shown := range b.Checks {
		if shown.Skipped {
			lines = append(lines, fmt.Sprintf("%s: skipped, since %s", shown.Check, shown.Detail))
		} else {
			lines = append(lines, fmt.Sprintf("%s: %s", shown.Check, shown.Detail))
		}
	}
	if len(b.Objects) > 0 {
		lines = append(lines, "objects: "+describeObjects(b))
	}
	for _, need := range b.Needs {
		lines = append(lines, fmt.Sprintf("A restore will also need %s.", need))
	}
	if b.Problem != "" {
		lines = append(lines, strings.ToUpper(string(b.Outcome))+": "+b.Problem)
	}
	return lines
}

// describeObjects counts the objects by kind, the most numerous first.
func describeObjects(b agent.BackupDrill) string {
	kinds := slices.SortedFunc(maps.Keys(b.Objects), func(x, y string) int {
		return cmp.Or(cmp.Compare(b.Objects[y], b.Objects[x]), cmp.Compare(x, y))
	})
	for i, kind := range kinds {
		kinds[i] = fmt.Sprintf("%d %s", b.Objects[kind], kind)
	}
	return strings.Join(kinds, ", ")
}

func drillMarkdown(w io.Writer, drill *agent.Drill) error {
	s := newSheet(w)
	s.block("## muster backups verify")
	s.block("%s", drillTally(drill))
	for name, b := range eachBackup(drill) {
		s.block("### %s: %s", string(name), string(b.Outcome))
		s.list(b.File, drillLines(b))
	}
	return s.Flush()
}

func drillCSV(w io.Writer, drill *agent.Drill) error {
	var rows [][]string
	for name, b := range eachBackup(drill) {
		rows = append(rows, []string{
			string(name), b.Time.UTC().Format(time.RFC3339), b.File, string(b.Outcome), b.Problem,
			strconv.Itoa(b.Objects.Total()), describeObjects(b), strings.Join(b.Needs, "; "),
		})
	}
	return writeCSV(w, []string{"cluster", "time", "file", "outcome", "problem", "keys", "objects", "needs"}, rows)
}

// drillJUnit writes a test suite for each cluster, and a test for each backup.
func drillJUnit(w io.Writer, drill *agent.Drill) error {
	all := junitSuites{Name: "muster"}
	for _, c := range drill.Clusters {
		suite := junitSuite{Name: cluster.Printable(string(c.Name)), Tests: len(c.Backups)}
		for _, b := range c.Backups {
			test := junitCase{Class: suite.Name, Name: cluster.Printable(filepath.Base(b.File))}
			test.Output = cluster.Printable(strings.Join(drillLines(b), "; "))
			problem := &junitMessage{Message: cluster.Printable(b.Problem)}
			switch b.Outcome {
			case agent.DrillFailed:
				suite.Failures++
				test.Failure = problem
			case agent.DrillUnchecked:
				suite.Errors++
				test.Error = problem
			default:
			}
			suite.Cases = append(suite.Cases, test)
		}
		all.Suites = append(all.Suites, suite)
	}
	return all.write(w)
}

func collectDrill(out chan<- prometheus.Metric, drill *agent.Drill) {
	gauge(out, drillTime, float64(drill.CreatedAt.Unix()))
	for _, c := range drill.Clusters {
		hasNotPassed := func(b agent.BackupDrill) bool { return b.Outcome != agent.DrillPassed }
		gauge(out, drillPassed, oneIf(!slices.ContainsFunc(c.Backups, hasNotPassed)), cluster.Printable(string(c.Name)))
	}
}

// DrillNews has the backups that did not pass, for a chat. There are no lines if all did.
func DrillNews(drill *agent.Drill) []string {
	var lines []string
	for name, b := range eachBackup(drill) {
		if b.Outcome != agent.DrillPassed {
			lines = append(lines, fmt.Sprintf("%s, backup of %s: %s; %s", name, describeTime(b.Time), b.Outcome, b.Problem))
		}
	}
	return withHeadline(drillTally(drill), lines)
}
