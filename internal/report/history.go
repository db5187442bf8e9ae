package report

import (
	"cmp"
	"fmt"
	"io"
	"slices"
	"time"

	"muster/agent"
	"muster/internal/plan"
)

// History writes past runs: for people by cluster and then by date, and in JSON by date.
func History(w io.Writer, history *agent.History, format Format) error {
	if format == JSON {
		return writeJSON(w, history)
	}
	runs := slices.SortedStableFunc(slices.Values(history.Runs), func(a, b agent.Run) int { return cmp.Compare(a.Cluster, b.Cluster) })
	beginsCluster := func(i int) bool { return i == 0 || runs[i-1].Cluster != runs[i].Cluster }
	total := Count(len(runs), "run") + "."
	if format == Markdown {
		s := newSheet(w)
		s.block("## muster history")
		s.block("%s", total)
		for i, run := range runs {
			if beginsCluster(i) {
				s.block("### %s", string(run.Cluster))
			}
			s.block("**%s** %s", describeRun(run), describeOrigin(run.Operator, run.Digest))
			if len(run.Steps) > 0 {
				s.stepResults(run.Steps)
			}
			if run.Message != "" {
				s.block("%s", sentence(run.Message))
			}
		}
		return s.Flush()
	}
	p := newPage(w)
	for i, run := range runs {
		p.gap()
		if beginsCluster(i) {
			p.say(0, strong, "%s", run.Cluster)
		}
		p.say(2, outcomeTones[run.Outcome], "%s", describeRun(run))
		p.say(2, faint, "%s", describeOrigin(run.Operator, run.Digest))
		p.steps(run.Steps)
		if run.Message != "" {
			p.say(2, bad, "%s", sentence(run.Message))
		}
	}
	p.gap()
	p.say(0, strong, "%s", total)
	return p.flush()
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
	return fmt.Sprintf("By %s, plan %.19s.", operator, digest)
}
