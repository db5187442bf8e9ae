package report

import (
	"cmp"
	"io"
	"slices"

	"muster/agent"
	"muster/plays"
)

// View is a value of --view.
type View string

// The views of an audit.
const (
	ByFinding    View = "findings"
	ByController View = "controllers"
)

// ControllerFormats are those that have the view ByController.
var ControllerFormats = []Format{Table, Markdown, CSV, HTML}

var controllerTitles = []string{"ADDRESS", "HOSTNAME", "MEMBER", "OBJECT", "VERSION", "SHOULD BE NAMED"}

// controllerRows has a row for each controller, and one for each member that no listed host runs.
func controllerRows(c plays.Diagnosis) (rows [][]string) {
	for _, h := range c.Hosts {
		if h.Worker || h.SameAs != "" {
			continue
		}
		var m plays.MemberReport
		if i := slices.IndexFunc(c.Members, func(m plays.MemberReport) bool { return m.Host == h.ID }); i >= 0 {
			m = c.Members[i]
		}
		rows = append(rows, []string{string(h.ID), h.Hostname, m.Name, m.Object, h.Version, h.WantedName})
	}
	for _, m := range c.Members {
		if m.Host == "" {
			rows = append(rows, []string{peerAddress(m), "", cmp.Or(m.Name, m.ID.String()+" (never started)"), m.Object, "", ""})
		}
	}
	return rows
}

func auditControllers(w io.Writer, audit *agent.Audit, format Format) error {
	var rows [][]string
	for _, c := range audit.Clusters {
		for _, row := range controllerRows(c) {
			rows = append(rows, slices.Concat([]string{string(c.Name)}, row, []string{string(c.Upgrade)}))
		}
	}
	if format == CSV {
		for _, shard := range audit.MissingShards {
			rows = append(rows, []string{describeMissing(shard), "", "", "", "", "", "", ""})
		}
		return writeCSV(w, []string{"cluster", "address", "hostname", "member", "object", "version", "wantedName", "upgrade"}, rows)
	}
	rows = slices.Insert(rows, 0, slices.Concat([]string{"CLUSTER"}, controllerTitles, []string{"UPGRADE"}))
	headline := tally(audit)
	ready := readinessOf(audit)
	if ready != nil {
		headline = ready.Headline + " " + ready.Basis
	}
	for i, row := range rows {
		for k := range row {
			row[k] = cmp.Or(row[k], "-")
		}
		if ready == nil {
			rows[i] = row[:len(row)-1]
		}
	}
	if format == Markdown {
		s := newSheet(w)
		s.block("%s", headline)
		s.table(rows)
		return s.Flush()
	}
	p := newPage(w)
	p.say(0, strong, "%s", headline)
	p.gap()
	p.wideTable(rows)
	return p.flush()
}
