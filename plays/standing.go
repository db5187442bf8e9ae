package plays

import (
	"slices"

	"muster/cluster"
	"muster/plays/internal/spec"
	"muster/plays/internal/view"
)

// Standing is who belongs to a cluster, and who says so.
type Standing struct {
	Identity cluster.Identity
	// Witnesses are the hosts whose linearizable list is Identity's.
	Witnesses []cluster.HostID
	// Seats are the hosts that were read and stand for a voter. A lock must be
	// held on Quorum of them, so that any two runs meet on one.
	Seats  []cluster.HostID
	Quorum int
	// Absent are the members that were not found healthy. What the witnesses
	// hear of them belongs in the observation.
	Absent []cluster.Member
	// Disputed is set if two sources list different members, as they briefly do
	// while the membership changes.
	Disputed bool
	// Strangers are the members whose data lies on silent hosts, and that an etcd
	// with quorum does not list, by the host of that etcd. Whether it has removed
	// them belongs in the observation: if not, they are of another cluster.
	Strangers map[cluster.HostID][]cluster.MemberID
	// Troubled are the OpenShift nodes whose machine config needs a closer look,
	// each with its host if muster reached that.
	Troubled []TroubledNode
}

// TroubledNode is an entry of [Standing.Troubled]: a Node, and its Host if muster has read that.
type TroubledNode = spec.TroubledNode

// StandingOf reads the membership from an observation.
func StandingOf(obs *cluster.Observation) Standing {
	s := distributions.StateOf(obs)
	standing := Standing{
		Identity:  s.Identity,
		Strangers: s.Strangers(),
		Disputed:  s.CrossCheckFails() != "" || slices.ContainsFunc(s.ForeignHosts, s.SharesCA),
	}
	standing.Seats, standing.Quorum = s.LockHosts()
	if troubled := s.Distribution.Troubled; troubled != nil {
		standing.Troubled = troubled(s)
	}
	for _, m := range s.Members {
		if !m.IsHealthy() {
			standing.Absent = append(standing.Absent, m.Member)
		}
	}
	for _, h := range s.Controllers() {
		if s.MemberOn(h).IsHealthy() {
			standing.Witnesses = append(standing.Witnesses, h.ID)
		}
	}
	return standing
}

// Unsettled gives the progress of every learner and unstarted voter. If there
// is any, look again after a while and put this in the new look's Earlier:
// one look cannot tell joining from stuck.
func Unsettled(obs *cluster.Observation) []cluster.Progress { return view.New(obs).Unsettled() }
