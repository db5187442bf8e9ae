package report

import (
	"errors"
	"strings"
	"testing"

	"muster/agent"
	"muster/cluster"
	"muster/internal/plan"
	"muster/plays"
)

func TestAWatchTellsEachChangeOnce(t *testing.T) {
	stale := plan.Finding{Code: "cr-status-stale", Severity: plan.Warning, Subject: "a1"}
	worse := stale
	worse.Severity = plan.Critical
	accepted := plan.Finding{Code: "cr-missing", Severity: plan.Warning, Ignored: "known"}
	round := func(complete bool, findings ...plan.Finding) agent.Round {
		return agent.Round{Audit: &agent.Audit{Clusters: []plays.Diagnosis{{Name: "edge", Complete: complete, Findings: findings}}}}
	}
	repair := func(outcome plan.Outcome) agent.Round {
		return agent.Round{Repair: &agent.Result{Clusters: []plan.ClusterResult{{Name: "edge", Outcome: outcome}}}}
	}
	givenUp := round(true, stale)
	givenUp.GivenUpOn = map[cluster.Name][]cluster.HostID{"edge": {"h1"}}
	broken := round(true)
	broken.LoadError = errors.New("hunter2")

	var news WatchNews
	for i, step := range []struct {
		round agent.Round
		want  string
	}{
		{round(true, accepted), ""},
		{round(true, stale), "New in edge: warning cr-status-stale, a1"},
		{round(true, stale), ""},
		{round(false), ""},
		{round(true, stale), ""},
		{round(true, worse), "New in edge: critical"},
		{repair(plan.Refused), "Could not repair edge: refused"},
		{repair(plan.Refused), ""},
		{repair(plan.Applied), "Repaired edge"},
		{givenUp, "Given up in edge: one restart did not cure h1"},
		{givenUp, ""},
		{round(true), "Cured in edge"},
		{broken, "The inventory cannot be read"},
		{broken, ""},
		{round(true), "The inventory can be read again"},
		{agent.Round{Audit: &agent.Audit{}, Lost: []cluster.Name{"edge"}}, "No longer watched"},
	} {
		lines := news.Of(step.round)
		if got := strings.Join(lines, ""); len(lines) != min(len(step.want), 1) || !strings.HasPrefix(got, step.want) {
			t.Errorf("round %d: got %q, want %q", i, lines, step.want)
		}
	}
}

func TestAStoreThatIsDownIsNewsOnceAndIsAMetric(t *testing.T) {
	var news WatchNews
	var story []string
	for _, err := range []error{nil, errors.New("down"), errors.New("still down"), nil} {
		round := agent.Round{Audit: &agent.Audit{}, BackupsError: err}
		var metrics WatchMetrics
		var exported strings.Builder
		metrics.Record(round)
		if errWrite := writeMetrics(&exported, metrics.Collect); errWrite != nil ||
			strings.Contains(exported.String(), "\nmuster_watch_backups_ok 0\n") != (err != nil) {
			t.Errorf("with %v, the metrics are %s: %v", err, &exported, errWrite)
		}
		story = append(story, strings.Join(news.Of(round), ""))
	}
	if got := strings.Join(story, "|"); got != "|The backups cannot be read: down||The backups can be read again." {
		t.Error(got)
	}
}
