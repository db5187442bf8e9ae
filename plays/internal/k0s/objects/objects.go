package objects

import (
	"fmt"
	"slices"

	"muster/cluster"
	"muster/internal/plan"
	"muster/plays/internal/engine"
	"muster/plays/internal/k0s/controller"
	"muster/plays/internal/view"
)

const cureRestart = "Restart k0s on that host; it writes its object anew at each start."

// Fault judges a started voter by its EtcdMember object, and gives a finding's
// code and message. The code is empty if all is well.
//
// The two faults about a leave take the member's own ID under its current name: a
// leftover spec.leave on an old object must never get a voter removed.
func Fault(s *engine.State, m *view.Member) (plan.Code, string) {
	if !s.APIAnswered() || !m.Started() || m.Learner {
		return "", ""
	}
	name := m.ObjectName()
	o, own := s.OwnObject(m)
	if !own {
		return faultWithoutOwnObject(s, m)
	}
	switch {
	case o.MemberID == 0 || o.Joined == "":
		return codeCRStatusNeverWritten, "object " + name + " has no Joined condition"
	case o.Leave && o.Joined == cluster.ConditionFalse:
		return CorruptedRemoval, "object " + name + " says that the member has left, but it still votes"
	case o.Leave:
		return LeavePending, "object " + name + " has spec.leave set, and k0s has not carried that out"
	case o.Joined != cluster.ConditionTrue:
		return codeCRStatusStale, "object " + name + " says that the member is not joined, but it votes and was never asked to leave"
	}
	return "", ""
}

func faultWithoutOwnObject(s *engine.State, m *view.Member) (plan.Code, string) {
	if o, mistaken := mistakenObject(s, m); mistaken {
		return codeCRIDMismatch, fmt.Sprintf("object %s holds the ID %s", o.Name, o.MemberID)
	}
	if expectsObject(s, m) {
		return codeCRMissing, "there is no object " + m.ObjectName()
	}
	return "", ""
}

// Code is the code of the member's [Fault].
func Code(s *engine.State, m *view.Member) plan.Code {
	code, _ := Fault(s, m)
	return code
}

// reportObjects reports each member whose object has that fault.
func reportObjects(r *engine.Report, code plan.Code) {
	for _, m := range r.Members {
		if is, message := Fault(r.State, m); is == code {
			r.AboutMember(m, "%s", message)
		}
	}
}

// mistakenObject returns the object that stands in the place of the member's
// own, by name or by address, and holds another ID.
func mistakenObject(s *engine.State, m *view.Member) (cluster.Object, bool) {
	for _, o := range s.Objects() {
		if o.MemberID != 0 && o.MemberID != m.ID && (o.Name == m.ObjectName() || m.At(o.PeerAddress)) {
			return o, true
		}
	}
	return cluster.Object{}, false
}

// expectsObject goes by the member's k0s version or, where that is unknown, by
// whether the cluster has such objects at all.
func expectsObject(s *engine.State, m *view.Member) bool {
	if m.Host != nil {
		if v := controller.VersionOf(m.Host.K0s.DiskVersion); v.Known() {
			return v.WritesObjects()
		}
	}
	return !s.Obs.Objects.Unsupported
}

// strayFault judges an object that is no member's own.
// The code is empty for a member's own object, and for one that a member's next start will write over.
func strayFault(s *engine.State, o cluster.Object) (plan.Code, string) {
	standsInFor := func(m *view.Member) bool {
		mistaken, _ := mistakenObject(s, m)
		return mistaken.Name == o.Name && Code(s, m) == codeCRIDMismatch
	}
	switch {
	case len(s.MembersNamed(o.Name)) > 0:
		return "", ""
	case s.Member(o.MemberID) != nil:
		return codeCRDuplicate, describeDuplicate(o)
	case s.First(standsInFor) != nil:
		return "", ""
	}
	return codeCROrphaned, describeOrphan(o)
}

// UnsetLeave is the way out for a member that should stay. k0s v1.34.3 may
// carry out a leave that it has seen once, though the object no longer asks.
const UnsetLeave = "unset spec.leave and audit again, since k0s may still carry out a leave that it has seen"

// PendingLeaves lists the objects that ask a live member to leave. k0s may carry
// one out whenever health or leadership changes.
func PendingLeaves(s *engine.State) (leaves []cluster.Object) {
	for _, o := range s.Objects() {
		if o.Leave && s.Member(o.MemberID) != nil {
			leaves = append(leaves, o)
		}
	}
	return leaves
}

// ProjectOwn does to the observation what k0s does to its object at a start.
func ProjectOwn(s *engine.State, m *view.Member) {
	projectDeletion(s, m.ObjectName())
	written := cluster.Object{Name: m.ObjectName(), MemberID: m.ID, PeerAddress: m.PeerAddress(), Joined: cluster.ConditionTrue}
	s.Obs.Objects.Items = append(s.Obs.Objects.Items, written)
}

func projectDeletion(s *engine.State, name string) {
	s.Obs.Objects.Items = slices.DeleteFunc(slices.Clone(s.Obs.Objects.Items), func(o cluster.Object) bool { return o.Name == name })
}

// LeaveFault returns the member's [Fault] if that is a reason to remove the member. Otherwise the code is empty.
func LeaveFault(s *engine.State, m *view.Member) (plan.Code, string) {
	if code, message := Fault(s, m); code == CorruptedRemoval || code == LeavePending {
		return code, message
	}
	return "", ""
}
