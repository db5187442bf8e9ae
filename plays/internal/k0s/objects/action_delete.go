package objects

import (
	"fmt"
	"slices"
	"strings"

	"muster/cluster"
	"muster/internal/op"
	"muster/internal/plan"
	"muster/plays/internal/engine"
	"muster/plays/internal/etcd"
	"muster/plays/internal/k0s/controller"
)

// LeasePrefix begins the name of each controller's lease.
const LeasePrefix = "k0s-ctrl-"

func init() { Part.AddRule(etcd.ActionDeleteObject, DeleteRule(etcd.MayCallAPI)) }

// DeleteRule deletes what a member leaves behind, and resources of the further kinds.
func DeleteRule(mayCallAPI engine.Guard, further ...cluster.Kind) engine.Rule {
	return engine.Rule{
		Judge: func(s *engine.State, step plan.Step) plan.Decision {
			if d := mayCallAPI(s, step); !d.Goes() {
				return cannotDelete(s, step, d)
			}
			return judgeDelete(s, step, further)
		},
		Op:      deleteOp,
		Pending: pendingDelete,
		// Only EtcdMember objects are part of an observation.
		Unobservable: func(step plan.Step) bool { return !deletesMember(step) },
		Project: func(s *engine.State, step plan.Step) {
			if deletesMember(step) {
				projectDeletion(s, step.Resource.Name)
			}
		},
		Effect: func(_ *engine.State, step plan.Step) string { return step.Resource.String() + " is gone" },
		Impact: engine.Impact{Final: true, WayBack: "nothing needs the deleted object"},
	}
}

func deletesMember(step plan.Step) bool { return step.Resource.Kind == cluster.KindEtcdMember }

func judgeDelete(s *engine.State, step plan.Step, further []cluster.Kind) plan.Decision {
	what := step.Resource
	if deletesMember(step) {
		return mayDeleteMember(s, step)
	}
	if what.Kind != cluster.KindLease && what.Kind != cluster.KindControlNode && !slices.Contains(further, what.Kind) {
		return engine.Malformed("refusing to delete %s in this play", what)
	}
	// A lease, a ControlNode or a Node has only its name to say whose it is.
	name := strings.TrimPrefix(what.Name, LeasePrefix)
	for _, m := range s.Members {
		hostsName := m.Host != nil && (strings.EqualFold(m.Host.Hostname, name) || strings.EqualFold(m.Host.K0s.NodeName, name))
		if hostsName || m.ObjectName() == name {
			return engine.Skip("%s now belongs to the live member %s", what, m)
		}
	}
	return engine.Go()
}

// cannotDelete decides whether the plan can go on without the deletion. d says
// why the Kubernetes API cannot be called.
func cannotDelete(s *engine.State, step plan.Step, d plan.Decision) plan.Decision {
	switch {
	case d.Ruling == plan.Skip && pendingDelete(s, step) != "":
		return engine.OutOfReach("%s is still there, and %s; repair-cr deletes it", step.Resource, d.Note)
	case d.Ruling == plan.Skip:
		return d
	case step.Finding == codeCRDuplicate || step.Finding == codeCROrphaned:
		// Here the deletion is the cure, and must not be skipped: a later start would make k0s carry out a duplicate's leave.
		return d.MayClear()
	case s.MemberAt(step.Host).IsHealthy():
		return engine.OutOfReach("%s is out of reach: the Kubernetes API does not answer", step.Resource).MayClear()
	}
	return d
}

// mayDeleteMember never lets a live member's only object go: k0s writes one only
// when it starts, and nothing can ask a member without one to leave.
func mayDeleteMember(s *engine.State, step plan.Step) plan.Decision {
	o, exists := s.Object(step.Resource.Name)
	switch named := s.MembersNamed(step.Resource.Name); {
	case !exists:
		return engine.Done("the object is gone already")
	case len(named) > 0:
		return engine.Skip("object %s now belongs to the live member %s", o.Name, named[0])
	case o.MemberID != step.MemberID && o.MemberID != 0:
		return engine.Skip("object %s now holds another ID, %s", o.Name, o.MemberID)
	case o.MemberID == 0 && step.Finding == codeCROrphaned:
		return engine.Skip("object %s has no status, and a joining controller may be about to write it", o.Name)
	}
	if m := s.Member(o.MemberID); m != nil {
		if _, own := s.OwnObject(m); !own {
			return engine.Refuse(plan.RefusedLiveMember,
				"refusing to delete object %s: it is the only one of the live member %s", o.Name, m).
				Remedy("if it has spec.leave set, %s; a restart of k0s there then writes the right object", UnsetLeave)
		}
	}
	return engine.Go()
}

// deleteOp names an EtcdMember by the UID and the version that the guard has just judged.
func deleteOp(s *engine.State, step plan.Step) op.Op {
	deletion := op.Delete{Kubectl: controller.KubectlOf(s.Host(step.Host)), Resource: step.Resource}
	if o, exists := s.Object(step.Resource.Name); exists && deletesMember(step) {
		deletion.Resource.UID = o.UID
		deletion.Version = o.ResourceVersion
	}
	return deletion
}

func pendingDelete(s *engine.State, step plan.Step) string {
	if !deletesMember(step) {
		return ""
	}
	if !s.APIAnswered() {
		return "the objects cannot be read"
	}
	if o, exists := s.Object(step.Resource.Name); exists && (o.MemberID == step.MemberID || o.MemberID == 0) {
		return fmt.Sprintf("object %s is still there", o.Name)
	}
	return ""
}
