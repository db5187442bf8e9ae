package plays

import (
	"fmt"
	"slices"
	"strings"

	"muster/cluster"
)

const leasePrefix = "k0s-ctrl-"

func judgeDelete(r *roll, step Step) Decision {
	what := fmt.Sprintf("%s %s", step.Kind, step.Name)
	if helper := r.memberAt(step.Host); helper == nil || helper.health != cluster.Healthy {
		return refuse(RefusedUnseen, "bring that voter back, or make a new plan",
			"refusing to delete %s: the member on %s is not healthy", what, step.Host).briefly()
	}
	if !r.objectsKnown() {
		return skip("%s is out of reach: the Kubernetes API does not answer", what).briefly()
	}
	if step.Kind == cluster.KindEtcdMember {
		return r.mayDeleteObject(step)
	}
	// A lease or a ControlNode has only its name to say whose it is.
	name := strings.TrimPrefix(step.Name, leasePrefix)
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
	o, exists := r.object(step.Name)
	switch bearers := r.bearers(step.Name); {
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
			return refuse(RefusedLiveMember, "if it has spec.leave set, unset that; a restart of k0s there then writes the right object",
				"refusing to delete object %s: it is the only one of the live member %s", o.Name, m)
		}
	}
	return proceed()
}

func pendingDelete(r *roll, step Step) string {
	if step.Kind != cluster.KindEtcdMember {
		return ""
	}
	if !r.objectsKnown() {
		return "the objects cannot be read"
	}
	if o, exists := r.object(step.Name); exists && (o.MemberID == step.MemberID || o.MemberID == 0) {
		return fmt.Sprintf("object %s is still there", step.Name)
	}
	return ""
}

func projectDelete(r *roll, step Step) {
	if step.Kind == cluster.KindEtcdMember {
		r.dropObject(step.Name)
	}
}

func (r *roll) dropObject(name string) {
	r.obs.Objects.Items = slices.DeleteFunc(slices.Clone(r.obs.Objects.Items), func(o cluster.Object) bool { return o.Name == name })
}
