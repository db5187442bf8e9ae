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
	plans := map[string]plan.ClusterPlan{}
	rehearse := func(request plan.Request) (command string, p plan.ClusterPlan, accepted bool) {
		command = s.Command(request)
		p, planned := plans[command]
		if !planned {
			p = s.rehearse(request)
			plans[command] = p
		}
		// A new cluster is worth having even if some host cannot join it.
		return command, p, len(p.Steps) > 0 && (len(p.Refusals) == 0 || request.Play.Spec().Rebuilds)
	}
	for i, f := range found {
		findings[i] = f.Finding
		if f.Request.Play == "" {
			continue
		}
		command, p, accepted := rehearse(f.Request)
		if accepted && f.Milder.Play != "" {
			if milder, _, alsoAccepted := rehearse(f.Milder); alsoAccepted {
				findings[i].Command = milder
				findings[i].Remedy = fmt.Sprintf("%s `%s`.", f.MilderRemedy, command)
				continue
			}
		}
		switch {
		case accepted && f.OnlyIf != "":
			findings[i].Remedy += fmt.Sprintf(" Only if %s, run `%s`.", f.OnlyIf, command)
		case s.Only() != nil && needsOnlyConsent(p):
			// The command stays out of Command, which a script may run unread.
			f.Request.AllowOutage = true
			command, p, accepted = rehearse(f.Request)
			if accepted {
				findings[i].Remedy += fmt.Sprintf(" Only if the Kubernetes API may be out meanwhile, run `%s`.", command)
			} else if len(p.Refusals) > 0 {
				findings[i].Remedy += fmt.Sprintf(" muster cannot do that yet: %v.", &p.Refusals[0])
			}
		case accepted:
			findings[i].Command = command
		case len(p.Refusals) > 0 && (f.OnlyIf == "" || f.Request.Play.Spec().Rebuilds):
			findings[i].Remedy += fmt.Sprintf(" muster cannot do that yet: %v.", &p.Refusals[0])
		}
	}
	return findings
}

func needsOnlyConsent(p plan.ClusterPlan) bool {
	return len(p.Refusals) == 1 && p.Refusals[0].Code == plan.RefusedOutage
}

// rehearse is PlanFor, and also foresees an apply that could not take the lock.
func (s *State) rehearse(request plan.Request) plan.ClusterPlan {
	p := s.PlanFor(request)
	if hosts, needed := s.LockHosts(); len(hosts) < needed && !request.Play.Spec().Rebuilds {
		p.Refusals = append(p.Refusals, plan.Refusal{
			Message: fmt.Sprintf("it must lock %s, and can reach %d", view.Count(needed, "voter"), len(hosts)),
			Remedy:  "list every controller in the inventory, and let muster reach them",
		})
	}
	return p
}

// Command writes a request as a muster command, less the inventory flags.
func (s *State) Command(request plan.Request) string {
	if s.CertWarning != plan.DefaultCertWarning {
		request.CertWarning = s.CertWarning
	}
	words := []string{"muster", "run", string(request.Play), "--cluster", string(s.Obs.Name)}
	return shellescape.QuoteCommand(append(words, request.Args()...))
}
