package report

import (
	"io"
	"strings"

	"muster/agent"
	"muster/cluster"
	"muster/internal/plan"
	"muster/plays"
)

type explanations struct {
	agent.Header
	Findings []plan.Explanation        `json:"findings"`
	Refusals []plan.RefusalExplanation `json:"refusals"`
	Plays    []playExplanation         `json:"plays,omitempty"`
}

type playExplanation struct {
	Play          plan.Play              `json:"play"`
	Summary       string                 `json:"summary"`
	Help          string                 `json:"help"`
	Distributions []cluster.Distribution `json:"distributions"`
	Flags         []string               `json:"flags"`
}

var explanationsHeader = agent.Header{APIVersion: agent.APIVersion, Kind: "Explanations"}

// PlayExplanation writes a play's help as JSON.
func PlayExplanation(w io.Writer, play plan.Play) error {
	spec := play.Spec()
	e := playExplanation{Play: play, Summary: spec.Summary, Help: spec.Help, Flags: []string{}}
	e.Distributions, _ = plays.DistributionsWith(play)
	for _, flag := range spec.Takes {
		e.Flags = append(e.Flags, flag.String())
	}
	return writeJSON(w, &explanations{explanationsHeader, []plan.Explanation{}, []plan.RefusalExplanation{}, []playExplanation{e}})
}

// Explanations writes a list if it is given several findings, and otherwise explains one code in full.
// That code may be both a finding's and a refusal's.
func Explanations(w io.Writer, findings []plan.Explanation, refusals []plan.RefusalExplanation, format Format) error {
	if format == JSON {
		return writeJSON(w, &explanations{Header: explanationsHeader, Findings: findings, Refusals: refusals})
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
	p.say(0, normal, "Plays: %s", join(plan.Plays()))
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
		p.say(0, normal, "Play: %s (see `muster explain %[1]s`)", e.Play)
	}
}
