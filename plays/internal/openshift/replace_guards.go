package openshift

import (
	"fmt"
	"slices"

	"muster/cluster"
	"muster/internal/plan"
	"muster/plays/internal/engine"
	"muster/plays/internal/etcd"
	"muster/plays/internal/view"
)

// inReplaceMember guards each action that needs the step's Replacement.
func inReplaceMember(_ *engine.State, step plan.Step) plan.Decision {
	if step.Replacement == nil {
		return engine.Malformed("refusing to %s in this play", engine.Describe(step))
	}
	return engine.Go()
}

func mayRemove(s *engine.State, step plan.Step, m *view.Member) plan.Decision {
	if d := inReplaceMember(s, step); !d.Goes() {
		return d
	}
	return mayReplace(s, m, step.Replacement).Refusing("replace %s", m)
}

// mayReplace lets through one member that is seen to be unhealthy, while the
// operator is doing nothing about it, and only for the fault that was planned.
func mayReplace(s *engine.State, m *view.Member, replacement *plan.Replacement) plan.Decision {
	node, _ := nodeOf(s, m)
	runs := view.WasRead(m.Host) && m.Host.Etcd.Running
	other := s.First(func(other *view.Member) bool { return other != m && !other.Learner && !other.IsHealthy() })
	switch {
	case !platformKnown(s):
		return engine.Refuse(plan.RefusedUnseen, "OpenShift's API does not answer").Remedy("bring it back first").MayClear()
	case operatorAtWork(s) != "":
		return engine.Refuse(plan.RefusedBusy, "the etcd operator is at work already, since %s", operatorAtWork(s)).
			Remedy("let it finish, and audit again; if a Machine stays Deleting, look at its lifecycleHooks")
	case m.Health != cluster.Unhealthy:
		return engine.Refuse(plan.RefusedLiveMember, "it is not seen to be unhealthy").Remedy("replace-member is for a member that is down")
	case working(node):
		// A master that has died during an update keeps that state for good. A daemon that lives would write it again.
		return engine.Refuse(plan.RefusedBusy, "the machine-config daemon is %s on %s, which may only be rebooting", node.State, node.Name).
			Remedy("wait until it is Done. If it is not coming back, run `oc annotate --overwrite node/%s %s=Degraded`, and plan again",
				node.Name, "machineconfiguration.openshift.io/state")
	case other != nil:
		return engine.Refuse(plan.RefusedQuorum, "%s is not healthy either", other).Remedy("%s", etcd.QuorumRemedy(s, m.ID)).MayClear()
	case runs && s.IsCorrupt(m):
		return engine.Refuse(plan.RefusedAlarm, "its data is corrupt, but its etcd still runs").
			Remedy("stop it by moving its manifest out of /etc/kubernetes/manifests, then plan again")
	case runs && !view.Answers(m.Host):
		// An etcd that keeps crashing holds its peer port for a moment at every start.
		return engine.Refuse(plan.RefusedNoCure, "its etcd runs but does not answer, so it is starting, hung or cut off").
			Remedy("read its log; if it keeps crashing, try again while it is down").MayClear()
	case runs:
		return engine.Refuse(plan.RefusedNoCure, "its etcd runs, and is only cut off").
			Remedy("mend the network between the peers").MayClear()
	case node.Ready != (replacement.Redeploy != ""):
		return engine.Refuse(plan.RefusedFindingGone, "the readiness of its node has changed since the plan was made").Remedy(engine.Replan)
	case node.Ready && !view.WasRead(m.Host):
		return engine.Refuse(plan.RefusedUnseen, "its node is ready, so its data must be set aside there").
			Remedy("let muster reach that host")
	}
	return engine.Go()
}

func operatorAtWork(s *engine.State) string {
	machines := platformOf(s).Machines
	if i := slices.IndexFunc(machines, func(m cluster.Machine) bool { return m.Deleting }); i >= 0 {
		return machines[i].String() + " is being deleted"
	}
	if learner := s.First(func(m *view.Member) bool { return m.Learner }); learner != nil {
		return fmt.Sprintf("%s is joining", learner)
	}
	if len(machines) > len(s.Members) {
		return fmt.Sprintf("there are %s for %s", view.Count(len(machines), "control-plane Machine"), view.Count(len(s.Members), "member"))
	}
	return ""
}

// hasLeft reports whether a quorum says that the step's member is gone, whoever removed it.
func hasLeft(s *engine.State, step plan.Step) bool {
	return s.Confirmed && s.Member(step.MemberID) == nil
}
