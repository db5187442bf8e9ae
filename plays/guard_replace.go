package plays

import (
	"cmp"
	"fmt"
	"slices"

	"al.essio.dev/pkg/shellescape"

	"muster/cluster"
)

// mayReplace lets through one member that is seen to be unhealthy, while the
// operator is doing nothing about it, and only for the fault that was planned.
func (r *roll) mayReplace(m *member, replacement *Replacement) Decision {
	node, _ := r.nodeOf(m)
	read := m.host != nil && m.host.Failure == nil
	switch other := r.first(func(other *member) bool { return other != m && !other.Learner && other.health != cluster.Healthy }); {
	case r.platform() == nil:
		return refuse(RefusedUnseen, "bring it back first", "refusing to replace %s: OpenShift's API does not answer", m).briefly()
	case r.operatorAtWork() != "":
		return refuse(RefusedBusy, "let it finish, and audit again; if a Machine stays Deleting, look at its lifecycleHooks",
			"refusing to replace %s: the etcd operator is at work already, since %s", m, r.operatorAtWork())
	case m.health != cluster.Unhealthy:
		return refuse(RefusedLiveMember, "replace-member is for a member that is down", "refusing to replace %s: it is not seen to be unhealthy", m)
	case other != nil:
		return refuse(RefusedQuorum, r.mend(m.ID), "refusing to replace %s: %s is not healthy either", m, other).briefly()
	case read && m.host.Etcd.Running && r.corrupt(m):
		return refuse(RefusedAlarm, "stop it by moving its manifest out of /etc/kubernetes/manifests, then plan again",
			"refusing to replace %s: its data is corrupt, but its etcd still runs", m)
	case read && m.host.Etcd.Running:
		return refuse(RefusedNoCure, "mend the network between the peers", "refusing to replace %s: its etcd runs, and is only cut off", m).briefly()
	case node.Ready != (replacement.Redeploy != ""):
		return refuse(RefusedFindingGone, "make a new plan", "refusing to replace %s: the readiness of its node has changed since the plan was made", m)
	case node.Ready && !read:
		return refuse(RefusedUnseen, "let muster reach that host", "refusing to replace %s: its node is ready, so its data must be set aside there", m)
	}
	return proceed()
}

func (r *roll) operatorAtWork() string {
	machines := r.platform().Machines
	if i := slices.IndexFunc(machines, func(m cluster.Machine) bool { return m.Deleting }); i >= 0 {
		return machines[i].String() + " is being deleted"
	}
	if learner := r.first(func(m *member) bool { return m.Learner }); learner != nil {
		return fmt.Sprintf("%s is joining", learner)
	}
	if len(machines) > len(r.members) {
		return fmt.Sprintf("there are %s for %s", count(len(machines), "control-plane Machine"), count(len(r.members), "member"))
	}
	return ""
}

// mayDeleteReplaced spares whatever a member has come to live on meanwhile.
func (r *roll) mayDeleteReplaced(step Step) Decision {
	what, name := step.Resource, step.Replacement.Node
	switch {
	case r.platform() == nil || what.UID == "" || what.Kind == cluster.KindSecret && !slices.Contains(secretsOf(name), what.Name):
		return refuse(RefusedWrongPlay, "make a new plan", "refusing to delete %s: it is not the old member's", what)
	case r.gone(what):
		return done("it is gone already")
	}
	node, _ := r.findNode(func(n cluster.Node) bool { return n.Name == name })
	node.Name = name
	machine, _ := findMachine(r.platform().Machines, what)
	if m := r.first(func(m *member) bool { return m.Started() && m.livesOnNode(node) || m.livesOn(machine) }); m != nil {
		return skip("%s now belongs to the live member %s", what, m)
	}
	if what.Kind != cluster.KindSecret && (node.Ready || cmp.Or(machine.Node, name) != name || what.Kind == cluster.KindNode && what.Name != name) {
		return skip("%s is in use again", what)
	}
	return proceed()
}

// judgeSaveMachine wants the copy for as long as there is a Machine to delete,
// whoever has removed the member.
func judgeSaveMachine(r *roll, step Step) Decision {
	left := r.confirmed && r.member(step.MemberID) == nil
	switch {
	case step.Replacement == nil:
		return refuse(RefusedWrongPlay, "make a new plan", "refusing to take the step %s in this play", step.Action)
	case !validName(step.Replacement.NewMachine) || step.Path != machinePath(step.Replacement.NewMachine),
		r.gone(step.Resource) && !left:
		return refuse(RefusedDrift, "make a new plan", "refusing to copy %s to %q", step.Resource, step.Path)
	case r.gone(step.Resource):
		return done("the Machine is gone already")
	case left:
		return r.mayCallAPI(step)
	}
	return r.judgeRemovalAhead(step, r.memberAt(step.Host))
}

func saveMachineCommand(r *roll, step Step) string {
	return kubectlCommand(r.obs.Host(step.Host), "get", "--raw", cluster.KindMachine.Path(step.Resource.Name)) +
		" # renamed, without status, providerID and hooks, into " + shellescape.Quote(step.Path)
}

func judgeCreateMachine(r *roll, step Step) Decision {
	switch {
	case step.Replacement == nil || r.platform() == nil || !validName(step.Resource.Name):
		return refuse(RefusedWrongPlay, "make a new plan", "refusing to create %s", step.Resource)
	case pendingCreateMachine(r, step) == "":
		return done("it is there already")
	case slices.ContainsFunc(step.Replacement.Deletes, func(old cluster.Resource) bool { return old.Kind == cluster.KindMachine && !r.gone(old) }):
		return skip("the old Machine was kept")
	}
	return proceed()
}

func (r *roll) hasMachine(name string) bool {
	return r.platform() != nil && slices.ContainsFunc(r.platform().Machines, func(m cluster.Machine) bool { return m.Name == name })
}

func pendingCreateMachine(r *roll, step Step) string {
	return r.pendingOnPlatform(r.hasMachine(step.Resource.Name), step.Resource.String()+" is not there")
}

func createMachineArgs(_ *roll, step Step) []string {
	return []string{"create", "--raw", cluster.KindMachine.Path(""), "-f", machinePath(step.Resource.Name)}
}
