package openshift

import (
	"slices"

	"muster/cluster"
	"muster/internal/plan"
	"muster/plays/internal/engine"
	"muster/plays/internal/view"
)

// actionCreateMachine makes a new Machine from the saved copy.
const actionCreateMachine plan.Action = "create-machine"

func init() {
	addAPIRule(actionCreateMachine, createMachineArgs, engine.Rule{
		Judge:   judgeCreateMachine,
		Pending: pendingCreateMachine,
		Impact:  engine.Impact{WayBack: "delete the new Machine before its member has joined"},
	}.Behind(inReplaceMember))
}

func judgeCreateMachine(s *engine.State, step plan.Step) plan.Decision {
	kept := func(old cluster.Resource) bool { return old.Kind == cluster.KindMachine && !isGone(s, old) }
	switch {
	case !view.ValidName(step.Resource.Name):
		return engine.Malformed("refusing to create %s", step.Resource)
	case pendingCreateMachine(s, step) == "":
		return engine.Done("it is there already")
	case slices.ContainsFunc(step.Replacement.Deletes, kept):
		return engine.Skip("the old Machine was kept")
	}
	return engine.Go()
}

func pendingCreateMachine(s *engine.State, step plan.Step) string {
	return pendingUnless(s, hasMachine(s, step.Resource.Name), step.Resource.String()+" is not there")
}

func createMachineArgs(_ *engine.State, step plan.Step) []string {
	return []string{"create", "--raw", cluster.KindMachine.Path(""), "-f", machinePath(step.Resource.Name)}
}
