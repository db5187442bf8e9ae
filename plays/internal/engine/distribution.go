// Package engine runs what the distributions declare: it finds by their checks,
// plans by their plays, and judges steps by their rules. It knows none of them.
package engine

import (
	"slices"
	"time"

	"muster/cluster"
	"muster/internal/op"
	"muster/internal/plan"
	"muster/plays/internal/view"
)

// A Distribution is all that muster decides differently for one kind of control
// plane. It lists what it has. What it leaves out, it does not have.
type Distribution struct {
	Name cluster.Distribution
	// Part has its own checks, rules and plays, and those that it takes from the etcd package.
	*Part

	// The rest is optional.

	// WithoutMembers replaces plays where the controllers keep no member, or are to be restored from a backup of such a one.
	WithoutMembers map[plan.Play]PlanFunc
	// Kubectl calls the Kubernetes API on a host.
	Kubectl func(*cluster.Host) op.Kubectl
	// Cures replace those of shared checks.
	Cures map[plan.Code]Cure
	// Refine replaces [Check.Refine] of shared checks.
	Refine map[plan.Code]func(*State, *Found)
	// RefineAll is given every finding afterwards.
	RefineAll func(*State, *Found)
	// ForbidsReboot adds [Check.ForbidsReboot] to shared checks.
	ForbidsReboot map[plan.Code]RebootBan
	// Supported refuses every play and step on a release that muster is not tested on.
	Supported func(*State) plan.Decision
	// Upgrade says whether an upgrade to [State.Targets] is due and can be judged. The findings say whether it is blocked.
	Upgrade func(*State) Upgrade
	// Instead says what to do in place of a play that the distribution lacks.
	Instead map[plan.Play]string
	// RecoverByHand gives the vendor's steps after a lost majority, where there is no play for that.
	RecoverByHand func(survivor *cluster.Host) string
	// BeforeFirstStop is set where there is recover and restore. It lists the files to check on each host, and the members
	// to look for from every host.
	BeforeFirstStop func(*State, op.Source) (map[cluster.HostID]op.RestoreFiles, []cluster.Member)
	// Expected says how to read the hosts that have lost all their files, for a recover or a restore. It may return nil.
	// It is asked of every distribution, since no host may show which one the cluster has.
	Expected func(*State, *cluster.Snapshot) *cluster.Expected
	// UnreadAPI is the gap to report if the Kubernetes API does not answer.
	UnreadAPI string
	// Troubled lists the nodes whose files must be compared with their config.
	Troubled func(*State) []plan.TroubledNode
	// Uninstalled lists the hosts that muster would have to install before they could join.
	Uninstalled func(*State) []cluster.HostID
}

// A PlanFunc adds the steps of the planner's request, or refuses it.
type PlanFunc func(*Planner)

// A Cure is what to do about a finding. Play is empty if only a person can.
type Cure struct {
	Play plan.Play
	Text string
}

// Distributions lists every distribution. The first is also used for hosts on which no control plane was seen.
type Distributions []*Distribution

// A State is a cluster as it was observed, or as a plan's steps would leave it.
type State struct {
	*view.View
	Distribution *Distribution
	// Targets are the versions that the cluster is to be upgraded through, the lowest first.
	Targets []string
	// CertWarning is how long before its end a certificate is reported.
	CertWarning time.Duration
	// Backups is nil unless they are to be judged.
	Backups *plan.Backups

	all Distributions
	// projected is set once a planned step has been applied to the view.
	projected bool
}

// StateOf joins an observation, and picks its distribution.
func (all Distributions) StateOf(obs *cluster.Observation) *State {
	v := view.New(obs)
	return &State{View: v, Distribution: all.Named(v.Distribution()), CertWarning: plan.DefaultCertWarning, all: all}
}

// Named returns that distribution, or the first if there is no such one.
func (all Distributions) Named(name cluster.Distribution) *Distribution {
	i := slices.IndexFunc(all, func(d *Distribution) bool { return d.Name == name })
	return all[max(i, 0)]
}

// Scratch returns a state that a projection may write to.
func (s *State) Scratch() *State { return s.with(view.Copy(s.Obs)) }

// Recomputed returns the state with its view built again, after a projection has changed the observation.
func (s *State) Recomputed() *State {
	next := s.with(s.Obs)
	next.projected = true
	return next
}

func (s *State) with(obs *cluster.Observation) *State {
	next := *s
	next.View = s.Of(obs)
	return &next
}

// IsProjected reports whether the state is one that planned steps would leave, and not one that was observed.
func (s *State) IsProjected() bool { return s.projected }

// Has reports whether the cluster's distribution has the play.
func (s *State) Has(play plan.Play) bool { return s.Distribution.Plays[play] != nil }

// RealID is the member's ID, or 0 for one that a plan expects to join: the
// planner has made that one up.
func (s *State) RealID(step plan.Step, m *view.Member) cluster.MemberID {
	if m == nil || s.projected && !slices.Contains(step.Before.IDs(), m.ID) {
		return 0
	}
	return m.ID
}

func (s *State) supported() plan.Decision {
	if s.Distribution.Supported == nil {
		return Go()
	}
	return s.Distribution.Supported(s)
}
