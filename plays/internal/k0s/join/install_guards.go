package join

import (
	"cmp"
	"slices"

	"muster/cluster"
	"muster/internal/plan"
	"muster/plays/internal/engine"
	"muster/plays/internal/etcd"
	"muster/plays/internal/k0s/controller"
	"muster/plays/internal/view"
)

// stateAfterPreparing returns the cluster as it will be once the host has k0s and the member that it replaces is gone. The guards of
// a join run on that state, so they need no special case for a new host.
func stateAfterPreparing(s *engine.State, step plan.Step) (*engine.State, plan.Decision) {
	in := installOf(s, step)
	installs := in.needsBinary() || in.needsService()
	old := s.Member(step.Join.Replaces)
	if !installs && old == nil {
		return s, engine.Go()
	}
	prepared := s.Scratch()
	if installs {
		if d := mayInstall(s, in); !d.Goes() {
			return s, d
		}
		projectBinary(prepared, step)
		installOf(prepared, step).projectService()
	}
	if old != nil {
		if d := engine.FirstRefusal(isDead(old), etcd.RemovalKeepsQuorum(s, old)); !d.Goes() {
			return s, d
		}
		etcd.ProjectRemoval(prepared, plan.Step{MemberID: old.ID})
	}
	return prepared.Recomputed(), engine.Go()
}

func isDead(m *view.Member) plan.Decision {
	if m.IsHealthy() || m.Connected {
		return engine.Refuse(plan.RefusedLiveMember, "%s, which it is to replace, is alive", m).
			Remedy("to move a live controller, run add-member first and remove-member afterwards").MayClear()
	}
	return engine.Go()
}

func mayInstall(s *engine.State, in Install) plan.Decision {
	h := in.host
	switch d := isFreeForInstall(s, h); {
	case !d.Goes():
		return d
	case s.HasData(h) && s.MemberOn(h) != nil && in.needsBinary():
		return engine.Refuse(plan.RefusedVersionSkew, "it has a member's data, and another k0s than its peers").
			Remedy("remove that member first, then run add-member")
	case !s.MemberOn(in.Peer).IsHealthy():
		return engine.Refuse(plan.RefusedUnseen, "%s, whose k0s it is to be given, is not healthy", in.join.From).
			Remedy(engine.BringVoterBack).MayClear()
	}
	if d := engine.FirstRefusal(setupWasRead(h), setupWasRead(in.Peer)); !d.Goes() {
		return d
	}
	return engine.FirstRefusal(etcd.RefuseUnmounted(h, view.UnmountedAbove(h, in.dataDir())), binaryFits(in), serviceFits(s, in))
}

// MayInstallService guards the installation of the service, on a host that has the binary already.
func MayInstallService(s *engine.State, in Install) plan.Decision {
	if d := engine.FirstRefusal(isFreeForInstall(s, in.host), setupWasRead(in.host), setupWasRead(in.Peer)); !d.Goes() {
		return d
	}
	return serviceFits(s, in)
}

func isFreeForInstall(s *engine.State, h *cluster.Host) plan.Decision {
	switch {
	case h.Worker || etcd.HasOtherControlPlane(s, h):
		return engine.Refuse(plan.RefusedSplit, "it is a worker, or has a control plane of another kind").Remedy("choose an empty host")
	case h.Etcd.Running || view.LacksService(h) && h.K0s.Version != "":
		return engine.Refuse(plan.RefusedLiveMember, "k0s or its etcd runs there").Remedy("stop it first").MayClear()
	}
	return engine.Go()
}

func setupWasRead(h *cluster.Host) plan.Decision {
	switch {
	case h.Setup == nil:
		return engine.Refuse(plan.RefusedUnseen, "the facts that an installation of k0s needs were not read").
			Remedy(engine.PlanLive).MayClear()
	case h.Setup.Problem != "":
		return engine.Refuse(plan.RefusedUnseen, "on %s, %s", h.ID, h.Setup.Problem).
			Remedy("mend that, or run `k0s install controller` on the new host yourself and do not start it").MayClear()
	}
	return engine.Go()
}

func binaryFits(in Install) plan.Decision {
	switch own, peers := in.host.Setup, in.Peer.Setup; {
	case !in.needsBinary():
	case own.Arch != peers.Arch:
		return engine.Refuse(plan.RefusedVersionSkew, "it needs k0s %s for %s, and no healthy peer has that architecture",
			in.Peer.K0s.DiskVersion, cmp.Or(own.Arch, "an unknown architecture")).Remedy("put that k0s at %s yourself", in.binary())
	case peers.BinarySize == 0 || peers.Version != in.Peer.K0s.Version:
		return engine.Refuse(plan.RefusedVersionSkew, "the k0s on the disk of %s is not the one that runs there", in.Peer.ID).
			Remedy("finish the upgrade, or put the old binary back").MayClear()
	}
	return engine.Go()
}

func serviceFits(s *engine.State, in Install) plan.Decision {
	switch {
	case !in.needsService():
		return engine.Go()
	case in.host.Setup.Init == "":
		return engine.Refuse(plan.RefusedJoinBlocked, "it has neither systemd nor OpenRC").Remedy("choose a host with one of them")
	case in.archive.LacksEtcd():
		// The step that starts it judges its configuration, once it has the data and the keys.
		return engine.Go()
	case slices.Contains(in.Peer.K0s.EtcdFlags, "data-dir"):
		return engine.Refuse(plan.RefusedNextStart,
			"%s has data-dir under spec.storage.etcd, with which k0s would try to join at every start",
			in.Peer.ID).Remedy("run `k0s install controller` on the new host yourself, without that, and do not start it")
	}
	// The peer's file becomes the host's.
	return controller.NextStartIsValid(s, in.Peer)
}
