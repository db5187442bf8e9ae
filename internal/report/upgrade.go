package report

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"

	"muster/agent"
	"muster/cluster"
	"muster/internal/plan"
	"muster/plays"
)

// A readiness is the answer for a fleet that was audited for an upgrade.
type readiness struct {
	Headline string
	// Basis gives the date and the versions that run.
	Basis   string
	Reasons []reason
}

// A reason groups the clusters that have the same verdict for the same cause. A blocked cluster is listed under each of its causes.
type reason struct {
	Verdict  plays.Readiness
	Cause    string
	Clusters []cluster.Name
	// Cure is empty unless it is the same for all of them.
	Cure string
}

// Title returns a heading such as "Blocked by version-skew: 3 clusters".
func (r reason) Title() string {
	var lead string
	// A finding's code is one word, and any other cause is a sentence.
	switch isCode := !strings.Contains(r.Cause, " "); {
	case r.Verdict == plays.UpgradeIsBlocked && isCode:
		lead = "Blocked by " + r.Cause
	case r.Verdict == plays.UpgradeIsBlocked:
		lead = "Blocked, since " + r.Cause
	case r.Verdict == plays.UpgradeIsReady:
		lead = strings.TrimSuffix("Ready, and "+r.Cause, ", and ")
	default:
		lead = strings.TrimSuffix("Unknown, since "+r.Cause, ", since ")
	}
	return lead + ": " + Count(len(r.Clusters), "cluster")
}

// Names lists all the clusters if they need attention, and only a few if they are ready.
func (r reason) Names() string {
	if r.Verdict == plays.UpgradeIsReady {
		return Some(r.Clusters)
	}
	return join(r.Clusters)
}

var verdictOrder = []plays.Readiness{plays.UpgradeIsBlocked, plays.UpgradeIsUnknown, plays.UpgradeIsReady}

// readinessOf is nil if no cluster was judged for a target.
func readinessOf(audit *agent.Audit) *readiness {
	var paths []string
	counts := map[plays.Readiness]int{}
	for _, c := range audit.Clusters {
		counts[verdictOf(c)]++
		if path := describePath(c.Targets); path != "" && !slices.Contains(paths, path) {
			paths = append(paths, path)
		}
	}
	if len(paths) == 0 {
		return nil
	}
	headline := fmt.Sprintf("%d of %d ready for %s", counts[plays.UpgradeIsReady], len(audit.Clusters), strings.Join(paths, " or "))
	for _, verdict := range []plays.Readiness{plays.UpgradeIsBlocked, plays.UpgradeIsUnknown} {
		if counts[verdict] > 0 {
			headline += fmt.Sprintf("; %d %s", counts[verdict], verdict)
		}
	}
	if n := len(audit.MissingShards); n > 0 {
		headline += fmt.Sprintf("; the clusters of %s are not counted", Count(n, "missing shard"))
	}
	return &readiness{
		Headline: headline + ".",
		Basis:    fmt.Sprintf("Audited %s. Running now: %s.", describeTime(audit.CreatedAt), describeVersions(audit)),
		Reasons:  reasonsOf(audit),
	}
}

// verdictOf is unknown for a cluster that was audited without a target, as one part of a merged audit may have been.
func verdictOf(c plays.Diagnosis) plays.Readiness { return cmp.Or(c.Upgrade, plays.UpgradeIsUnknown) }

func describePath(targets []string) string {
	if last := len(targets) - 1; last > 0 {
		return targets[last] + " by way of " + join(targets[:last])
	}
	return join(targets)
}

// describeVersions counts a cluster with mixed versions under each of them.
func describeVersions(audit *agent.Audit) string {
	counts := map[string]int{}
	for _, c := range audit.Clusters {
		versions := map[string]bool{}
		for _, h := range c.Hosts {
			if h.Version != "" && !h.Worker {
				versions[h.Version] = true
			}
		}
		if len(versions) == 0 {
			versions["an unknown version"] = true
		}
		for version := range versions {
			counts[version]++
		}
	}
	var parts []string
	for _, version := range slices.Sorted(maps.Keys(counts)) {
		parts = append(parts, version+" on "+Count(counts[version], "cluster"))
	}
	return join(parts)
}

func reasonsOf(audit *agent.Audit) []reason {
	var all reasons
	for _, c := range audit.Clusters {
		switch c.Upgrade {
		case "":
			all.add(c, "it was audited without a target", "")
		case plays.UpgradeIsBlocked:
			for _, f := range c.Findings {
				if f.Fails(plan.Critical) {
					all.add(c, cmp.Or(f.Reason, string(f.Code)), f.Remedy)
				}
			}
		default:
			all.add(c, c.UpgradeNote, "")
		}
	}
	slices.SortStableFunc(all, func(a, b reason) int {
		return cmp.Or(
			cmp.Compare(slices.Index(verdictOrder, a.Verdict), slices.Index(verdictOrder, b.Verdict)),
			cmp.Compare(len(b.Clusters), len(a.Clusters)))
	})
	return all
}

type reasons []reason

func (all *reasons) add(c plays.Diagnosis, cause, cure string) {
	i := slices.IndexFunc(*all, func(r reason) bool { return r.Verdict == verdictOf(c) && r.Cause == cause })
	if i < 0 {
		*all = append(*all, reason{Verdict: verdictOf(c), Cause: cause, Clusters: []cluster.Name{c.Name}, Cure: cure})
		return
	}
	r := &(*all)[i]
	if r.Clusters[len(r.Clusters)-1] != c.Name {
		r.Clusters = append(r.Clusters, c.Name)
	}
	if r.Cure != cure {
		r.Cure = ""
	}
}

func (p *page) readiness(r *readiness) {
	tones := map[plays.Readiness]tone{plays.UpgradeIsBlocked: bad, plays.UpgradeIsUnknown: doubtful, plays.UpgradeIsReady: good}
	p.say(0, strong, "%s", r.Headline)
	p.say(0, faint, "%s", r.Basis)
	for _, why := range r.Reasons {
		p.gap()
		p.say(0, tones[why.Verdict], "%s", why.Title())
		p.say(2, normal, "%s", why.Names())
		if why.Cure != "" {
			p.say(2, normal, "Cure: %s", why.Cure)
		}
	}
}

func (s sheet) readiness(r *readiness) {
	s.block("## %s", strings.TrimSuffix(r.Headline, "."))
	s.block("%s", r.Basis)
	for _, why := range r.Reasons {
		s.block("**%s.** %s.", why.Title(), why.Names())
		if why.Cure != "" {
			s.block("Cure: %s", why.Cure)
		}
	}
}
