package report

import (
	"cmp"
	"fmt"
	"io"
	"maps"
	"regexp"
	"slices"
	"strings"

	"github.com/prometheus/client_golang/prometheus"

	"muster/agent"
	"muster/cluster"
	"muster/internal/plan"
	"muster/plays"
)

// AuditFormats are those that Audit takes.
var AuditFormats = []Format{Table, JSON, Markdown, CSV, JUnit, Prometheus, HTML}

// Audit writes an audit.
func Audit(w io.Writer, audit *agent.Audit, options Options) error {
	// The HTML page always has both views.
	if options.View == ByController && options.Format != HTML {
		return auditControllers(w, audit, options.Format)
	}
	switch options.Format {
	case JSON:
		return writeJSON(w, audit)
	case Markdown:
		return auditMarkdown(w, audit, options)
	case CSV:
		return auditCSV(w, audit)
	case JUnit:
		return auditJUnit(w, audit, options.FailOn)
	case Prometheus:
		return writeMetrics(w, func(out chan<- prometheus.Metric) { collectAudit(out, audit) })
	case HTML:
		return auditHTML(w, audit, options)
	default:
		return auditTable(w, audit, options)
	}
}

func describeMissing(shard agent.Shard) string { return "shard " + shard.String() + " is missing" }

var severityTones = map[plan.Severity]tone{plan.Critical: bad, plan.Warning: doubtful}

func auditTable(w io.Writer, audit *agent.Audit, options Options) error {
	p := newPage(w)
	ready := readinessOf(audit)
	if ready != nil {
		p.readiness(ready)
	}
	for _, c := range worstFirst(audit) {
		if options.All || !healthy(c) || len(c.NotChecked) > 0 {
			p.gap()
			p.diagnosis(c, options)
		}
	}
	ranking, well := rank(audit, options.All)
	if len(ranking) > 2 {
		p.gap()
		p.table(0, ranking)
	}
	p.gap()
	if well != "" {
		p.say(0, good, "%s", well)
	}
	p.say(0, strong, "%s", tally(audit))
	// The headline is repeated, since only the end of a long report stays on the screen.
	if ready != nil {
		p.say(0, strong, "%s", ready.Headline)
	}
	return p.flush()
}

// rank returns a table of the clusters that need attention, or of all, and a sentence that counts the healthy ones.
func rank(audit *agent.Audit, all bool) (rows [][]string, summary string) {
	rows = [][]string{{"CLUSTER", "VOTERS TO SPARE", "HEALTHY VOTERS", "WORST"}}
	well := map[tolerance]int{}
	for _, c := range byTolerance(audit) {
		if healthy(c) {
			well[clusterTolerance(c)]++
		}
		if all || !healthy(c) {
			rows = append(rows, []string{string(c.Name), clusterTolerance(c).String(), voters(c), cmp.Or(string(worst(c)), "-")})
		}
	}
	if len(well) == 0 {
		return rows, ""
	}
	total, parts := 0, []string{}
	for _, t := range slices.Sorted(maps.Keys(well)) {
		phrase := t.phrase()
		if t == noEtcd || t == externalEtcd {
			phrase = "with " + phrase
		}
		total += well[t]
		parts = append(parts, fmt.Sprintf("%d %s", well[t], phrase))
	}
	return rows, fmt.Sprintf("Healthy: %s (%s).", Count(total, "cluster"), strings.Join(parts, ", "))
}

func (p *page) diagnosis(c plays.Diagnosis, options Options) {
	p.say(0, strong, "%s: %s", c.Name, headline(c))
	for _, f := range c.Findings {
		p.finding(f)
	}
	for _, gap := range c.Gaps {
		// An unreachable host is already reported as a finding.
		if !slices.Contains(c.UnreachableGaps, gap) {
			p.notSeen(gap)
		}
	}
	for _, what := range c.NotChecked {
		p.say(2, faint, "Not checked: %s.", what)
	}
	if len(c.Members) > 0 {
		p.gap()
		p.table(2, memberRows(c))
	} else if options.All {
		rows := [][]string{{"HOST", "HOSTNAME", "VERSION"}}
		for _, h := range c.Hosts {
			rows = append(rows, []string{string(h.ID), h.Hostname, h.Version})
		}
		p.table(2, rows)
	}
	if first, ok := c.Next(); ok && first.Command != "" {
		p.gap()
		p.command(2, "Next: ", nextCommand(c, options.Flags))
	} else if ok {
		p.gap()
		p.say(2, strong, "Next: %s", first.Remedy)
		if quoted := conditionalCommand.FindStringSubmatch(first.Remedy); quoted != nil {
			p.command(2, "That command in full: ", withFlags(quoted[1], options.Flags))
		}
	}
}

// conditionalCommand ends a remedy that only a person can judge, and that therefore has no Command.
var conditionalCommand = regexp.MustCompile("run `(muster run [^`]+)`\\.$")

func (p *page) finding(f plan.Finding) {
	if f.Ignored != "" {
		p.say(2, faint, "IGNORED %s: %s (%s)", f.Code, f.Subject, f.Ignored)
		return
	}
	p.say(2, severityTones[f.Severity], "%s %s: %s", strings.ToUpper(string(f.Severity)), f.Code, f.Subject)
	if f.MKEVerdict != "" {
		p.say(4, normal, "MKE's verdict: %s.", f.MKEVerdict)
	}
	p.say(4, normal, "%s", sentence(f.Message))
	if f.Severity != plan.Info {
		p.say(4, normal, "Cure: %s", f.Remedy)
	}
}

// sentence only adds the full stop: the first word may be a name whose letter case matters.
func sentence(text string) string {
	if strings.HasSuffix(text, "?") {
		return text
	}
	return strings.TrimSuffix(text, ".") + "."
}

func memberRows(c plays.Diagnosis) [][]string {
	rows := [][]string{{"MEMBER", "NAME", "ROLE", "HEALTH", "VERDICT"}}
	for _, m := range c.Members {
		name := cmp.Or(m.Name, "("+peerAddress(m)+")")
		rows = append(rows, []string{m.ID.String(), name, role(m), string(m.Health), string(m.Verdict)})
	}
	return rows
}

func peerAddress(m plays.MemberReport) string {
	return cluster.Member{PeerURLs: []string{m.PeerURL}}.PeerAddress()
}

func role(m plays.MemberReport) string {
	switch {
	case m.Leader:
		return "leader"
	case m.Learner:
		return "learner"
	}
	return "voter"
}
