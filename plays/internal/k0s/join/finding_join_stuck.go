package join

import (
	"cmp"

	"muster/cluster"
	"muster/internal/plan"
	"muster/plays/internal/engine"
	"muster/plays/internal/view"
)

func init() {
	Part.AddChecks(engine.Check{
		Code:     "join-stuck",
		Severity: plan.Warning,
		Rank:     47,
		Summary:  "k0s is trying to join, and cannot",
		Meaning: "k0s runs on a host without data and without a member. It cannot reach the join API, its token is refused, or it " +
			"exits before it gets that far. The finding says which.",
		Cure: "Open the way to the join API, and k0s joins by itself. If the token is at fault, have the host rejoin.",
		Play: plan.Rejoin,
		Find: findStuckJoins,
	})
}

// joinTakesSeconds is several times what k0s needs from its start to a member's first data.
const joinTakesSeconds = 30

func findStuckJoins(r *engine.Report) {
	for _, h := range r.Controllers() {
		if !joinIsStuck(r.State, h) {
			continue
		}
		switch join := h.K0s.Join; {
		case join == nil:
			f := r.AboutHost(h, "%s has no member, and %s", view.NameOf(h), view.DescribeExit(h))
			f.Remedy = "Mend what that line names. If it is the token, have the host rejoin, which makes a new one."
		case cannotReach(join):
			f := r.AboutHost(h, "k0s on %s is trying to join by %s, and a connection to there is %s", view.NameOf(h), join.URL, join.Path)
			f.ByHand("Let %s reach %s, in the firewalls and in any load balancer. k0s then joins by itself.", view.NameOf(h), join.URL)
		default:
			f := r.AboutHost(h, "k0s on %s is trying to join by %s, and fails: %s", view.NameOf(h), join.URL,
				cmp.Or(join.Error, "the port is open, and k0s logs the reason only when it gives up"))
			f.Remedy = "Have it rejoin, which gives it a new token."
		}
	}
}

func cannotReach(join *cluster.JoinAttempt) bool {
	return join.Path == cluster.PathBlocked || join.Path == cluster.PathRefused
}

func joinIsStuck(s *engine.State, h *cluster.Host) bool {
	if !s.NoMemberOn(h) || h.Etcd.HasData || !h.Service.Active || s.AtWork() {
		return false
	}
	if join := h.K0s.Join; join != nil {
		betweenStarts := h.Service.Start == ""
		return cannotReach(join) || h.Service.AgeSeconds >= joinTakesSeconds || join.Error != "" && (betweenStarts || h.Vitals.Exit.Line != "")
	}
	return view.CauseOf(h) != view.NotFailing
}
