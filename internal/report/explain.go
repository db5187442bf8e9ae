package report

import (
	"io"
	"strings"

	"muster/agent"
	"muster/internal/plan"
)

type explanations struct {
	agent.Header
	Findings []plan.Explanation        `json:"findings"`
	Refusals []plan.RefusalExplanation `json:"refusals"`
}

// Explanations writes a list if it is given several findings, and otherwise explains one code in full.
// That code may be both a finding's and a refusal's.
func Explanations(w io.Writer, findings []plan.Explanation, refusals []plan.RefusalExplanation, format Format) error {
	if format == JSON {
		return writeJSON(w, &explanations{agent.Header{APIVersion: agent.APIVersion, Kind: "Explanations"}, findings, refusals})
	}
	p := newPage(w)
	if len(findings) > 1 {
		p.listCodes(findings, refusals)
		return p.flush()
	}
	for _, e := range findings {
		p.explainFinding(e)
	}
	for _, e := range refusals {
		p.gap()
		p.say(0, strong, "%s (refusal)", e.Code)
		p.gap()
		p.say(0, normal, "%s", e.Meaning)
		p.gap()
		p.say(0, normal, "Way on: %s", e.WayOn)
	}
	return p.flush()
}

func (p *page) listCodes(findings []plan.Explanation, refusals []plan.RefusalExplanation) {
	for _, e := range findings {
		p.say(0, severityTones[e.Severity], "%s (%s)", e.Code, e.Severity)
		p.say(4, normal, "%s", e.Summary)
	}
	var codes []string
	for _, e := range refusals {
		codes = append(codes, string(e.Code))
	}
	p.gap()
	p.say(0, normal, "Refusals: %s", strings.Join(codes, ", "))
	p.gap()
	p.command(0, "More: ", "muster explain CODE")
}

func (p *page) explainFinding(e plan.Explanation) {
	p.say(0, strong, "%s (%s): %s", e.Code, e.Severity, e.Summary)
	if e.MKEVerdict != "" {
		p.say(0, normal, "MKE's verdict: %s.", e.MKEVerdict)
	}
	p.gap()
	p.say(0, normal, "%s", e.Meaning)
	p.gap()
	p.say(0, normal, "Cure: %s", e.Cure)
	if e.Play != "" {
		p.say(0, normal, "Play: %s (see `muster run --help`)", e.Play)
	}
}
