package objects

import (
	"fmt"

	"muster/cluster"
	"muster/internal/plan"
	"muster/plays/internal/engine"
)

const codeCRDuplicate plan.Code = "cr-duplicate"

func init() {
	Part.AddChecks(engine.Check{
		Code:     codeCRDuplicate,
		Severity: plan.Warning,
		Rank:     50,
		Summary:  "an EtcdMember under an old name holds a live member's ID",
		Meaning: "The host was renamed. The finding is critical if the old EtcdMember has spec.leave set, because k0s may then " +
			"remove the live member.",
		Cure: "Delete the object under the old name.",
		Play: plan.RepairCR,

		// It is critical with spec.leave, which k0s may carry out while any other voter is down.
		ForbidsReboot: func(f plan.Finding, _ cluster.HostID) bool { return f.Severity == plan.Critical },
		Find:          findDuplicateObjects,
	})
}

func findDuplicateObjects(r *engine.Report) {
	for _, o := range r.Objects() {
		if code, message := strayFault(r.State, o); code == codeCRDuplicate {
			f := r.AboutMember(r.Member(o.MemberID), "%s", message)
			if o.Leave {
				f.Severity = plan.Critical
			}
		}
	}
}

func describeDuplicate(o cluster.Object) string {
	message := fmt.Sprintf("object %s, under an old name, holds this member's ID", o.Name)
	if o.Leave {
		message += " and has spec.leave set: k0s may remove the live member"
	}
	return message
}
