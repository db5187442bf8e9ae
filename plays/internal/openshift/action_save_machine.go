package openshift

import (
	"muster/internal/op"
	"muster/internal/plan"
	"muster/plays/internal/engine"
	"muster/plays/internal/view"
)

// actionSaveMachine saves a cleaned copy of a Machine on a master, before anything is deleted.
const actionSaveMachine plan.Action = "save-machine"

func init() {
	part.AddRule(actionSaveMachine, engine.Rule{
		Judge: judgeSaveMachine,
		Op: func(s *engine.State, step plan.Step) op.Op {
			return op.SaveMachine{
				Kubectl: op.OCOn(s.Host(step.Host)), Machine: step.Resource.Name, NewName: step.Replacement.NewMachine, Path: step.Path,
			}
		},
		Effect:  func(_ *engine.State, step plan.Step) string { return "saved as " + step.Path },
		Refusal: plan.RefusedMachine,
	}.Behind(inReplaceMember))
}

func machinePath(name string) string { return "/var/lib/muster/machines/" + name + ".json" }

// judgeSaveMachine saves the copy again on a resume, for as long as the old Machine has not been deleted.
func judgeSaveMachine(s *engine.State, step plan.Step) plan.Decision {
	name := step.Replacement.NewMachine
	switch gone := isGone(s, step.Resource); {
	case !view.ValidName(name) || step.Path != machinePath(name), gone && !hasLeft(s, step):
		return engine.Refuse(plan.RefusedDrift, "refusing to copy %s to %q", step.Resource, step.Path).Remedy(engine.Replan)
	case gone:
		return engine.Done("the Machine is gone already")
	case hasLeft(s, step):
		return mayCallAPI(s, step)
	}
	return removal.Ahead(s, step, s.MemberAt(step.Host))
}
