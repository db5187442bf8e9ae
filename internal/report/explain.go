package report

import (
	"io"

	"muster/agent"
	"muster/plays"
)

type explanations struct {
	agent.Header
	Findings []plays.Explanation `json:"findings"`
}

// Explanations writes one finding in full, or several as a list.
func Explanations(w io.Writer, list []plays.Explanation, format Format) error {
	if format == JSON {
		return writeJSON(w, &explanations{agent.Header{APIVersion: agent.APIVersion, Kind: "Explanations"}, list})
	}
	p := newPage(w)
	if len(list) > 1 {
		for _, e := range list {
			p.say(0, severityTones[e.Severity], "%s (%s)", e.Code, e.Severity)
			p.say(4, normal, "%s", e.Summary)
		}
		p.gap()
		p.command(0, "More: ", "muster explain CODE")
		return p.flush()
	}
	e := list[0]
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
	return p.flush()
}
