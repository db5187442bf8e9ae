package join

import (
	"muster/cluster"
	"muster/internal/plan"
	"muster/plays/internal/engine"
	"muster/plays/internal/etcd"
	"muster/plays/internal/k0s/controller"
	"muster/plays/internal/view"
)

func init() {
	Part.AddChecks(engine.Check{
		Code:     etcd.RunUnfinished,
		Severity: plan.Warning,
		Rank:     45,
		Summary:  "a play has taken a controller out of service, and has not brought it back",
		Meaning: "recover, restore, rejoin, add-member and replace-member leave a record on each host until it has joined. " +
			"Unless that run is still at work, it was cut off or has failed.",
		Cure: "Apply its plan again: `muster history` gives the command. If the plan is lost, have the host join.",
		Find: findUnfinished,

		BlocksUpgrade: true,
	})
}

func findUnfinished(r *engine.Report) {
	for _, h := range r.Controllers() {
		if h.Unfinished == nil || h.Service.Active || h.Etcd.Running {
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
			// The plan that was cut off had accepted the same.
			joinsAsVoter := !controller.VersionOf(r.Helper(0).Host.K0s.DiskVersion).JoinsAsLearner()
			f.Request = plan.Request{Play: plan.AddMember, Host: h.ID, AllowOutage: r.Tally().Voters == 1 && joinsAsVoter}
		}
	}
}
