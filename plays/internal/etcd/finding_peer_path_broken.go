package etcd

import (
	"fmt"
	"slices"
	"strings"

	"muster/cluster"
	"muster/internal/plan"
	"muster/plays/internal/engine"
	"muster/plays/internal/view"
)

func init() {
	part.AddChecks(engine.Check{
		Code:     "peer-path-broken",
		Severity: plan.Warning,
		Rank:     18,
		Latent:   true,
		Summary:  "a new connection does not get from one peer to another",
		Meaning: "The port is blocked, large packets are lost, a name does not resolve, or TLS is refused. Connections that are " +
			"open may still work, but a member that restarts would not come back. It is critical once a member is cut off.",
		Cure: "Mend the network or the certificate that the finding names. Restart nothing before that.",

		// The finding is about one end of each path, and a reboot of either would strand it.
		ForbidsReboot: engine.OfAnyHost,
		Find:          findBrokenPaths,
	})
}

func findBrokenPaths(r *engine.Report) {
	broken := BrokenPaths(r.State)
	for len(broken) > 0 {
		h := hostAtFault(r.State, broken[0])
		reportPaths(r, h, slices.DeleteFunc(slices.Clone(broken), func(p BrokenPath) bool { return hostAtFault(r.State, p) != h }))
		broken = slices.DeleteFunc(broken, func(p BrokenPath) bool { return hostAtFault(r.State, p) == h })
	}
}

// hostAtFault picks the end of a broken path that the finding is about.
// If only one end is cut off from the quorum, it is that end. Otherwise it is the end at which the cure is applied.
func hostAtFault(s *engine.State, p BrokenPath) *cluster.Host {
	nearVotes, farVotes := s.MemberOn(p.From).IsHealthy(), p.To.IsHealthy()
	curedNear := p.State == cluster.PathRejectsTLS || p.State == cluster.PathUnresolved
	if !nearVotes && farVotes || nearVotes == farVotes && curedNear {
		return p.From
	}
	return p.To.Host
}

func reportPaths(r *engine.Report, h *cluster.Host, paths []BrokenPath) {
	// A member at the wrong address also has its certificate refused, which is only a consequence.
	first := paths[max(0, slices.IndexFunc(paths, func(p BrokenPath) bool { return p.State != cluster.PathRejectsTLS }))]
	f := r.AboutHost(h, "%s", first)
	if len(paths) > 1 {
		f.Message += fmt.Sprintf("; in all, %d paths between %s and its peers fail", len(paths), h.ID)
	}
	cure := strings.ToUpper(first.cure()[:1]) + first.cure()[1:]
	m := r.MemberOn(h)
	if m.IsHealthy() || view.CannotBeAsked(h) {
		f.Message += "; open connections still work, but a member that restarts would not come back"
		f.ByHand("%s. Restart no controller before that.", cure)
		return
	}
	f.Severity = plan.Critical
	f.Explains = true
	f.ByHand("%s. The members' data is sound.", cure)
	// A voter that was added at an address which its peers cannot reach has taken the quorum with it.
	if loss := r.Loss(); loss != nil && m != nil && !m.Started() && r.Has(plan.Recover) {
		f.ComesFirst = true
		f.ByHand("The data on %s is sound. If %s has joined from the wrong network, stop k0s there and correct its peer address. "+
			"Then go back to a cluster without it, which it joins anew.", view.HostList(loss.Survivors), view.NameOf(h))
		f.Request = recoverRequest(loss)
		f.OnlyIf = fmt.Sprintf("its peers cannot be made to reach %s", m.PeerAddress())
	}
}
