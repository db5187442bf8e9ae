package join

import (
	"path"
	"slices"

	"muster/cluster"
	"muster/internal/op"
	"muster/internal/plan"
	"muster/plays/internal/engine"
)

// ActionInstallService installs k0s as a peer has it, with the host's own addresses. It does not start it.
const ActionInstallService plan.Action = "install-service"

func init() { addJoinRule(ActionInstallService, InstallRule(judgeInstallService, installOf)) }

// InstallRule returns the rule of [ActionInstallService]. of says what a step is to install.
func InstallRule(judge engine.Guard, of func(*engine.State, plan.Step) Install) engine.Rule {
	return engine.Rule{
		Judge: judge,
		Op: func(s *engine.State, step plan.Step) op.Op {
			in := of(s, step)
			return op.InstallService{
				From: in.Peer.ID, Binary: in.binary(), Adaptation: in.Adaptation(), Shown: *in.Peer.Setup, Snapshot: in.archive,
			}
		},
		Pending: PendingService,
		Project: func(s *engine.State, step plan.Step) { of(s, step).projectService() },
		Effect:  engine.Says("the service is installed, and cannot start without a token"),
		Refusal: plan.RefusedJoinBlocked,
		Impact:  engine.Impact{WayBack: "run `k0s reset` there; a configuration that was there before is kept as a hidden file"},
	}
}

func judgeInstallService(s *engine.State, step plan.Step) plan.Decision {
	in := installOf(s, step)
	switch d := mayJoin(s, step); {
	case PendingService(s, step) == "":
		return engine.Done("it has the service")
	case !d.Goes():
		return d
	case !in.needsService() || in.needsBinary():
		return engine.Refuse(plan.RefusedUnseen, "refusing to install k0s on %s: its service or its binary is not as expected", step.Host).
			Remedy("apply again").MayClear()
	case !slices.Equal(in.Diff(), step.Diff) && (step.Diff != nil || !step.Join.Recovering):
		return engine.Refuse(plan.RefusedDrift, "refusing to install k0s on %s: its addresses, or the flags or settings of %s, "+
			"are no longer those that the plan shows", step.Host, in.Peer.ID).Remedy(engine.Replan)
	}
	return engine.Go()
}

// PendingService is empty once the step's host has a k0s service.
func PendingService(s *engine.State, step plan.Step) string {
	if s.Host(step.Host).Service.Init == "" {
		return "there is no k0scontroller service"
	}
	return ""
}

// Diff has every flag, and of the configuration only what differs from the peer's.
func (in Install) Diff() []string {
	a := in.Adaptation()
	theirs := in.Peer.Setup.Flags
	ours := a.Flags(theirs)
	lines := []string{"--- " + string(in.Peer.ID), "+++ " + string(in.host.ID), "@@ flags @@"}
	for _, flag := range theirs {
		if slices.Contains(ours, flag) {
			lines = append(lines, "  "+flag)
		} else {
			lines = append(lines, "- "+flag)
		}
	}
	for _, flag := range ours {
		if !slices.Contains(theirs, flag) {
			lines = append(lines, "+ "+flag)
		}
	}
	lines = append(lines, "@@ "+op.ConfigFileOf(theirs)+" @@")
	for _, edit := range a.Edits(in.Peer.Setup.Settings) {
		if edit.Old != "" {
			lines = append(lines, "- "+edit.Path+": "+edit.Old)
		}
		lines = append(lines, "+ "+edit.Path+": "+edit.New)
	}
	return lines
}

func (in Install) projectService() {
	if !in.needsService() {
		return
	}
	h := in.host
	peers := in.Peer.K0s
	h.Distribution = cluster.K0s
	h.Service = cluster.Service{Init: h.Setup.Init, Enabled: true}
	h.K0s = cluster.Controller{
		Binary: in.binary(), DataDir: in.dataDir(), DiskVersion: h.Setup.Version, HasCA: h.K0s.HasCA,
		Storage: peers.Storage, Workloads: peers.Workloads, FloatingAddresses: peers.FloatingAddresses,
		ConfiguredPeerAddress: in.join.Address, TokenFile: defaultTokenFile,
	}
	h.K0s.Kine.DataSource = peers.Kine.DataSource
	h.Etcd.DataDir = path.Join(h.K0s.DataDir, "etcd")
}
