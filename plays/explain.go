package plays

import (
	"slices"

	"muster/cluster"
	"muster/internal/plan"
	"muster/plays/internal/engine"
)

var allChecks = distributions.Checks()

// Explanations describes every finding code.
func Explanations() []plan.Explanation {
	all := make([]plan.Explanation, len(allChecks))
	for i, c := range allChecks {
		all[i] = c.Explanation()
	}
	return all
}

// Explain describes one finding code, and reports whether there is such a code.
func Explain(code plan.Code) (plan.Explanation, bool) {
	if i := rankOf(code); i >= 0 {
		return allChecks[i].Explanation(), true
	}
	return plan.Explanation{}, false
}

func rankOf(code plan.Code) int {
	return slices.IndexFunc(allChecks, func(c engine.Check) bool { return c.Code == code })
}

// ForbidsReboot returns the first finding, if any, for which a host must not be
// rebooted. An ignore rule does not make a reboot safe.
func (d Diagnosis) ForbidsReboot(host cluster.HostID) plan.Code {
	for _, f := range d.Findings {
		if distributions.Named(d.Distribution).ForbidsRebootOf(host, f) {
			return f.Code
		}
	}
	return ""
}
