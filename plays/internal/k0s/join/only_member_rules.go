package join

import (
	"cmp"
	"fmt"

	"muster/cluster"
	"muster/internal/op"
	"muster/internal/plan"
	"muster/plays/internal/engine"
	"muster/plays/internal/etcd"
	"muster/plays/internal/k0s/controller"
	"muster/plays/internal/k0s/objects"
	"muster/plays/internal/view"
)

// actionReplaceAddress writes the host's new address into k0s's configuration and service.
const actionReplaceAddress plan.Action = "replace-address"

func init() {
	addRenameRule(actionSetHostname, setHostnameRule(
		func(step plan.Step) string { return step.Rename.Hostname },
		func(*engine.State, plan.Step) plan.Decision { return engine.Go() },
		func(s *engine.State, step plan.Step) op.Op {
			return op.SetHostname{Name: step.Rename.Hostname, CloudInit: s.Host(step.Host).CloudInit}
		},
	))
	addRenameRule(actionReplaceAddress, engine.Rule{
		Judge: judgeReplaceAddress,
		Op: func(s *engine.State, step plan.Step) op.Op {
			h := s.Host(step.Host)
			return op.ReplaceAddress{
				K0s: op.K0sOn(h), Service: op.K0sService(h), Config: cmp.Or(h.K0s.Config.File, op.ConfigFileOf(nil)),
				Old: step.Rename.OldAddress, New: step.Rename.Address,
			}
		},
		Effect:  engine.Says("no file names the old address"),
		Refusal: plan.RefusedNextStart,
		Impact:  engine.Impact{WayBack: "each old file is kept beside the new one, as a hidden file"},
	})
	addRenameRule(etcd.ActionRestartController, engine.Rule{
		Judge: func(s *engine.State, step plan.Step) plan.Decision {
			if pendingRename(s, step) == "" {
				return engine.Done("it runs under its new name and address")
			}
			return mayRestartInPlace(s, step)
		},
		Op: func(s *engine.State, step plan.Step) op.Op {
			h := s.Host(step.Host)
			restart := op.RenewByRestart{Service: op.K0sService(h)}
			if step.Rename.NewNode {
				restart.SetAside = controller.KubeletIdentity(h)
			}
			return restart
		},
		Pending: pendingRename,
		Failed:  etcd.FailedStart,
		Project: projectRename,
		Effect:  engine.Says("the same member runs under its new name and address"),
		Within:  op.Startup,
		Impact:  controller.RestartImpact,
	})
}

func addRenameRule(action plan.Action, rule engine.Rule) {
	Part.AddRule(action, rule.Behind(isStillAlone).AlsoNeeding(func(step plan.Step, needs *op.Needs) {
		etcd.NeedsValidation(step, needs)
		needs.Readiness = true
		// The files of a stopped member say whether it is alone.
		needs.StoredInDoubt = true
	}), plan.RenameStep)
}

// isStillAlone refuses once the member has peers, since a start at another address would cut it off from them.
func isStillAlone(s *engine.State, step plan.Step) plan.Decision {
	h := s.Host(step.Host)
	if !view.WasRead(h) || h != s.Only() || view.OwnID(h) != step.MemberID || len(view.KnownMembers(h)) != 1 {
		return engine.Refuse(plan.RefusedUnseen, "%s is not seen to have %s as the only member", step.Host, step.MemberID).
			Remedy(engine.SeeAudit).MayClear()
	}
	return engine.Go()
}

func judgeReplaceAddress(s *engine.State, step plan.Step) plan.Decision {
	switch h := s.Host(step.Host); {
	case pendingRename(s, step) == "":
		return engine.Done("it runs at its new address")
	case !view.HasAddress(h, step.Rename.Address):
		return engine.Refuse(plan.RefusedDrift, "refusing to write %s: it is no longer an address of %s", step.Rename.Address, h.ID).
			Remedy(engine.Replan)
	}
	return engine.Go()
}

func mayRestartInPlace(s *engine.State, step plan.Step) plan.Decision {
	h := s.Host(step.Host)
	outage := engine.Go()
	if s.Confirmed {
		outage = etcd.MayTakeDown(s, s.MemberOn(h), step.Outage)
	}
	return engine.FirstRefusal(controller.HasOwnEtcd(h), etcd.StartMayHelp(s, h), controller.MayComeUp(s, h), etcd.RenewalWouldWork(s, h),
		etcd.NoUpgradeUnderWay(s), outage).Refusing("restart %s", h.ID)
}

func pendingRename(s *engine.State, step plan.Step) string {
	h := s.Host(step.Host)
	switch m := s.Member(step.MemberID); {
	case !m.IsHealthy() || h.K0s.Version == "" || h.Service.Start == step.Start:
		return "k0s has not finished starting anew"
	case h.Hostname != step.Rename.Hostname || m.Name != view.NextName(h):
		return fmt.Sprintf("the member is named %q", m.Name)
	case view.LacksAddress(h, h.K0s.PeerAddress) || view.SameAddress(h.K0s.PeerAddress, step.Rename.OldAddress):
		return "etcd runs at " + h.K0s.PeerAddress
	case h.Vitals.API == cluster.NotReady:
		return etcd.DescribeNotReady(h)
	case step.Rename.NewNode && h.Vitals.Node != nil && h.Vitals.Node.Missing:
		return "its kubelet has not registered"
	case h.K0s.Workloads:
		return etcd.NodeNotBack(h)
	}
	return ""
}

func projectRename(s *engine.State, step plan.Step) {
	h := s.Host(step.Host)
	member := view.KnownMembers(h)[0]
	member.Name = view.NextName(h)
	h.Etcd.Status.ClusterID, h.Etcd.Status.MemberID, h.Etcd.Status.Leader = view.ClusterIDOf(h), member.ID, member.ID
	h.Etcd.Members, h.Etcd.Running, h.Etcd.Linearizable = []cluster.Member{member}, true, true
	h.K0s.Version, h.K0s.PeerAddress, h.K0s.ConfiguredPeerAddress, h.K0s.MemberList = h.K0s.DiskVersion, step.Rename.Address, "", nil
	h.Service.Active, h.Vitals.Exit = true, cluster.Exit{}
	objects.ProjectOwn(s, view.NewMember(member))
}
