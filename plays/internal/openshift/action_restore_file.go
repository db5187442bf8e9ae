package openshift

import (
	"slices"

	"muster/cluster"
	"muster/internal/op"
	"muster/internal/plan"
	"muster/plays/internal/engine"
)

// actionRestoreFile writes a file that has drifted as the node's machine config has it.
const actionRestoreFile plan.Action = "restore-file"

func init() {
	part.AddRule(actionRestoreFile, engine.Rule{
		Judge: judgeRestoreFile,
		Op: func(s *engine.State, step plan.Step) op.Op {
			source := s.Host(s.Obs.Objects.From)
			return op.RestoreFile{Source: source.ID, Kubectl: op.OCOn(source), Config: step.Config, Path: step.Path}
		},
		Pending: pendingRestoreFile,
		Effect:  func(_ *engine.State, step plan.Step) string { return step.Path + " is as the config has it" },
		Impact:  engine.Impact{WayBack: "put back the old file, whose hidden copy is beside the new one"},
	})
}

// driftOf returns how the step's file differs from the config, or nil if it does not.
func driftOf(s *engine.State, step plan.Step) (drift *cluster.File, compared bool) {
	n, _ := nodeByUID(s, step.Resource)
	files, compared := driftedFiles(s, n)
	if i := slices.IndexFunc(files, func(f cluster.File) bool { return f.Path == step.Path }); i >= 0 {
		return &files[i], compared
	}
	return nil, compared
}

func judgeRestoreFile(s *engine.State, step plan.Step) plan.Decision {
	drift, compared := driftOf(s, step)
	if compared && drift == nil {
		return engine.Done("the file is as the config has it")
	}
	switch d := mayTouchNode(s, step); {
	case !d.Goes():
		return d
	case !compared:
		return engine.Refuse(plan.RefusedUnseen, "refusing to write %s: it could not be compared with the config", step.Path).
			Remedy("apply again").MayClear()
	case !slices.Equal(drift.Diff, step.Diff):
		return engine.Refuse(plan.RefusedDrift, "%s has been edited since the plan was reviewed", step.Path).Remedy(engine.Replan)
	}
	return engine.Go()
}

// pendingRestoreFile allows for a daemon that has gone on already, since the files
// of such a node are no longer compared.
func pendingRestoreFile(s *engine.State, step plan.Step) string {
	n, there := nodeByUID(s, step.Resource)
	drift, compared := driftOf(s, step)
	wentOn := there && !degraded(n) && !desiredMissing(n)
	return pendingUnless(s, compared && drift == nil || wentOn, step.Path+" is not seen to be right")
}
