package rebuild

import (
	"muster/internal/op"
	"muster/internal/plan"
	"muster/plays/internal/engine"
	"muster/plays/internal/k0s/join"
)

func init() {
	rule := join.InstallRule(judgeInstallFirst, firstInstall)
	rule.Needs = func(_ plan.Step, needs *op.Needs) { needs.Setups = true }
	addRebuildRule(join.ActionInstallService, rule)
}

func firstInstall(s *engine.State, step plan.Step) join.Install {
	r := step.Rebuild
	return join.InstallFromArchive(s.Host(r.First), r.Snapshot, r.Name, firstAddress(r))
}

// judgeInstallFirst is for a restore onto empty hosts. It need not compare the flags and the configuration with the plan,
// since the archive's hash covers them.
func judgeInstallFirst(s *engine.State, step plan.Step) plan.Decision {
	r, h := step.Rebuild, s.Host(step.Host)
	switch {
	case h.ID != r.First || r.Snapshot == nil || r.Snapshot.Controller == nil || r.Snapshot.Controller.Setup == nil:
		return engine.Malformed("refusing to install k0s on %s", h.ID)
	case join.PendingService(s, step) == "":
		return engine.Done("it has the service")
	}
	return join.MayInstallService(s, firstInstall(s, step)).Refusing("install k0s on %s", h.ID)
}
