package plays

import (
	"slices"
	"strings"

	"muster/cluster"
)

// objectsKnown reports whether this cluster's own API server gave the objects.
func (r *roll) objectsKnown() bool {
	return r.confirmed && r.holds(r.obs.Host(r.obs.Objects.From))
}

func (r *roll) objects() []cluster.Object {
	if !r.objectsKnown() {
		return nil
	}
	return r.obs.Objects.Items
}

func (r *roll) object(name string) (cluster.Object, bool) {
	i := slices.IndexFunc(r.objects(), func(o cluster.Object) bool { return o.Name == name })
	if i < 0 {
		return cluster.Object{}, false
	}
	return r.objects()[i], true
}

// objectName is the name under which k0s writes the member's object.
func (m *member) objectName() string { return strings.ToLower(strings.TrimSpace(m.Name)) }

// bearers lists the members whose current name the object bears.
func (r *roll) bearers(name string) []*member {
	return slices.DeleteFunc(slices.Clone(r.members), func(m *member) bool {
		return !m.Started() || m.objectName() != name
	})
}

// ownObject returns the object that bears the member's current name and holds
// its ID. One with no status at all joins by name, if the name is unique.
func (r *roll) ownObject(m *member) (cluster.Object, bool) {
	o, ok := r.object(m.objectName())
	return o, ok && m.Started() && (o.MemberID == m.ID || o.MemberID == 0 && len(r.bearers(o.Name)) == 1)
}

// mistakenObject returns the object that stands in the place of the member's
// own, by name or by address, and holds another ID.
func (r *roll) mistakenObject(m *member) (cluster.Object, bool) {
	if _, ok := r.ownObject(m); ok {
		return cluster.Object{}, false
	}
	for _, o := range r.objects() {
		if o.MemberID != 0 && o.MemberID != m.ID && (o.Name == m.objectName() || m.at(o.PeerAddress)) {
			return o, true
		}
	}
	return cluster.Object{}, false
}

// objectVerdict judges a started voter by its object. It is empty if all is
// well. The leave verdicts take the member's own ID under its current name:
// a leftover spec.leave on an old object must never get a voter removed.
func (r *roll) objectVerdict(m *member) Code {
	if !r.objectsKnown() || !m.Started() || m.Learner {
		return ""
	}
	o, own := r.ownObject(m)
	_, mistaken := r.mistakenObject(m)
	switch {
	case mistaken:
		return CRIDMismatch
	case !own && !r.expectsObject(m):
		return ""
	case !own:
		return CRMissing
	case o.MemberID == 0 || o.Joined == "":
		return CRStatusNeverWritten
	case o.Leave && o.Joined == cluster.ConditionFalse:
		return CorruptedRemoval
	case o.Leave:
		return LeavePending
	case o.Joined != cluster.ConditionTrue:
		return CRStatusStale
	}
	return ""
}

// expectsObject goes by the member's k0s version or, where that is unknown, by
// whether the cluster has such objects at all.
func (r *roll) expectsObject(m *member) bool {
	if m.host != nil {
		if v := parseVersion(m.host.K0s.DiskVersion); v.known() {
			return v.writesObjects()
		}
	}
	return !r.obs.Objects.Unsupported
}

// strayVerdict judges an object that is no member's own. It is empty for one
// that is, and for one that a member's next start will write over.
func (r *roll) strayVerdict(o cluster.Object) Code {
	switch {
	case len(r.bearers(o.Name)) > 0:
		return ""
	case r.member(o.MemberID) != nil:
		return CRDuplicate
	case r.first(func(m *member) bool {
		mistaken, ok := r.mistakenObject(m)
		return ok && mistaken.Name == o.Name && r.objectVerdict(m) == CRIDMismatch
	}) != nil:
		return ""
	}
	return CROrphaned
}

// unsetLeave is the way out for a member that should stay. k0s v1.34.3 may
// carry out a leave that it has seen once, though the object no longer asks.
const unsetLeave = "unset spec.leave and audit again, since k0s may still carry out a leave that it has seen"

// armedLeaves lists the objects that ask a live member to leave. k0s may carry
// one out whenever health or leadership changes.
func (r *roll) armedLeaves() []cluster.Object {
	return slices.DeleteFunc(slices.Clone(r.objects()), func(o cluster.Object) bool {
		return !o.Leave || r.member(o.MemberID) == nil
	})
}

// leaveAsked reports whether a start of the member would cancel a leave.
func (r *roll) leaveAsked(m *member) bool {
	o, own := r.ownObject(m)
	return own && o.Leave
}
