package upgrade

import (
	"cmp"
	"slices"

	"muster/cluster"
	"muster/internal/op"
	"muster/internal/plan"
	"muster/plays/internal/engine"
	"muster/plays/internal/etcd"
	"muster/plays/internal/k0s/controller"
	"muster/plays/internal/k0s/restart"
	"muster/plays/internal/view"
)

// actionUpgradeController stops one controller, replaces its binary, and starts it.
const actionUpgradeController plan.Action = "upgrade-controller"

func init() {
	addRule(actionUpgradeController, engine.Rule{
		Judge: judgeController,
		Op: func(s *engine.State, step plan.Step) op.Op {
			return swapForward(s.Host(step.Host), step.Upgrade.Hosts[0], *step.Upgrade)
		},
		Pending: func(s *engine.State, step plan.Step) string {
			if missing := restart.Rolling.NotAsBefore(s, step); missing != "" {
				return missing
			}
			return NotRunning(s.Host(step.Host), step.Upgrade.To)
		},
		Failed: etcd.FailedStart,
		WayOut: wayOut,
		Project: func(s *engine.State, step plan.Step) {
			restart.Rolling.ProjectBack(s, step)
			ProjectVersion(s.Host(step.Host), step.Upgrade.To)
		},
		Note: etcd.ChangesMadeLive,
		Effect: func(s *engine.State, step plan.Step) string {
			return "it runs k0s " + step.Upgrade.To + ", and " + restart.Rolling.BackAgain(s, step)
		},
		Refusal: plan.RefusedBinary,
		Within:  op.Startup,
		Needs:   etcd.NeedsValidation,
		Impact: engine.Impact{
			Takes: controller.StartTakes, Stops: true, Pods: engine.PodsKeepRunning, Final: true,
			WayBack: "rollback brings back the old version, and loses every write since the backup",
		},
	}.Behind(isOfOneController))
	addRule(etcd.ActionMoveLeader, etcd.HandOverRule(func(s *engine.State, step plan.Step) plan.Decision {
		if progress := progressOf(s.Host(step.Host), step.Upgrade.To); progress == started || progress == passed {
			return engine.Done("it has been upgraded")
		}
		return mayUpgrade(s, step)
	}).Behind(isOfOneController))
}

func isOfOneController(_ *engine.State, step plan.Step) plan.Decision {
	if step.Rolling == nil || !slices.Equal(step.Hosts(), []cluster.HostID{step.Host}) {
		return engine.Malformed("refusing to %s on %s", engine.Describe(step), step.Host)
	}
	return engine.Go()
}

func judgeController(s *engine.State, step plan.Step) plan.Decision {
	h, to := s.Host(step.Host), step.Upgrade.To
	switch progressOf(h, to) {
	case passed:
		return engine.Done("it has gone on to a later version")
	case started:
		// A run that was killed may have started it a moment ago.
		if missing := cmp.Or(restart.Rolling.NotBack(s, step), NotRunning(h, to)); missing != "" && !waitsForPeer(s, step) {
			return engine.Refuse(plan.RefusedNoCure, "refusing to go on: %s has k0s %s, and %s", step.Host, h.K0s.DiskVersion, missing).
				Remedy("run `muster audit` to see why, then apply again").MayClearAfterStart().Midway()
		}
		return engine.Done("it runs k0s %s", h.K0s.DiskVersion)
	default:
		return mayUpgrade(s, step)
	}
}

// waitsForPeer allows for a resume in a cluster of two. This host cannot be healthy until the plan's next step has started the other.
func waitsForPeer(s *engine.State, step plan.Step) bool {
	return etcd.WaitsForPeer(s, step, func(peer *cluster.Host) bool {
		return peer.ID != step.Host && len(keptVersions(peer)) > 0 && !view.Answers(peer)
	})
}

// mayUpgrade runs all the guards of restart, as if the host were to start the version that it runs now.
func mayUpgrade(s *engine.State, step plan.Step) plan.Decision {
	h, hop := s.Host(step.Host), step.Upgrade
	// A stopped controller is started only if an upgrade has stopped it.
	wasDown := view.WasRead(h) && !h.Service.Active && (step.Rolling.Down || wasStopped(h, hop.Hosts[0], hop.To))
	asIs := s.Scratch()
	step.Rolling = new(*step.Rolling)
	step.Rolling.Down = false
	if view.WasRead(h) {
		step.Rolling.Version = controller.VersionOn(h)
		asIs.Host(h.ID).K0s.DiskVersion = step.Rolling.Version
	}
	var d plan.Decision
	if wasDown {
		d = engine.FirstRefusal(etcd.NoUpgradeUnderWay(s), restart.Rolling.WouldComeBack(asIs, step), etcd.NamedFilesAreThere(h)).
			Refusing("start %s, which stays stopped", h.ID).Midway()
	} else {
		d = restart.Rolling.MayGoDown(asIs, step)
	}
	if !d.Goes() {
		return d
	}
	return engine.FirstRefusal(areAsPlanned(s, step), skewIsSupported(s, hop.To), isStagedOnAll(s, step)).Refusing("upgrade %s", step.Host)
}

// skewIsSupported refuses unless every controller is at the hop's minor version or at the one before.
// Another tool may have changed a version since the plan was made.
func skewIsSupported(s *engine.State, to string) plan.Decision {
	minor := controller.VersionOf(to).Minor
	for _, h := range upgradedHosts(s) {
		if v := controller.ReleaseOn(h); view.WasRead(h) && v.Minor != minor && v.Minor+1 != minor {
			return engine.Refuse(plan.RefusedVersionSkew, "%s has k0s %s, and the controllers may be one minor version apart",
				view.NameOf(h), cmp.Or(controller.VersionOn(h), "of an unknown version")).Remedy(engine.Replan).MayClear()
		}
	}
	return engine.Go()
}
