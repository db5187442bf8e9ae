package engine

import (
	"fmt"

	"al.essio.dev/pkg/shellescape"

	"muster/internal/plan"
	"muster/plays/internal/view"
)

// Advise gives each finding its command, but only if that command can be planned on this observation. Otherwise the refusal
// is added to the remedy, since it says what a person must do first.
func (s *State) Advise(found ...*Found) []plan.Finding {
	findings := make([]plan.Finding, len(found))
	plans := map[plan.Request]plan.ClusterPlan{}
	for i, f := range found {
		findings[i] = f.Finding
		if f.Request.Play == "" {
			continue
		}
		p, planned := plans[f.Request]
		if !planned {
			p = s.rehearse(f.Request)
			plans[f.Request] = p
		}
		accepted := len(p.Refusals) == 0 && len(p.Steps) > 0
		switch {
		case accepted && f.OnlyIf != "":
			findings[i].Remedy += fmt.Sprintf(" Only if %s, run `%s`.", f.OnlyIf, s.Command(f.Request))
		case accepted:
			findings[i].Command = s.Command(f.Request)
		case len(p.Refusals) > 0 && (f.OnlyIf == "" || f.Request.Play.Rebuilds()):
			findings[i].Remedy += fmt.Sprintf(" muster cannot do that yet: %v.", &p.Refusals[0])
		}
	}
	return findings
}

// rehearse is PlanFor, and also foresees an apply that could not take the lock.
func (s *State) rehearse(request plan.Request) plan.ClusterPlan {
	p := s.PlanFor(request)
	if hosts, needed := s.LockHosts(); len(hosts) < needed && !request.Play.Rebuilds() {
		p.Refusals = append(p.Refusals, plan.Refusal{
			Message: fmt.Sprintf("it must lock %s, and can reach %d", view.Count(needed, "voter"), len(hosts)),
			Remedy:  "list every controller in the inventory, and let muster reach them",
		})
	}
	return p
}

// Command writes a request as a muster command, less the inventory flags.
func (s *State) Command(request plan.Request) string {
	words := []string{"muster", "run", string(request.Play), "--cluster", string(s.Obs.Name)}
	if request.Member != 0 {
		words = append(words, "--member", request.Member.String())
	}
	if request.Host != "" && (request.Play == plan.AddMember || request.Play == plan.ReplaceMember) {
		words = append(words, "--host", string(request.Host))
	} else if request.Host != "" && request.Member == 0 {
		words = append(words, "--member", string(request.Host))
	}
	if request.Recovery != nil {
		words = append(words, "--allow-data-loss")
		for _, lost := range request.Recovery.Lost {
			words = append(words, "--lost", lost)
		}
	}
	if request.AllowOutage {
		words = append(words, "--allow-outage")
	}
	if request.OlderThan != nil {
		words = append(words, "--older-than", fmt.Sprintf("%gd", request.OlderThan.Hours()/24))
	}
	if request.Hostname != "" {
		words = append(words, "--hostname", request.Hostname)
	}
	if request.Play == plan.RenewCerts && s.CertWarning != plan.DefaultCertWarning {
		words = append(words, "--cert-warning", fmt.Sprintf("%gd", s.CertWarning.Hours()/24))
	}
	return shellescape.QuoteCommand(words)
}
