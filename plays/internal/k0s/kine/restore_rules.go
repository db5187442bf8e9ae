package kine

import (
	"cmp"
	"time"

	"muster/cluster"
	"muster/internal/op"
	"muster/internal/plan"
	"muster/plays/internal/engine"
	"muster/plays/internal/etcd/rebuild"
	"muster/plays/internal/k0s/controller"
	"muster/plays/internal/k0s/join"
	"muster/plays/internal/k0s/leave"
	"muster/plays/internal/k0s/restore"
	"muster/plays/internal/view"
)

func init() {
	install := join.InstallRule(judgeInstall, installOf)
	install.Needs = needsSetups
	addUntilPlaced(join.ActionInstallService, install.Behind(rebuild.RestoresArchive))

	fence := leave.Unit.StopRule(judgeFence, func(*engine.State, plan.Step) cluster.Work { return cluster.Recovery })
	fence.Pending = notFenced
	fence.Project = func(s *engine.State, step plan.Step) {
		projectStop(s, step)
		s.Host(step.Host).Service.Enabled = false
	}
	fence.Impact.Takes, fence.Impact.WayBack = 5*time.Second, "enable and start k0s there again"
	addUntilPlaced(rebuild.ActionFence, fence.Behind(rebuild.RestoresArchive))

	addUntilPlaced(rebuild.ActionRestoreFiles, rebuild.FilesRule(isStopped, filesOf))

	start := startRule(judgeStartRestored)
	start.Impact = engine.Impact{
		Takes: controller.StartTakes, Final: true, Loses: lostWrites,
		WayBack: "going back to the old data loses all that is written after it",
		AllPods: func(plan.Step) string { return "pods go back to what they were at the backup" },
	}
	addDatabaseRule(rebuild.ActionStartCluster, start.Behind(rebuild.RestoresArchive))

	addDatabaseRule(rebuild.ActionVerify, engine.Rule{
		Judge: judgeVerify,
		Op: func(s *engine.State, step plan.Step) op.Op {
			read := map[cluster.HostID]op.Argv{step.Host: restore.ReadSecretOn(s.Host(step.Host))}
			return op.VerifyCluster{ReadSecret: read, Hosts: []cluster.HostID{step.Host}}
		},
		Effect: engine.Says("its keys are right, and its API server is ready and can read Secrets"),
		Needs:  needsSetups,
	})
}

func needsSetups(_ plan.Step, needs *op.Needs) { needs.Setups = true }

func installOf(s *engine.State, step plan.Step) join.Install {
	h, file := s.Host(step.Host), step.Snapshot()
	return join.InstallFromArchive(h, file, h.Hostname, join.AddressFor(h, file.Controller, nil))
}

func judgeInstall(s *engine.State, step plan.Step) plan.Decision {
	if join.PendingService(s, step) == "" {
		return engine.Done("it has the service")
	}
	return join.MayInstallService(s, installOf(s, step)).Refusing("install k0s on %s", step.Host)
}

func notFenced(s *engine.State, step plan.Step) string {
	return cmp.Or(stillRuns(s, step), leave.Unit.PendingStop(s, step))
}

// judgeFence refuses, while k0s still runs, for the faults of the next start that the archive's files would not mend.
func judgeFence(s *engine.State, step plan.Step) plan.Decision {
	switch h := s.Host(step.Host); {
	case notFenced(s, step) == "":
		return engine.Done("k0s is stopped there already")
	case h.Service.Init == "":
		return engine.Refuse(plan.RefusedNoCure, "cannot stop %s: neither systemd nor OpenRC runs its k0s", h.ID).
			Remedy("stop it by hand, then apply again")
	case h.K0s.NextDataDir != "" || h.Service.NeedsReload:
		return controller.MayComeUp(s, h).Refusing("stop %s", h.ID)
	}
	return engine.Go()
}

func judgeStartRestored(s *engine.State, step plan.Step) plan.Decision {
	switch h := s.Host(step.Host); {
	case !isPlaced(h, step.Database):
		return engine.Refuse(plan.RefusedDrift, "refusing to start %s: the new files are not in place there", h.ID).Remedy("apply again")
	case notStarted(s, step) == "":
		return engine.Done("k0s runs there already")
	default:
		return mayStart(s, h).Refusing("start %s", h.ID)
	}
}

// judgeVerify also checks the CA and the token key. k0s makes new ones without a warning if a file is missing.
func judgeVerify(s *engine.State, step plan.Step) plan.Decision {
	h := s.Host(step.Host)
	switch setup := cmp.Or(h.Setup, &cluster.Setup{}); {
	case !isPlaced(h, step.Database) || notServing(h) != "":
		return engine.Refuse(plan.RefusedDeclined, "the restored cluster is not well: %s", cmp.Or(notServing(h), "it has other data")).
			Remedy(engine.SeeAudit).MayClearAfterStart()
	case !s.IsProjected() && (setup.Keys.CA != step.Keys.CA || step.Keys.Token != "" && setup.Keys.Token != step.Keys.Token):
		return engine.Refuse(plan.RefusedDeclined, "%s is not seen to have the backup's CA and its key for tokens", view.NameOf(h)).
			Remedy("copy pki/ca.* and pki/sa.* there from the backup, and restart k0s").MayClear()
	}
	return engine.Go()
}
