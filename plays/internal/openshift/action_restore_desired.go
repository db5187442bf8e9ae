package openshift

import (
	"muster/internal/plan"
	"muster/plays/internal/engine"
)

// actionRestoreDesired sets a node's missing desiredConfig to its currentConfig.
const actionRestoreDesired plan.Action = "restore-desired-config"

func init() {
	addAPIRule(actionRestoreDesired, restoreDesiredArgs, engine.Rule{
		Judge:   judgeRestoreDesired,
		Pending: pendingRestoreDesired,
		Impact:  engine.Impact{WayBack: "remove the node's desiredConfig annotation"},
	})
}

func judgeRestoreDesired(s *engine.State, step plan.Step) plan.Decision {
	if pendingRestoreDesired(s, step) == "" {
		return engine.Done("the node has a desiredConfig")
	}
	return mayTouchNode(s, step)
}

func pendingRestoreDesired(s *engine.State, step plan.Step) string {
	n, _ := nodeByUID(s, step.Resource)
	return pendingUnless(s, n.DesiredConfig != "", "the node has no desiredConfig")
}

// restoreDesiredArgs lacks --overwrite, so that a value set meanwhile stands.
func restoreDesiredArgs(_ *engine.State, step plan.Step) []string {
	return []string{"annotate", "node/" + step.Resource.Name, "machineconfiguration.openshift.io/desiredConfig=" + step.Config}
}
