package plays

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"muster/cluster"
)

// Verdict sums up a member: the code of its worst finding, or one of the two
// values below.
type Verdict string

// The verdicts of a member with no finding.
const (
	VerdictHealthy Verdict = "healthy"
	VerdictUnknown Verdict = "unknown"
)

// Diagnosis is the audit of one cluster. Its numbers are nil where unknown.
type Diagnosis struct {
	Name         cluster.Name         `json:"name"`
	Labels       map[string]string    `json:"labels,omitempty"`
	Distribution cluster.Distribution `json:"distribution,omitempty"`
	// ExternalEtcd is set if the cluster's etcd runs elsewhere, and so was not audited.
	ExternalEtcd bool `json:"externalEtcd,omitempty"`
	// Complete is false if some host or source could not be seen; Gaps says which.
	Complete      bool     `json:"complete"`
	Gaps          []string `json:"gaps,omitempty"`
	Voters        *int     `json:"voters"`
	HealthyVoters *int     `json:"healthyVoters"`
	Quorum        *int     `json:"quorum"`
	// Tolerates is how many more voters may fail; 0 if quorum is lost already.
	Tolerates *int           `json:"tolerates"`
	Hosts     []HostReport   `json:"hosts"`
	Members   []MemberReport `json:"members"`
	// Findings are ordered worst first.
	Findings []Finding `json:"findings"`
}

// HostReport is a host's line in an audit.
type HostReport struct {
	ID       cluster.HostID    `json:"id"`
	Address  string            `json:"address"`
	Labels   map[string]string `json:"labels,omitempty"`
	Hostname string            `json:"hostname"`
	Version  string            `json:"version"`
	Error    string            `json:"error"`
	// Instance is the same wherever one machine is listed, in any cluster.
	Instance cluster.Instance `json:"instance,omitempty"`
	// SameAs is the earlier entry of this cluster that leads to the same machine.
	SameAs cluster.HostID `json:"sameAs,omitempty"`
}

// MemberReport is a member's line in an audit.
type MemberReport struct {
	ID      cluster.MemberID `json:"id"`
	Name    string           `json:"name"`
	PeerURL string           `json:"peerURL"`
	Host    cluster.HostID   `json:"host,omitempty"`
	Learner bool             `json:"learner"`
	Leader  bool             `json:"leader"`
	Health  cluster.Health   `json:"health"`
	Verdict Verdict          `json:"verdict"`
}

// Diagnose finds what is wrong with a cluster. A known target version decides
// alone how bad a mixed-case name is; otherwise the controllers' versions do.
func Diagnose(obs *cluster.Observation, target Version) Diagnosis {
	r := callRoll(obs)
	d := Diagnosis{
		Name: obs.Name, Labels: obs.Labels, Distribution: cmp.Or(r.unaudited(), r.distribution()), Gaps: r.gaps(),
		Hosts: []HostReport{}, Members: []MemberReport{}, Findings: r.offer(r.findings(target)),
	}
	d.ExternalEtcd = len(r.holders) == 0 && slices.ContainsFunc(obs.Hosts, func(h cluster.Host) bool {
		return h.K0s.Storage == cluster.ExternalEtcd || h.Pod.ExternalEtcd
	})
	d.Complete = len(d.Gaps) == 0
	for _, h := range obs.Hosts {
		report := HostReport{
			ID: h.ID, Address: h.Address, Labels: h.Labels, Hostname: h.Hostname, Instance: h.Instance, SameAs: r.aliases[h.ID],
			Version: cmp.Or(h.K0s.Version, h.K0s.DiskVersion, h.Pod.Version),
		}
		if h.Failure != nil {
			report.Error = h.Failure.Error()
		}
		d.Hosts = append(d.Hosts, report)
	}
	for _, m := range r.members {
		report := MemberReport{
			ID: m.ID, Name: m.Name, PeerURL: m.PeerURL(), Learner: m.Learner,
			Leader: m.ID == r.leader, Health: m.health, Verdict: r.verdict(m, d.Findings),
		}
		if m.host != nil {
			report.Host = m.host.ID
		}
		d.Members = append(d.Members, report)
	}
	if t := r.tally(); t.Voters > 0 {
		d.Voters, d.HealthyVoters, d.Quorum = &t.Voters, &t.Healthy, new(t.Quorum())
		if r.marginKnown() {
			d.Tolerates = new(max(t.Margin(), 0))
		}
	}
	return d
}

func (r *roll) findings(target Version) []Finding {
	all := append([]Finding{}, slices.Concat(
		r.clusterFindings(), r.memberFindings(), r.objectFindings(), r.hostFindings(), r.aliasFindings(),
		r.configFindings(), r.platformFindings(), r.nameFindings(target))...)
	sortFindings(all)
	return all
}

