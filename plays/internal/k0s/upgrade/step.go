package upgrade

import (
	"muster/cluster"
	"muster/internal/op"
	"muster/internal/plan"
	"muster/plays/internal/engine"
	"muster/plays/internal/view"
)

// addRule has each step read and lock its hosts.
func addRule(action plan.Action, rule engine.Rule) {
	Part.AddRule(action, rule.Behind(HasHosts).AlsoNeeding(needsOfHosts), plan.UpgradeStep)
}

func needsOfHosts(step plan.Step, needs *op.Needs) {
	needs.Readiness = true
	needs.Workers = step.Upgrade.Workers()
	for _, listed := range step.Upgrade.Hosts {
		if !listed.Worker {
			needs.Hosts = append(needs.Hosts, listed.ID)
			needs.Lock = append(needs.Lock, listed.ID)
			needs.Validate = append(needs.Validate, listed.ID)
		}
	}
}

// HasHosts guards every step against a plan that was edited.
func HasHosts(_ *engine.State, step plan.Step) plan.Decision {
	if len(step.Upgrade.Hosts) == 0 {
		return engine.Malformed("refusing to %s without a host", engine.Describe(step))
	}
	return engine.Go()
}

// areAsPlanned refuses unless each of the step's hosts answers, has its service, and is of this cluster.
func areAsPlanned(s *engine.State, step plan.Step) plan.Decision {
	for _, listed := range step.Upgrade.Hosts {
		switch h := HostOf(s, listed); {
		case !view.WasRead(h):
			return engine.Refuse(plan.RefusedUnseen, "%s could not be read%s", listed.ID, view.WhyUnread(h)).
				Remedy("apply again once muster can reach it").MayClear()
		case h.Service.Init == "" || h.K0s.Binary == "":
			return engine.Refuse(plan.RefusedUnseen, "neither systemd nor OpenRC is seen to run k0s on %s", view.NameOf(h)).
				Remedy("replace its k0s by hand")
		case !IsK0s(h):
			return engine.Refuse(plan.RefusedUnseen, "the service on %s runs %s, which is not seen to be k0s", view.NameOf(h), h.K0s.Binary).
				Remedy("replace its k0s by hand")
		case h.Service.NeedsReload:
			return engine.Refuse(plan.RefusedNextStart, "the unit on %s has been edited and not loaded", view.NameOf(h)).
				Remedy("run `systemctl daemon-reload` there first")
		case listed.Worker && (h.Setup == nil || h.Setup.Keys.CA == "" || h.Setup.Keys.CA != step.Upgrade.CA):
			return engine.Refuse(plan.RefusedSplit, "the worker %s is not seen to have this cluster's CA", view.NameOf(h)).
				Remedy(engine.CorrectInventory)
		}
	}
	return engine.Go()
}

// A Selector picks those of a step's hosts that have work left.
type Selector func(*engine.State, plan.Step) []plan.HopHost

func dueHosts(s *engine.State, step plan.Step) []plan.HopHost { return hostsAt(s, step, due) }

// RuleForEach completes the rule of a step that does one thing on each host that the selector picks.
func RuleForEach(left Selector, opOn func(*cluster.Host, plan.HopHost, plan.Hop) op.Op, rule engine.Rule) engine.Rule {
	rule.Judge = func(s *engine.State, step plan.Step) plan.Decision {
		d := areAsPlanned(s, step)
		if d.Goes() && len(left(s, step)) == 0 {
			return engine.Done("no host is left that needs it")
		}
		return d.Refusing("change the version of k0s")
	}
	rule.Op = opForEach(left, opOn)
	return rule
}

func opForEach(left Selector, opOn func(*cluster.Host, plan.HopHost, plan.Hop) op.Op) func(*engine.State, plan.Step) op.Op {
	return func(s *engine.State, step plan.Step) op.Op {
		var jobs op.Each
		for _, listed := range left(s, step) {
			jobs = append(jobs, op.Job{Host: listed.ID, Op: opOn(HostOf(s, listed), listed, *step.Upgrade)})
		}
		return jobs
	}
}

// StepOn returns a copy of a step of a hop, for another action on other hosts.
func StepOn(base plan.Step, action plan.Action, hosts []plan.HopHost, reason string) plan.Step {
	step := engine.Next(base, action, hosts[0].ID, reason)
	step.Upgrade = new(*base.Upgrade)
	step.Upgrade.Hosts = hosts
	return step
}
