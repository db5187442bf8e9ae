package report

import (
	"encoding/csv"
	"io"
	"strconv"
	"strings"

	"muster/agent"
	"muster/cluster"
	"muster/internal/plan"
)

// auditCSV has a row for each finding, and one for a cluster that has none.
func auditCSV(w io.Writer, audit *agent.Audit) error {
	header := []string{
		"cluster", "complete", "voters", "healthyVoters", "tolerates", "severity", "code",
		"subject", "host", "message", "remedy", "ignored",
	}
	var rows [][]string
	for _, shard := range audit.MissingShards {
		rows = append(rows, []string{"", "false", "", "", "", "", "", "", "", describeMissing(shard), "", ""})
	}
	for _, c := range byTolerance(audit) {
		findings := c.Findings
		if len(findings) == 0 {
			findings = []plan.Finding{{}}
		}
		for _, f := range findings {
			rows = append(rows, []string{
				string(c.Name), strconv.FormatBool(c.Complete), numberOrEmpty(c.Voters), numberOrEmpty(c.HealthyVoters), numberOrEmpty(c.Tolerates),
				string(f.Severity), string(f.Code), f.Subject, string(f.Host), f.Message, f.Remedy, f.Ignored,
			})
		}
	}
	return writeCSV(w, header, rows)
}

func writeCSV(w io.Writer, header []string, rows [][]string) error {
	for _, row := range rows {
		for i := range row {
			row[i] = csvCell(row[i])
		}
	}
	return csv.NewWriter(w).WriteAll(append([][]string{header}, rows...))
}

func numberOrEmpty(n *int) string {
	if n == nil {
		return ""
	}
	return strconv.Itoa(*n)
}

// formulaAfterSemicolon matters where a spreadsheet splits at semicolons.
var formulaAfterSemicolon = strings.NewReplacer(";=", ";'=", ";+", ";'+", ";-", ";'-", ";@", ";'@")

// csvCell puts an apostrophe before what a spreadsheet would run as a formula.
func csvCell(text string) string {
	text = formulaAfterSemicolon.Replace(cluster.Printable(text))
	if start := strings.TrimLeft(text, ` "`); start != "" && strings.ContainsRune("=+-@", rune(start[0])) {
		return "'" + text
	}
	return text
}
