package etcd

import (
	"muster/cluster"
	"muster/internal/plan"
	"muster/plays/internal/engine"
	"muster/plays/internal/view"
)

// codeRunUnfinished is the finding of a play that is to be resumed, or undone from its leftovers.
const codeRunUnfinished plan.Code = "run-unfinished"

// UnfinishedCheck returns the check run-unfinished. join gives the request with which a host without a member would join.
func UnfinishedCheck(join func(*engine.State, *cluster.Host) plan.Request) engine.Check {
	return engine.Check{
		Code:     codeRunUnfinished,
		Severity: plan.Warning,
		Rank:     45,
		Summary:  "a play has taken a controller out of service, and has not brought it back",
		Meaning: "recover, restore, rejoin, add-member and replace-member leave a record on each host until it has joined. " +
			"Unless that run is still at work, it was cut off or has failed.",
		Cure: "Apply its plan again: `muster history` gives the command. If the plan is lost, have the host join.",
		Find: func(r *engine.Report) { findUnfinished(r, join) },

		BlocksUpgrade: true,
	}
}

func findUnfinished(r *engine.Report, join func(*engine.State, *cluster.Host) plan.Request) {
	for _, h := range r.Controllers() {
		if h.Unfinished == nil || view.ServiceOf(h).Active || h.Etcd.Running {
			continue
		}
		work := "a join"
		if h.Unfinished.Work == cluster.Recovery {
			work = "a recover or a restore"
		}
		f := r.AboutHost(h, "%s has taken %s out of service on %s, and has not brought it back",
			work, view.NameOf(h), view.Date(h.Unfinished.Since))
		switch {
		case !r.Confirmed || r.Helper(0) == nil:
			f.ByHand("Apply its plan again: `muster history` gives the command. If the plan is lost, run the same play again.")
		case r.MemberOn(h) != nil:
			f.Request = plan.Request{Play: plan.Rejoin, Host: h.ID}
		default:
			f.Request = join(r.State, h)
		}
	}
}
