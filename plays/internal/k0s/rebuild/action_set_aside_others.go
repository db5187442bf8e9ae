package rebuild

import (
	"muster/internal/plan"
	"muster/plays/internal/engine"
	"muster/plays/internal/etcd"
)

// In recover and restore, the other hosts' data is set aside before the new cluster starts.
// Neither a reboot nor a person can then start the old cluster beside it.
func init() {
	rule := etcd.SetAsideRule(judgeSetAsideOther, oldPathsOfStep)
	rule.Project = func(s *engine.State, step plan.Step) { projectWithoutData(s.Host(step.Host), step.Rebuild) }
	rule.Impact.WayBack = "rename the newest *.muster-TIME back"
	addRebuildRule(etcd.ActionSetAside, rule)
}

func judgeSetAsideOther(s *engine.State, step plan.Step) plan.Decision {
	switch {
	case step.Host == step.Rebuild.First || !isPlaced(s, step.Rebuild):
		return engine.Refuse(plan.RefusedDrift, "refusing to move data on %s: the new member is not in place", step.Host).
			Remedy("apply again")
	case len(oldPathsOfStep(s, step)) == 0:
		return engine.Done("there is nothing left to set aside")
	}
	return allAreFenced(s, step)
}

func oldPathsOfStep(s *engine.State, step plan.Step) []string {
	return oldPaths(s.Host(step.Host), step.Rebuild)
}