func sortFindings(all []Finding) {
	slices.SortStableFunc(all, func(a, b Finding) int {
		return cmp.Or(
			cmp.Compare(b.Severity.Rank(), a.Severity.Rank()),
			cmp.Compare(precedence(a.Code), precedence(b.Code)))
	})
}

func (r *roll) marginKnown() bool {
	return r.first(func(m *member) bool { return !m.Learner && m.health == cluster.HealthUnknown }) == nil
}

// verdict picks from findings, which are sorted. What is wrong with the
// membership comes before what is wrong with a name, whatever the severity.
func (r *roll) verdict(m *member, findings []Finding) Verdict {
	ofName := []Code{HostnameMixedCase, HostnameInvalid, HostnameDuplicate, HostnameDrift, PeerAddressDrift, ConfigInvalid}
	verdict := VerdictHealthy
	for _, f := range findings {
		switch {
		case f.MemberID != m.ID || f.Code == HostUnreachable:
		case !slices.Contains(ofName, f.Code):
			return Verdict(f.Code)
		case verdict == VerdictHealthy && f.Severity != Info:
			verdict = Verdict(f.Code)
		}
	}
	switch {
	case m.health == cluster.Unhealthy && r.quorumLost():
		return Verdict(NoQuorum)
	case m.health != cluster.Healthy || !r.objectsKnown():
		return VerdictUnknown
	}
	return verdict
}

func (r *roll) hostGaps() []string {
	var gaps []string
	for _, h := range r.obs.Hosts {
		switch {
		case h.Failure != nil:
			gaps = append(gaps, fmt.Sprintf("%s could not be read (%s)", h.ID, h.Failure.Cause))
		case h.Etcd.Running && h.Etcd.Access == cluster.AccessNone:
			gaps = append(gaps, describeUnasked(&h))
		case r.isUnaudited(&h):
			gaps = append(gaps, fmt.Sprintf("%s has %s, which muster cannot audit", nameOf(&h), unauditedNames[h.Unaudited]))
		}
	}
	return gaps
}

func describeUnasked(h *cluster.Host) string {
	gap := fmt.Sprintf("etcd on %s could not be asked, and may be well (%s)", h.ID, h.Etcd.Problem)
	if strings.Contains(h.Etcd.Problem, "no curl") {
		gap += ": install curl there, or allow SSH forwarding"
	}
	return gap
}

var unauditedNames = map[cluster.Distribution]string{
	cluster.K3s: "a k3s server", cluster.RKE2: "an RKE2 server", cluster.PlainEtcd: "an etcd of its own",
}

// isUnaudited leaves out MKE 3, whose managers are listed for their names alone.
func (r *roll) isUnaudited(h *cluster.Host) bool {
	return h.Unaudited != "" && !h.Worker && !r.obs.MKE3
}

// unaudited names the control plane of a cluster that has none that muster knows.
func (r *roll) unaudited() cluster.Distribution {
	for _, h := range r.controllers() {
		if r.isUnaudited(h) && r.distribution() == cluster.NoDistribution {
			return h.Unaudited
		}
	}
	return ""
}

// gaps says what could not be established.
func (r *roll) gaps() []string {
	gaps := r.hostGaps()
	for _, m := range r.members {
		if m.host == nil && m.health == cluster.HealthUnknown {
			gaps = append(gaps, fmt.Sprintf("the health of %s is unknown", m))
		}
	}
	for _, h := range r.holders {
		if m := r.possibleMember(h); m != nil {
			gaps = append(gaps, fmt.Sprintf("%s may be a removed controller, or have the data of the member %s", nameOf(h), m))
		}
	}
	switch {
	case r.contested:
		gaps = append(gaps, "which of the etcd clusters is the real one is unknown")
	case len(r.holders) > 0 && len(r.members) == 0:
		gaps = append(gaps, "no etcd gave its member list, so member IDs, health and quorum are unknown")
	case len(r.holders) > 0 && !r.objectsKnown() && r.distribution() == cluster.OpenShift:
		gaps = append(gaps, "the nodes and Machines could not be read")
	case len(r.holders) > 0 && !r.objectsKnown() && r.distribution() == cluster.K0s:
		gaps = append(gaps, "the EtcdMember objects could not be read")
	}
	if dispute := r.disputedList(); dispute != "" {
		gaps = append(gaps, dispute)
	}
	return gaps
}

// disputedList holds etcd's list against `k0s etcd member-list`. The latter
// may show fewer members, but never one that etcd does not have.
func (r *roll) disputedList() string {
	for _, h := range r.holders {
		for _, peerURL := range h.K0s.MemberList {
			if r.confirmed && r.first(func(m *member) bool { return slices.Contains(m.PeerURLs, peerURL) }) == nil {
				return fmt.Sprintf("`k0s etcd member-list` on %s shows a member that etcd's own list lacks", h.ID)
			}
		}
	}
	return ""
}
