package objects

import (
	"fmt"

	"muster/cluster"
	"muster/internal/plan"
	"muster/plays/internal/engine"
)

const codeCROrphaned plan.Code = "cr-orphaned"

func init() {
	Part.AddChecks(engine.Check{
		Code:     codeCROrphaned,
		Severity: plan.Warning,
		Rank:     180,
		Summary:  "an EtcdMember describes a member that is not in etcd",
		Meaning: "k0s never deletes the EtcdMember of a member that has left. Before v1.35.5, its Joined condition also stays " +
			"True.",
		Cure: "Delete the object.",
		Play: plan.RepairCR,
		Find: findOrphanedObjects,
	})
}

func findOrphanedObjects(r *engine.Report) {
	for _, o := range r.Objects() {
		if code, message := strayFault(r.State, o); code == codeCROrphaned {
			f := r.About(o.Name, "%s", message)
			if o.MemberID == 0 {
				f.ByHand("A controller may be about to write it, so muster leaves it. If none is joining, delete it with kubectl.")
			}
		}
	}
}

func describeOrphan(o cluster.Object) string {
	if o.MemberID == 0 {
		return fmt.Sprintf("object %s has no status, and no member has that name", o.Name)
	}
	message := fmt.Sprintf("object %s holds the ID %s, which is not in etcd", o.Name, o.MemberID)
	if o.Joined == cluster.ConditionTrue {
		message += ", and still says Joined"
	}
	return message
}
