package engine

import (
	"cmp"
	"fmt"
	"slices"

	"muster/cluster"
	"muster/internal/plan"
	"muster/plays/internal/view"
)

// A Check is all that there is to know about a kind of finding.
type Check struct {
	Code plan.Code
	// Severity is the usual one. Meaning says where it differs.
	Severity plan.Severity
	// Rank orders findings of one severity, the lowest first: a cause comes before its consequences. No two checks share one.
	Rank int
	// Summary, Meaning and Cure are what `muster explain` and docs/findings.md say.
	Summary, Meaning, Cure string
	// Play is the one that cures it, if any does.
	Play       plan.Play
	MKEVerdict string
	// Latent marks a fault that does harm only later. A member with such a finding may be healthy, and any other finding
	// comes before it in the member's verdict.
	Latent bool
	// Symptom marks a fault that another finding may explain. Its own cure is then withdrawn.
	Symptom bool
	// BlocksUpgrade makes the finding critical in a cluster that has an upgrade ahead of it.
	BlocksUpgrade bool
	// CuredByUpgrade lifts that where the upgrade is half done.
	CuredByUpgrade bool
	// ForbidsReboot says whether an instance makes it unsafe to reboot a host.
	ForbidsReboot RebootBan
	// OnlyAtBoot says that a restart of the controller is safe all the same, and so is an upgrade.
	OnlyAtBoot bool

	// Find reports each instance.
	Find func(*Report)
	// AloneCure replaces the text of Cure at a site with one controller.
	AloneCure string
	// Refine adjusts each instance, unless the distribution has its own way.
	Refine func(*State, *Found)
}

// Explanation is the check as users see it.
func (c Check) Explanation() plan.Explanation {
	return plan.Explanation{
		Code: c.Code, Severity: c.Severity, Summary: c.Summary, Meaning: c.Meaning, Cure: c.Cure,
		Play: c.Play, MKEVerdict: c.MKEVerdict,
	}
}

// Checks lists the checks of every distribution, each once, by rank.
func (all Distributions) Checks() (checks []Check) {
	for _, d := range all {
		for _, c := range d.Checks {
			if !slices.ContainsFunc(checks, func(known Check) bool { return known.Code == c.Code }) {
				checks = append(checks, c)
			}
		}
	}
	slices.SortStableFunc(checks, func(a, b Check) int { return cmp.Compare(a.Rank, b.Rank) })
	return checks
}

// Found is a finding whose command has not been tried yet.
type Found struct {
	plan.Finding
	// Request is the play that would cure it. Its Play is empty if none would.
	Request plan.Request
	// Milder is offered in place of Request if it can be planned, with MilderRemedy in front of the command for Request.
	Milder       plan.Request
	MilderRemedy string
	// OnlyIf, if set, keeps the command from being offered for pasting. The remedy
	// gives it after this condition.
	OnlyIf string
	Check  *Check
	// Explains is set if this finding is the cause of its host's other faults. Without a host, it is the cause of the
	// cluster's.
	Explains bool
	// ComesFirst withdraws the cure of every symptom and every other play, since none may be used before this one.
	ComesFirst bool
	// LastResort drops a blocker of an upgrade once another finding is critical, since that one names the cause.
	LastResort bool
}

// ByHand withdraws the play, and says what a person must do.
func (f *Found) ByHand(format string, args ...any) {
	f.Request = plan.Request{}
	f.Milder = plan.Request{}
	f.Remedy = fmt.Sprintf(format, args...)
}

// A Report takes the findings of one check. Each of its methods starts a finding
// with the check's severity and cure, which the caller may then change.
type Report struct {
	*State
	check *Check
	found []*Found
}

// About reports a finding on something that is neither a member nor a host.
func (r *Report) About(subject, format string, args ...any) *Found {
	c := r.check
	cure, own := r.Distribution.Cures[c.Code]
	if !own {
		cure = Cure{Play: c.Play, Text: c.Cure}
	}
	if c.AloneCure != "" && r.Only() != nil {
		cure.Text = c.AloneCure
	}
	f := &Found{Check: c, Finding: plan.Finding{
		Code: c.Code, Severity: c.Severity, Subject: subject, Message: fmt.Sprintf(format, args...),
		Remedy: cure.Text, MKEVerdict: c.MKEVerdict,
	}}
	if r.Has(cure.Play) && (!cure.Play.Spec().NeedsPeer || len(r.Members) > 1 || r.Only() != nil) {
		f.Request.Play = cure.Play
	}
	r.found = append(r.found, f)
	return f
}

// AboutCluster reports a finding on the whole cluster.
func (r *Report) AboutCluster(format string, args ...any) *Found {
	return r.About(string(r.Obs.Name), format, args...)
}

// AboutMember reports a finding on a member.
func (r *Report) AboutMember(m *view.Member, format string, args ...any) *Found {
	f := r.About(m.String(), format, args...)
	f.MemberID = m.ID
	if m.Host != nil {
		f.Host = m.Host.ID
	}
	if f.Request.Play.Takes(plan.FlagMember) {
		f.Request.Member = m.ID
	}
	return f
}

// AboutHost reports a finding on a host.
func (r *Report) AboutHost(h *cluster.Host, format string, args ...any) *Found {
	f := r.About(string(h.ID), format, args...)
	f.Host = h.ID
	if m := r.MemberOn(h); m != nil {
		f.MemberID = m.ID
	}
	if h.Distribution == cluster.NoDistribution {
		f.Request = plan.Request{}
	} else if f.Request.Play.Takes(plan.FlagMember) {
		f.Request.Host = h.ID
	}
	return f
}

// Findings runs every check of the cluster's distribution, and orders what they find, worst first.
func (s *State) Findings() []*Found {
	r := &Report{State: s}
	for i := range s.Distribution.Checks {
		r.check = &s.Distribution.Checks[i]
		r.check.Find(r)
	}
	for _, f := range r.found {
		refine, own := s.Distribution.Refine[f.Code]
		if !own {
			refine = f.Check.Refine
		}
		if refine != nil {
			refine(s, f)
		}
		if s.Distribution.RefineAll != nil {
			s.Distribution.RefineAll(s, f)
		}
	}
	deferToCauses(r.found)
	deferToFirst(r.found)
	r.found = s.raiseBlockers(r.found)
	slices.SortStableFunc(r.found, func(a, b *Found) int {
		return cmp.Or(cmp.Compare(b.Severity.Rank(), a.Severity.Rank()), cmp.Compare(a.Check.Rank, b.Check.Rank))
	})
	return r.found
}
