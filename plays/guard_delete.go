package plays

import (
	"fmt"
	"slices"
	"strings"

	"muster/cluster"
)

const leasePrefix = "k0s-ctrl-"

// mayCallAPI guards every step that goes through the Kubernetes API of its host.
func (r *roll) mayCallAPI(step Step) Decision {
	if helper := r.memberAt(step.Host); helper == nil || helper.health != cluster.Healthy {
		if r.overtaken(step) {
			return skip("%s, on which this was to run, has been taken out by a later step", step.Host)
		}
		d := refuse(RefusedUnseen, "bring that voter back, or make a new plan",
			"refusing to %s: the member on %s is not healthy", step.deed(), step.Host).briefly()
		// With its guard off, OpenShift's operator restarts the two voters that are left.
		if step.Replacement != nil {
			d.Patience = Starting
		}
		return d
	}
	if !r.objectsKnown() {
		d := refuse(RefusedUnseen, "bring it back, then apply again", "refusing to %s: the Kubernetes API does not answer", step.deed())
		d.Patience = Starting
		return d
	}
	return proceed()
}

func (s Step) deed() string {
	if s.Action == ActionDeleteObject {
		return "delete " + s.Resource.String()
	}
	return "take the step " + string(s.Action)
}

func judgeDelete(r *roll, step Step) Decision {
	what := step.Resource
	switch d := r.mayCallAPI(step); {
	case d.Ruling == Skip && what.Kind == cluster.KindEtcdMember && pendingDelete(r, step) != "":
		return outOfReach("%s is still there, and %s; repair-cr deletes it", what, d.Note)
	case d.Ruling == Skip:
		return d
	case d.Ruling != Go && (step.Finding == CRDuplicate || step.Finding == CROrphaned):
		// This is the cure, and no mere clean-up: a start that follows would set off a duplicate's leave.
		return d.briefly()
	case d.Patience == Starting && step.Replacement == nil:
		return outOfReach("%s is out of reach: the Kubernetes API does not answer", what).briefly()
	case d.Ruling != Go:
		return d
	case step.Replacement != nil:
		return r.mayDeleteReplaced(step)
	case what.Kind == cluster.KindEtcdMember:
		return r.mayDeleteObject(step)
	case what.Kind != cluster.KindLease && what.Kind != cluster.KindControlNode && (what.Kind != cluster.KindNode || step.Return == nil):
		return refuse(RefusedWrongPlay, "make a new plan", "refusing to delete %s in this play", what)
	}
	// A lease, a ControlNode or a Node has only its name to say whose it is.
	name := strings.TrimPrefix(step.Resource.Name, leasePrefix)
	for _, m := range r.members {
		if m.objectName() == name || m.host != nil &&
			(strings.EqualFold(m.host.Hostname, name) || strings.EqualFold(m.host.K0s.NodeName, name)) {
			return skip("%s now belongs to the live member %s", what, m)
		}
	}
	return proceed()
}

// mayDeleteObject never lets a live member's only object go: k0s writes one
// only when it starts, and nothing can ask a member without one to leave.
func (r *roll) mayDeleteObject(step Step) Decision {
	o, exists := r.object(step.Resource.Name)
	switch bearers := r.bearers(step.Resource.Name); {
	case !exists:
		return done("the object is gone already")
	case len(bearers) > 0:
		return skip("object %s now belongs to the live member %s", o.Name, bearers[0])
	case o.MemberID != step.MemberID && o.MemberID != 0:
		return skip("object %s now holds another ID, %s", o.Name, o.MemberID)
	case o.MemberID == 0 && step.Finding == CROrphaned:
		return skip("object %s has no status, and a joining controller may be about to write it", o.Name)
	}
	if m := r.member(o.MemberID); m != nil {
		if _, own := r.ownObject(m); !own {
			return refuse(RefusedLiveMember, "if it has spec.leave set, "+unsetLeave+"; a restart of k0s there then writes the right object",
				"refusing to delete object %s: it is the only one of the live member %s", o.Name, m)
		}
	}
	return proceed()
}

func pendingDelete(r *roll, step Step) string {
	if step.Replacement != nil {
		return r.pendingOnPlatform(r.gone(step.Resource), step.Resource.String()+" is still there")
	}
	if step.Resource.Kind != cluster.KindEtcdMember {
		return ""
	}
	if !r.objectsKnown() {
		return "the objects cannot be read"
	}
	if o, exists := r.object(step.Resource.Name); exists && (o.MemberID == step.MemberID || o.MemberID == 0) {
		return fmt.Sprintf("object %s is still there", step.Resource.Name)
	}
	return ""
}

func projectDelete(r *roll, step Step) {
	if step.Resource.Kind == cluster.KindEtcdMember {
		r.dropObject(step.Resource.Name)
	}
}

func (r *roll) dropObject(name string) {
	r.obs.Objects.Items = slices.DeleteFunc(slices.Clone(r.obs.Objects.Items), func(o cluster.Object) bool { return o.Name == name })
}
