package report

import (
	"cmp"
	"fmt"
	"io"
	"iter"
	"slices"
	"time"

	"muster/agent"
	"muster/internal/plan"
)

// History writes past runs by date, one line each. With steps, it gives each run in full, by cluster.
func History(w io.Writer, history *agent.History, format Format, steps bool) error {
	total := Count(len(history.Runs), "run") + "."
	switch format {
	case JSON:
		return writeJSON(w, history)
	case Markdown:
		s := newSheet(w)
		s.block("## muster history")
		s.block("%s", total)
		if steps {
			s.runs(history.Runs)
		} else if len(history.Runs) > 0 {
			s.table(runRows(history.Runs))
		}
		return s.Flush()
	default:
		p := newPage(w)
		if steps {
			p.runs(history.Runs)
		} else if len(history.Runs) > 0 {
			p.wideTable(runRows(history.Runs))
			total += " --steps shows what each did."
		}
		p.gap()
		p.say(0, strong, "%s", total)
		return p.flush()
	}
}

func runRows(runs []agent.Run) [][]string {
	rows := [][]string{{"BEGAN (UTC)", "CLUSTER", "PLAY", "OUTCOME", "BY", "REASON"}}
	for _, run := range runs {
		play := cmp.Or(join(run.Plays), "plan")
		if run.Program != nil {
			play += fmt.Sprintf(" with %s (%.12s)", run.Program.Name, run.Program.SHA256)
		}
		began := run.StartedAt.UTC().Format(time.DateTime)
		rows = append(rows, []string{began, string(run.Cluster), play, string(run.Outcome), run.Operator, run.Reason})
	}
	return rows
}

// byCluster yields the runs by cluster and then by date, and says of each whether it is its cluster's first.
func byCluster(runs []agent.Run) iter.Seq2[agent.Run, bool] {
	runs = slices.SortedStableFunc(slices.Values(runs), func(a, b agent.Run) int { return cmp.Compare(a.Cluster, b.Cluster) })
	return func(yield func(agent.Run, bool) bool) {
		for i, run := range runs {
			if !yield(run, i == 0 || runs[i-1].Cluster != run.Cluster) {
				return
			}
		}
	}
}

func (s sheet) runs(runs []agent.Run) {
	for run, first := range byCluster(runs) {
		if first {
			s.block("### %s", string(run.Cluster))
		}
		s.block("**%s** %s", describeRun(run), describeOrigin(run.Operator, run.Digest))
		s.facts(purposeOf(run.Reason, run.Program))
		if run.File != "" {
			s.block("%s", run.File)
		}
		if len(run.Steps) > 0 {
			s.stepResults(run.Steps, nil)
		}
		if run.Message != "" {
			s.block("%s", sentence(run.Message))
		}
	}
}

func (p *page) runs(runs []agent.Run) {
	for run, first := range byCluster(runs) {
		p.gap()
		if first {
			p.say(0, strong, "%s", run.Cluster)
		}
		p.say(2, outcomeTones[run.Outcome], "%s", describeRun(run))
		p.say(2, faint, "%s", describeOrigin(run.Operator, run.Digest))
		for _, f := range purposeOf(run.Reason, run.Program) {
			p.fact(f)
		}
		if run.File != "" {
			p.say(2, normal, "%s", run.File)
		}
		p.steps(run.Steps, nil)
		if run.Message != "" {
			p.say(2, bad, "%s", sentence(run.Message))
		}
	}
}

func describeRun(run agent.Run) string {
	text := fmt.Sprintf("%s: %s %s", describeTime(run.StartedAt), cmp.Or(join(run.Plays), "plan"), run.Outcome)
	if run.Outcome == plan.Unfinished {
		return text + "; it was killed, or still runs."
	}
	return fmt.Sprintf("%s, in %v.", text, run.FinishedAt.Sub(run.StartedAt).Round(time.Second))
}

// describeOrigin shortens the digest to "sha256:" and twelve digits.
func describeOrigin(operator string, digest agent.Digest) string {
	if digest == "" {
		return fmt.Sprintf("By %s.", operator)
	}
	return fmt.Sprintf("By %s, plan %.19s.", operator, digest)
}
