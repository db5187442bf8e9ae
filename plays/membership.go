package plays

import (
	"cmp"
	"slices"

	"muster/cluster"
	"muster/internal/plan"
	"muster/plays/internal/plain"
	"muster/plays/internal/view"
)

// Membership is who belongs to a cluster, and who says so.
type Membership struct {
	Identity cluster.Identity
	// Healthy are the hosts whose linearizable list is Identity's or, where there are no members, those that serve.
	Healthy []cluster.HostID
	// LockHosts are the voters' hosts that could be read. A run must lock Quorum of them, so that any two runs compete for at
	// least one lock.
	LockHosts []cluster.HostID
	Quorum    int
	// Unhealthy are the members that were not found healthy. The caller should ask the healthy members whether they are connected to
	// them.
	Unhealthy []cluster.Member
	// Disputed is set if two sources list different members, as they briefly do
	// while the membership changes.
	Disputed bool
	// UnlistedIDs maps the host of each etcd with quorum to the member IDs that it does not list, and that were found in the
	// data of a stopped etcd or under another cluster ID. The caller should ask that etcd whether it has removed them. If
	// not, they belong to another cluster.
	UnlistedIDs map[cluster.HostID][]cluster.MemberID
	// Uninstalled are the listed hosts that have no k0s with which they could join. The caller should read their Setup, and
	// that of the healthy members.
	Uninstalled []cluster.HostID
	// InDoubt is set if no quorum is seen, or if the quorum that is seen may be that of a cluster which a recovery has
	// replaced. The caller should then read each host's [cluster.Stored].
	InDoubt bool
	// UnderOtherCAs have a cluster's ID, and another etcd CA than some host with the same ID. The caller should read their
	// [cluster.Stored] in any case, or a member whose CA was made anew would pass for lost.
	UnderOtherCAs []cluster.HostID
	// Missing is set in a cluster without quorum. It maps each survivor's host to the voters whose hosts could not be read.
	// The caller should ask that survivor whether it is connected to them.
	Missing map[cluster.HostID][]cluster.Member
	// Troubled are the OpenShift nodes whose machine config must be read in full,
	// each with its host if muster reached that.
	Troubled []plan.TroubledNode
}

// MembershipOf reads the membership from an observation.
func MembershipOf(obs *cluster.Observation) Membership {
	s := distributions.StateOf(obs)
	isRival := func(h *cluster.Host) bool { return s.SharesCA(h) && !s.IsStale(h) }
	membership := Membership{
		Identity:      s.Identity,
		UnlistedIDs:   s.UnlistedIDs(),
		Disputed:      s.CrossCheckFails() != "" || slices.ContainsFunc(s.ForeignHosts, isRival),
		InDoubt:       len(s.DataHosts) > 0 && !s.Confirmed || slices.ContainsFunc(s.ForeignHosts, isRival),
		UnderOtherCAs: s.UnderOtherCAs(),
		Missing:       map[cluster.HostID][]cluster.Member{},
	}
	if loss := s.Loss(); loss != nil && !loss.StartsWouldDo() {
		for _, voter := range loss.With(view.OutOfReach) {
			for _, h := range loss.Survivors {
				membership.Missing[h.ID] = append(membership.Missing[h.ID], voter.Member.Member)
			}
		}
	}
	membership.LockHosts, membership.Quorum = s.LockHosts()
	if troubled := s.Distribution.Troubled; troubled != nil {
		membership.Troubled = troubled(s)
	}
	if uninstalled := s.Distribution.Uninstalled; uninstalled != nil {
		membership.Uninstalled = uninstalled(s)
	}
	for _, m := range s.Members {
		if !m.IsHealthy() {
			membership.Unhealthy = append(membership.Unhealthy, m.Member)
		}
	}
	for _, h := range s.Controllers() {
		if s.MemberOn(h).IsHealthy() || slices.Contains(s.Serving(), h) {
			membership.Healthy = append(membership.Healthy, h.ID)
		}
	}
	return membership
}

// IsAlone reports whether the cluster is a site with one controller, which was read.
func IsAlone(obs *cluster.Observation) bool { return view.New(obs).Only() != nil }

// Unsettled gives the progress of every learner and unstarted voter. If there
// is any, observe again after a while and put this in the new observation's Earlier:
// one observation cannot tell joining from stuck.
func Unsettled(obs *cluster.Observation) []cluster.Progress {
	return view.New(cmp.Or(plain.AsHosts(obs), obs)).Unsettled()
}
