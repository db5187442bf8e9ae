package report

import (
	"bytes"
	"encoding/csv"
	"encoding/json"
	"encoding/xml"
	"strings"
	"testing"
	"unicode"

	"github.com/charmbracelet/x/ansi"
	"github.com/prometheus/common/expfmt"
	"github.com/prometheus/common/model"

	"muster/agent"
	"muster/cluster"
	"muster/internal/plan"
	"muster/plays"
)

const hostile = "=cmd|'/c x'!A1 <script>alert(1)</script> [a](http://b) @all \x1b[2J\u009b\u202e\n``` \"q\""

func auditOf(text string) *agent.Audit {
	return &agent.Audit{Clusters: []plays.Diagnosis{
		{Name: "well", Complete: true, Voters: new(3), HealthyVoters: new(3), Quorum: new(2), Tolerates: new(1)},
		{Name: "unseen", Gaps: []string{text}, Targets: []string{text}, Upgrade: plays.UpgradeIsUnknown, UpgradeNote: text},
		{
			Name: cluster.Name(text), Labels: map[string]string{"a": text}, Complete: true,
			Voters: new(2), HealthyVoters: new(2), Tolerates: new(0),
			Hosts:   []plays.HostReport{{ID: cluster.HostID(text), Hostname: text, Version: text}},
			Members: []plays.MemberReport{{ID: 1<<64 - 1, Name: text, Verdict: plays.Verdict("cr-status-never-written")}},
			Findings: []plan.Finding{
				{
					Code: "hostname-invalid", Severity: plan.Critical,
					Subject: text, Message: text, Remedy: text, Command: "muster " + text,
				},
				{Code: "no-fault-tolerance", Severity: plan.Warning, Ignored: text},
			},
		},
	}}
}

func render(t *testing.T, audit *agent.Audit, format Format) string {
	t.Helper()
	var out bytes.Buffer
	if err := Audit(&out, audit, Options{Format: format, All: true, FailOn: plan.Warning}); err != nil {
		t.Fatal(err)
	}
	return out.String()
}

func TestNoFormatPassesOnWhatATerminalObeys(t *testing.T) {
	for _, format := range AuditFormats {
		out := render(t, auditOf(hostile), format)
		if strings.ContainsFunc(out, func(r rune) bool { return r != '\n' && !unicode.IsPrint(r) }) {
			t.Errorf("%s: %q", format, out)
		}
	}
}

func TestJSONKeepsTextExactlyAndUnknownAsNull(t *testing.T) {
	var read agent.Audit
	out := render(t, auditOf(hostile), JSON)
	if err := json.Unmarshal([]byte(out), &read); err != nil || read.Clusters[2].Name != hostile ||
		!strings.Contains(out, `"tolerates": null`) || !strings.Contains(out, `"id": "ffffffffffffffff"`) {
		t.Errorf("%v: %s", err, out)
	}
}

func TestNoCSVCellIsAFormula(t *testing.T) {
	for _, text := range []string{hostile, "+1", "-1", "@a", " =1", "\t=1"} {
		rows, err := csv.NewReader(strings.NewReader(render(t, auditOf(text), CSV))).ReadAll()
		if err != nil || len(rows) != 5 {
			t.Fatal(rows, err)
		}
		for _, row := range rows {
			for _, cell := range row {
				if strings.IndexAny(strings.TrimSpace(cell), "=+-@") == 0 {
					t.Errorf("%q would be run", cell)
				}
			}
		}
	}
}

func TestHostTextIsNoMarkup(t *testing.T) {
	if page := render(t, auditOf(hostile), HTML); strings.Count(page, "<script>") != 1 || strings.Contains(page, `="http`) {
		t.Errorf("got %s", page)
	}
	prose, _, _ := strings.Cut(render(t, auditOf(hostile), Markdown), "````sh")
	for _, markup := range []string{" <script", " [a](", "@all", " ```", "cmd|"} {
		if strings.Contains(prose, markup) {
			t.Errorf("%q is in %s", markup, prose)
		}
	}
}

func TestJUnitFailsAsTheExitStatusWould(t *testing.T) {
	var read junitSuites
	if err := xml.Unmarshal([]byte(render(t, auditOf(hostile), JUnit)), &read); err != nil {
		t.Fatal(err)
	}
	if s := read.Suites; s[0].Failures+s[0].Errors != 0 || s[1].Errors != 1 || s[2].Failures != 1 || s[2].Skipped != 1 {
		t.Errorf("got %+v", s)
	}
}

func TestPrometheusLeavesTheUnknownOut(t *testing.T) {
	parser := expfmt.NewTextParser(model.LegacyValidation)
	families, err := parser.TextToMetricFamilies(strings.NewReader(render(t, auditOf(hostile), Prometheus)))
	if err != nil || len(families["muster_cluster_complete"].GetMetric()) != 3 ||
		len(families["muster_cluster_tolerated_failures"].GetMetric()) != 2 {
		t.Errorf("%v: %v", err, families)
	}
}

func TestTheTableFitsLeadsWithTheWorstAndRanksUnknownAsUnknown(t *testing.T) {
	audit := auditOf(strings.Repeat("very-long-名前.", 12))
	audit.Clusters[2].Findings[0].Command = ""
	audit.Clusters[1].Targets = nil
	out := render(t, audit, Table)
	for line := range strings.Lines(out) {
		if ansi.StringWidth(line) > pageWidth {
			t.Errorf("too wide: %s", line)
		}
	}
	_, ranking, _ := strings.Cut(out, "VOTERS TO SPARE")
	if rows := strings.Split(ranking, "\n"); !strings.HasPrefix(out, "very-long") ||
		strings.Fields(rows[1])[1] != "unknown" || strings.Fields(rows[2])[1] != "0" {
		t.Errorf("got\n%s", out)
	}
}

func TestWithoutQuorumTheHeadlineCountsTheVotersThatRun(t *testing.T) {
	lost := plays.Diagnosis{
		Name: "edge", Complete: true, Voters: new(3), HealthyVoters: new(0), Tolerates: new(0),
		Findings: []plan.Finding{{Code: plan.NoQuorum, Severity: plan.Critical}},
		Members:  []plays.MemberReport{{Verdict: "no-quorum"}, {Verdict: "member-down"}, {Verdict: "member-down"}},
	}
	out := render(t, &agent.Audit{Clusters: []plays.Diagnosis{lost}}, Table)
	if !strings.HasPrefix(out, "edge: 1 of 3 voters seen running, quorum lost\n") {
		t.Errorf("got\n%s", out)
	}
}

func TestAnAuditThatIsWrittenByClusterIsTheSameJSON(t *testing.T) {
	audit := auditOf(hostile)
	audit.Clusters = append(audit.Clusters, audit.Clusters...)
	var whole strings.Builder
	if err := writeJSON(&whole, audit); err != nil || render(t, audit, JSON) != whole.String() {
		t.Errorf("got %v and\n%s\nwant\n%s", err, render(t, audit, JSON), whole.String())
	}
}

func TestAHashInQuotesBeginsNoComment(t *testing.T) {
	for command, want := range map[string]string{
		"muster audit -i 'site # 1.yaml'":      "Try:\n  muster audit -i 'site # 1.yaml'\n",
		"cat 'a # b' # it's a comment # still": "Try:\n  cat 'a # b'\n  # it's a comment # still\n",
		"# only a comment":                     "Try:\n  # only a comment\n",
	} {
		var out strings.Builder
		if err := Suggestion(&out, "Try:", command); err != nil || out.String() != want {
			t.Errorf("got %v and %q, want %q", err, out.String(), want)
		}
	}
}
