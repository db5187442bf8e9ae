package report

import (
	"encoding/xml"
	"io"
	"strings"

	"muster/agent"
	"muster/cluster"
	"muster/internal/plan"
	"muster/plays"
)

type junitSuites struct {
	XMLName xml.Name     `xml:"testsuites"`
	Name    string       `xml:"name,attr"`
	Suites  []junitSuite `xml:"testsuite"`
}

type junitSuite struct {
	Name     string      `xml:"name,attr"`
	Tests    int         `xml:"tests,attr"`
	Failures int         `xml:"failures,attr"`
	Errors   int         `xml:"errors,attr"`
	Skipped  int         `xml:"skipped,attr"`
	Cases    []junitCase `xml:"testcase"`
}

type junitCase struct {
	Class   string        `xml:"classname,attr"`
	Name    string        `xml:"name,attr"`
	Failure *junitMessage `xml:"failure"`
	Error   *junitMessage `xml:"error"`
	Skipped *junitMessage `xml:"skipped"`
	Output  string        `xml:"system-out,omitempty"`
}

type junitMessage struct {
	Message string `xml:"message,attr"`
	Text    string `xml:",chardata"`
}

// auditJUnit writes a test suite for each cluster.
// Each finding is a test, which fails if the finding is at least as severe as failOn.
// One more test has an error if the cluster was not fully seen.
func auditJUnit(w io.Writer, audit *agent.Audit, failOn plan.Severity) error {
	all := junitSuites{Name: "muster"}
	for _, shard := range audit.MissingShards {
		all.Suites = append(all.Suites, suiteOf(plays.Diagnosis{Name: "shards", Gaps: []string{describeMissing(shard)}}, failOn))
	}
	for _, c := range audit.Clusters {
		all.Suites = append(all.Suites, suiteOf(c, failOn))
	}
	return all.write(w)
}

func (all junitSuites) write(w io.Writer) error {
	text, err := xml.MarshalIndent(all, "", "  ")
	if err == nil {
		_, err = io.WriteString(w, xml.Header+string(text)+"\n")
	}
	return err
}

func suiteOf(c plays.Diagnosis, failOn plan.Severity) junitSuite {
	name := cluster.Printable(string(c.Name))
	suite := junitSuite{Name: name, Tests: 1 + len(c.Findings), Cases: []junitCase{{Class: name, Name: "seen completely"}}}
	if c.Incomplete() {
		suite.Errors++
		suite.Cases[0].Error = &junitMessage{Message: cluster.Printable(strings.Join(c.Gaps, "; "))}
	}
	if c.Upgrade != "" {
		test := junitCase{Class: name, Name: cluster.Printable("ready for " + describePath(c.Targets))}
		verdict := &junitMessage{Message: cluster.Printable(string(c.Upgrade)), Text: cluster.Printable(c.UpgradeNote)}
		switch {
		case c.Upgrade == plays.UpgradeIsReady:
			test.Output = verdict.Text
		case c.Upgrade == plays.UpgradeIsBlocked && plan.Finding{Severity: plan.Critical}.Fails(failOn):
			suite.Failures++
			test.Failure = verdict
		default:
			suite.Skipped++
			test.Skipped = verdict
		}
		suite.Tests++
		suite.Cases = append(suite.Cases, test)
	}
	for _, f := range c.Findings {
		test := junitCase{Class: name, Name: cluster.Printable(string(f.Code) + ": " + f.Subject)}
		if f.Reason != "" {
			test.Name += cluster.Printable(" (" + f.Reason + ")")
		}
		switch {
		case f.Ignored != "":
			suite.Skipped++
			test.Skipped = &junitMessage{Message: cluster.Printable(f.Ignored)}
		case f.Fails(failOn):
			suite.Failures++
			test.Failure = &junitMessage{Message: cluster.Printable(f.Message), Text: cluster.Printable(f.Remedy)}
		default:
			test.Output = cluster.Printable(f.Message)
		}
		suite.Cases = append(suite.Cases, test)
	}
	return suite
}
