package plays

import (
	"slices"
	"strings"

	"muster/internal/plan"
)

// Next picks the finding to cure first: one of the worst severity, or the one that this must wait for.
func (d Diagnosis) Next() (plan.Finding, bool) {
	open := slices.DeleteFunc(slices.Clone(d.Findings), func(f plan.Finding) bool { return f.Ignored != "" })
	next, found := mostUrgent(open)
	if i := slices.IndexFunc(open, func(f plan.Finding) bool { return f.Code == next.After && f.After == "" }); i >= 0 {
		return open[i], true
	}
	return next, found
}

// mostUrgent prefers a finding that restore-quorum cures, since every other cure needs quorum, and then one that any command cures.
func mostUrgent(findings []plan.Finding) (plan.Finding, bool) {
	for _, severity := range []plan.Severity{plan.Critical, plan.Warning} {
		for _, wanted := range []string{string(plan.RestoreQuorum) + " ", "muster ", ""} {
			fits := func(f plan.Finding) bool { return f.Severity == severity && strings.Contains(f.Command, wanted) }
			if i := slices.IndexFunc(findings, fits); i >= 0 {
				return findings[i], true
			}
		}
	}
	return plan.Finding{}, false
}
