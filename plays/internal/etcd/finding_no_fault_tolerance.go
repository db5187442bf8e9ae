package etcd

import (
	"fmt"
	"slices"

	"muster/internal/plan"
	"muster/plays/internal/engine"
	"muster/plays/internal/view"
)

const NoFaultTolerance plan.Code = "no-fault-tolerance"

func init() {
	part.AddChecks(engine.Check{
		Code:     NoFaultTolerance,
		Severity: plan.Warning,
		Rank:     260,
		Summary:  "the next failure costs quorum",
		Meaning:  "The healthy voters are only just a majority. With a single voter that is by design, and the severity is info.",
		Cure:     "Run three or five voters, and repair or remove any that is down.",
		Find:     findNoFaultTolerance,
	})
}

func findNoFaultTolerance(r *engine.Report) {
	t := r.Tally()
	if !r.Confirmed || !r.MarginKnown() || t.Margin() != 0 {
		return
	}
	f := r.AboutCluster("%d of %s healthy and %d needed: the next failure costs quorum",
		t.Healthy, view.Count(t.Voters, "voter"), t.Quorum())
	if t.Voters == 1 {
		f.Severity = plan.Info
	}
	if t.Healthy < t.Voters {
		return
	}
	if r.Only() != nil {
		f.Message = "it has one controller, by design"
		f.ByHand("Nothing needs to be done but to keep backups.")
		return
	}
	f.ByHand("Join further controllers, to make three or five.")
	if i := slices.IndexFunc(r.DataHosts, r.RemovedWithData); i >= 0 && r.Has(plan.Rejoin) {
		removed := r.DataHosts[i].ID
		f.Remedy = fmt.Sprintf("%s is in the inventory but is not a member: bring it back, or join another controller.", removed)
		f.Host = removed
		f.Request = plan.Request{Play: plan.Rejoin, Host: removed}
	}
}
