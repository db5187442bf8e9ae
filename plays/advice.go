package plays

import (
	"fmt"
	"slices"
	"strings"
)

// offer plans each finding's command on the facts in hand, and withdraws one
// that muster would refuse, or that would do nothing. The refusal goes into the
// remedy, since it says what a person must do first.
func (r *roll) offer(findings []Finding) []Finding {
	plans := map[string]ClusterPlan{}
	for i := range findings {
		f := &findings[i]
		if f.Command == "" {
			continue
		}
		plan, planned := plans[f.Command]
		if !planned {
			plan = PlanCluster(r.obs, r.requestFor(*f))
			if seats, needed := r.lockHosts(); len(seats) < needed {
				plan.Refusals = append(plan.Refusals, Refusal{
					Message: fmt.Sprintf("it must lock %s, and can reach %d", count(needed, "voter"), len(seats)),
					Remedy:  "list every controller in the inventory, and let muster reach them",
				})
			}
			plans[f.Command] = plan
		}
		accepted := len(plan.Refusals) == 0 && len(plan.Steps) > 0
		switch {
		case f.Code == MemberGhost && r.homeUnread(r.member(f.MemberID)):
			// A command on offer gets pasted, and muster has only failed to reach this host.
			f.Remedy = "Bring its host back if you can: muster could not read it."
			if accepted {
				f.Remedy += fmt.Sprintf(" Only if it is gone for good, run `%s`.", f.Command)
			}
		case accepted:
			continue
		case len(plan.Refusals) > 0:
			f.Remedy += fmt.Sprintf(" muster cannot do that yet: %v.", &plan.Refusals[0])
		}
		f.Command = ""
	}
	return findings
}

// requestFor reads back the command of a finding.
func (r *roll) requestFor(f Finding) Request {
	words := strings.Fields(f.Command)
	request := Request{Play: Play(words[2])}
	switch {
	case !request.Play.TakesMember():
	case strings.Contains(f.Command, " --member "+f.MemberID.String()) && f.MemberID != 0:
		request.Member = f.MemberID
	default:
		request.Host = f.Host
	}
	if flag := len(words) - 2; words[flag] == "--hostname" {
		request.Hostname = words[flag+1]
	}
	return request
}

// noteOtherFaults keeps a plan without steps from being read as good news.
func (p *planner) noteOtherFaults(requests []Request) {
	var codes []string
	for _, f := range p.findings(Version{}) {
		if f.Severity != Info && !slices.Contains(codes, string(f.Code)) {
			codes = append(codes, string(f.Code))
		}
	}
	if len(codes) > 0 && len(requests) > 0 {
		p.note("%s has nothing to do here, but the cluster is not well: it has %s. `muster audit` gives the cure.",
			requests[0].Play, strings.Join(codes, ", "))
	}
}
