package engine

import (
	"fmt"

	"muster/cluster"
	"muster/internal/plan"
	"muster/plays/internal/view"
)

// Gaps says what could not be established. Any gap makes an audit incomplete.
func (s *State) Gaps() []string {
	gaps := s.hostGaps()
	gaps = append(gaps, s.memberGaps()...)
	for _, h := range s.DataHosts {
		if m := s.PossibleMember(h); m != nil {
			gaps = append(gaps, fmt.Sprintf("%s may be a removed controller, or have the data of the member %s", view.NameOf(h), m))
		}
	}
	switch {
	case len(s.DataHosts) == 0:
	case s.Contested:
		gaps = append(gaps, "which of the etcd clusters is the real one is unknown")
	case len(s.Members) == 0:
		gaps = append(gaps, "no etcd gave its member list, so member IDs, health and quorum are unknown")
	case !s.APIAnswered() && s.Distribution.UnreadAPI != "":
		gaps = append(gaps, s.Distribution.UnreadAPI)
	}
	gaps = append(gaps, s.deepGaps()...)
	if difference := s.CrossCheckFails(); difference != "" {
		gaps = append(gaps, difference)
	}
	return gaps
}

func (s *State) memberGaps() (gaps []string) {
	for _, m := range s.Members {
		if m.Host == nil && m.Health == cluster.HealthUnknown {
			gaps = append(gaps, fmt.Sprintf("the health of %s is unknown", m))
		}
	}
	return gaps
}

// UnreachableGaps are those of [State.Gaps] that follow from the hosts which could not be read.
// A member without a host is taken to be on one of those.
func (s *State) UnreachableGaps() (gaps []string) {
	for _, h := range s.unread() {
		gaps = append(gaps, describeUnread(h))
	}
	if members := s.memberGaps(); len(members) <= len(gaps) {
		gaps = append(gaps, members...)
	}
	return gaps
}

func (s *State) unread() (hosts []*cluster.Host) {
	for i := range s.Obs.Hosts {
		if s.Obs.Hosts[i].Failure != nil {
			hosts = append(hosts, &s.Obs.Hosts[i])
		}
	}
	return hosts
}

func describeUnread(h *cluster.Host) string {
	return fmt.Sprintf("%s could not be read (%s)", h.ID, h.Failure.Cause)
}

// gapsFor leaves out what could not have added to the plan. A named member has been found or not, and a start needs only
// the hosts. A play that rebuilds the cluster refuses what it cannot see, unless the operator has declared it lost.
func (s *State) gapsFor(requests []plan.Request) (gaps []string) {
	for _, request := range requests {
		named := request.Member != 0 || request.Host != ""
		if request.Play.Spec().Rebuilds {
			continue
		}
		if request.Play.Spec().OnlyStarts {
			gaps = s.hostGaps()
		} else if !named || len(s.Members) == 0 && s.Only() == nil {
			return s.Gaps()
		}
	}
	return gaps
}

func (s *State) hostGaps() (gaps []string) {
	for i := range s.Obs.Hosts {
		switch h := &s.Obs.Hosts[i]; {
		case h.Failure != nil:
			gaps = append(gaps, describeUnread(h))
		case view.CannotBeAsked(h):
			gaps = append(gaps, describeUnasked(h))
		case s.IsUnaudited(h):
			gaps = append(gaps, fmt.Sprintf("%s has %s, which muster cannot audit", view.NameOf(h), unauditedNames[h.Unaudited]))
		}
	}
	return gaps
}

func describeUnasked(h *cluster.Host) string {
	gap := fmt.Sprintf("etcd on %s could not be asked, and may be well (%s)", h.ID, h.Etcd.Problem)
	if h.Etcd.NoCurl {
		gap += ": install curl there, or allow SSH forwarding"
	}
	return gap
}

var unauditedNames = map[cluster.Distribution]string{
	cluster.K3s: "a k3s server", cluster.RKE2: "an RKE2 server", cluster.PlainEtcd: "an etcd of its own",
}

// IsUnaudited leaves out MKE 3, whose managers are listed for their names alone.
func (s *State) IsUnaudited(h *cluster.Host) bool {
	return h.Unaudited != "" && !h.Worker && !s.Obs.MKE3
}

// deepGaps are what a deep audit was asked for, and could not get.
func (s *State) deepGaps() (gaps []string) {
	var compared cluster.Hash
	for _, h := range s.DataHosts {
		deep := h.Vitals.Deep
		if deep == nil {
			continue
		}
		if deep.Seconds == 0 {
			gaps = append(gaps, fmt.Sprintf("the disk of %s was not measured, since etcd gave no metrics", view.NameOf(h)))
		}
		switch hash := deep.Hash; {
		case hash.Problem != "":
			gaps = append(gaps, fmt.Sprintf("the data of %s was not compared: %s", view.NameOf(h), hash.Problem))
		case hash.Missing:
		case compared.Revision != 0 && compared.CompactRevision != hash.CompactRevision:
			gaps = append(gaps, fmt.Sprintf("the data of %s was not compared: it is compacted to another revision", view.NameOf(h)))
		default:
			compared = hash
		}
	}
	return gaps
}
