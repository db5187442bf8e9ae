package plays

import (
	"slices"

	"muster/cluster"
	"muster/plays/internal/engine"
	"muster/plays/internal/spec"
)

// Explanation says what a finding means and how it is cured.
// Its fields are described at [spec.Explanation]: `go doc ./plays/internal/spec Explanation`.
type Explanation = spec.Explanation

var allChecks = distributions.Checks()

// Explanations describes every finding code.
func Explanations() []Explanation {
	all := make([]Explanation, len(allChecks))
	for i, c := range allChecks {
		all[i] = c.Explanation()
	}
	return all
}

// Explain describes one finding code, and reports whether there is such a code.
func Explain(code Code) (Explanation, bool) {
	if i := rankOf(code); i >= 0 {
		return allChecks[i].Explanation(), true
	}
	return Explanation{}, false
}

// RefusalExplanation says what a guard protects: its Code, its Meaning, and the usual WayOn.
type RefusalExplanation = spec.RefusalExplanation

// RefusalExplanations describes every refusal code.
func RefusalExplanations() []RefusalExplanation { return slices.Clone(spec.RefusalExplanations) }

func rankOf(code Code) int {
	return slices.IndexFunc(allChecks, func(c engine.Check) bool { return c.Code == code })
}

// ForbidsReboot returns the first finding, if any, for which a host must not be
// rebooted. An ignore rule does not make a reboot safe.
func (d Diagnosis) ForbidsReboot(host cluster.HostID) Code {
	for _, f := range d.Findings {
		if distributions.Named(d.Distribution).ForbidsRebootOf(host, f) {
			return f.Code
		}
	}
	return ""
}
