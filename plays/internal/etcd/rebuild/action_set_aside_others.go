package rebuild

import (
	"muster/internal/plan"
	"muster/plays/internal/engine"
	"muster/plays/internal/etcd"
)

// setAsideRule moves the other hosts' data before the new cluster starts.
// Neither a reboot nor a person can then start the old cluster beside it.
func (b *Rebuilder) setAsideRule() engine.Rule {
	rule := etcd.SetAsideRule(b.judgeSetAsideOther, b.oldPathsOfStep)
	rule.Project = func(s *engine.State, step plan.Step) { projectWithoutData(s.Host(step.Host), step.Rebuild) }
	rule.Impact.WayBack = "rename the newest *.muster-TIME back"
	return rule
}

func (b *Rebuilder) judgeSetAsideOther(s *engine.State, step plan.Step) plan.Decision {
	switch {
	case step.Host == step.Rebuild.First || !isPlaced(s, step.Rebuild):
		return engine.Refuse(plan.RefusedDrift, "refusing to move data on %s: the new member is not in place", step.Host).
			Remedy("apply again")
	case len(b.oldPathsOfStep(s, step)) == 0:
		return engine.Done("there is nothing left to set aside")
	}
	return b.AllAreFenced(s, step)
}

func (b *Rebuilder) oldPathsOfStep(s *engine.State, step plan.Step) []string {
	return b.OldPaths(s.Host(step.Host), step.Rebuild)
}
