package report

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"al.essio.dev/pkg/shellescape"

	"muster/agent"
	"muster/cluster"
	"muster/internal/plan"
	"muster/plays"
)

// A tolerance orders clusters by how many more voters may fail, the worst first.
type tolerance int

// Values from 0 up are that many failures.
const (
	quorumLost       tolerance = -2
	toleranceUnknown tolerance = -1
	noEtcd           tolerance = 1000
	externalEtcd     tolerance = 1001
)

func clusterTolerance(c plays.Diagnosis) tolerance {
	switch {
	case slices.ContainsFunc(c.Findings, func(f plan.Finding) bool { return f.Code == plan.NoQuorum }):
		return quorumLost
	case c.Tolerates != nil:
		return tolerance(*c.Tolerates)
	case c.Complete && c.ExternalEtcd:
		return externalEtcd
	case c.Complete:
		return noEtcd
	}
	return toleranceUnknown
}

func (t tolerance) String() string {
	switch t {
	case quorumLost:
		return "no quorum"
	case toleranceUnknown:
		return "unknown"
	case noEtcd:
		return "no etcd"
	case externalEtcd:
		return "not audited"
	}
	return strconv.Itoa(int(t))
}

func (t tolerance) phrase() string {
	switch t {
	case quorumLost:
		return "quorum lost"
	case toleranceUnknown:
		return "tolerance unknown"
	case noEtcd:
		return "no etcd to audit"
	case externalEtcd:
		return "external etcd, which was not audited"
	case 0:
		return "can take no failure"
	}
	return "can take " + Count(int(t), "failure")
}

// worst is the severity of the worst finding that is not ignored, if any.
func worst(c plays.Diagnosis) plan.Severity {
	if i := slices.IndexFunc(c.Findings, func(f plan.Finding) bool { return f.Ignored == "" }); i >= 0 {
		return c.Findings[i].Severity
	}
	return ""
}

func healthy(c plays.Diagnosis) bool { return c.Complete && len(c.Findings) == 0 }

// worstFirst orders clusters by their worst finding, and then by tolerance.
func worstFirst(audit *agent.Audit) []plays.Diagnosis {
	return slices.SortedStableFunc(slices.Values(byTolerance(audit)), func(a, b plays.Diagnosis) int {
		return cmp.Compare(worst(b).Rank(), worst(a).Rank())
	})
}

func byTolerance(audit *agent.Audit) []plays.Diagnosis {
	return slices.SortedStableFunc(slices.Values(audit.Clusters), func(a, b plays.Diagnosis) int {
		return cmp.Or(cmp.Compare(clusterTolerance(a), clusterTolerance(b)), cmp.Compare(worst(b).Rank(), worst(a).Rank()))
	})
}

func voters(c plays.Diagnosis) string {
	if c.Voters == nil || c.HealthyVoters == nil || clusterTolerance(c) == quorumLost {
		return "-"
	}
	return fmt.Sprintf("%d of %d", *c.HealthyVoters, *c.Voters)
}

// votersInWords counts the healthy voters, or the running ones if quorum is lost.
// Without quorum no voter is healthy, and "0 of 3" would suggest a restore where starting one voter may be enough.
func votersInWords(c plays.Diagnosis) string {
	if clusterTolerance(c) != quorumLost {
		if c.RefusesWrites {
			return "refuses writes, " + voters(c) + " voters answer"
		}
		return voters(c) + " voters healthy"
	}
	running := 0
	for _, m := range c.Members {
		if !m.Learner && m.Verdict == plays.Verdict(plan.NoQuorum) {
			running++
		}
	}
	return fmt.Sprintf("%d of %d voters seen running", running, *c.Voters)
}

func headline(c plays.Diagnosis) string {
	facts := []string{clusterTolerance(c).phrase()}
	if i := slices.IndexFunc(c.Hosts, func(h plays.HostReport) bool { return h.Kine.Backend != "" }); i >= 0 && c.Voters == nil {
		facts = []string{"kine with " + string(c.Hosts[i].Kine.Backend)}
	}
	if c.Voters != nil {
		facts = slices.Insert(facts, 0, votersInWords(c))
	}
	if c.Upgrade != "" {
		facts = append(facts, "upgrade "+string(c.Upgrade))
	}
	if c.Upgrade == plays.UpgradeIsBlocked && c.UpgradeNote != "" {
		facts[len(facts)-1] += " (" + c.UpgradeNote + ")"
	}
	if c.Distribution != "" && c.Distribution != cluster.NoDistribution {
		facts = slices.Insert(facts, 0, string(c.Distribution))
	}
	return strings.Join(facts, ", ")
}

// nextCommand is the one thing to type for a cluster, if there is a finding.
func nextCommand(c plays.Diagnosis, flags []string) string {
	switch f, ok := c.Next(); {
	case !ok:
		return ""
	case f.Command == "":
		return "muster explain " + string(f.Code)
	default:
		return withFlags(f.Command, flags)
	}
}

func withFlags(command string, flags []string) string {
	return strings.TrimSpace(command + " " + shellescape.QuoteCommand(flags))
}

// tally sums an audit up in a sentence.
func tally(audit *agent.Audit) string {
	hosts, incomplete := 0, 0
	found := map[plan.Severity]int{}
	for _, c := range audit.Clusters {
		for _, h := range c.Hosts {
			if h.SameAs == "" {
				hosts++
			}
		}
		if !c.Complete {
			incomplete++
		}
		for _, f := range c.Findings {
			found[plan.Severity(severityOf(f))]++
		}
	}
	var parts []string
	for _, severity := range []plan.Severity{plan.Critical, plan.Warning, plan.Info, "ignored"} {
		if found[severity] > 0 {
			parts = append(parts, fmt.Sprintf("%d %s", found[severity], severity))
		}
	}
	text := fmt.Sprintf("%s, %s: %s.", Count(len(audit.Clusters), "cluster"), Count(hosts, "host"),
		cmp.Or(strings.Join(parts, ", "), "no findings"))
	if incomplete > 0 {
		text += fmt.Sprintf(" Not fully seen: %s.", Count(incomplete, "cluster"))
	}
	for _, shard := range audit.MissingShards {
		text += fmt.Sprintf(" Shard %s is missing.", shard)
	}
	return text
}
