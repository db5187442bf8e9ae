package join

import (
	"fmt"
	"strings"

	"muster/internal/op"
	"muster/internal/plan"
	"muster/plays/internal/engine"
	"muster/plays/internal/k0s/controller"
)

// actionSetHostname gives the stopped host its new name, now and at each boot.
const actionSetHostname plan.Action = "set-hostname"

func init() {
	addJoinRule(actionSetHostname, setHostnameRule(func(step plan.Step) string { return step.Join.Hostname }, mayRenameStopped, setHostnameOp))
}

// setHostnameRule gives the step's host the name that nameIn reads from the step.
func setHostnameRule(nameIn func(plan.Step) string, guard engine.Guard, rename func(*engine.State, plan.Step) op.Op) engine.Rule {
	pending := func(s *engine.State, step plan.Step) string {
		if name := s.Host(step.Host).Hostname; name != nameIn(step) {
			return fmt.Sprintf("the hostname is still %q", name)
		}
		return ""
	}
	return engine.Rule{
		Judge: func(s *engine.State, step plan.Step) plan.Decision {
			if pending(s, step) == "" {
				return engine.Done("it has that name")
			}
			return guard(s, step)
		},
		Op:      rename,
		Pending: pending,
		Project: func(s *engine.State, step plan.Step) { s.Host(step.Host).Hostname = nameIn(step) },
		Effect:  func(_ *engine.State, step plan.Step) string { return "the host is named " + nameIn(step) },
		Impact:  engine.Impact{WayBack: "rejoin once more, with the old name as --hostname"},
	}
}

func mayRenameStopped(s *engine.State, step plan.Step) plan.Decision {
	if d := nameIsFree(s, s.Host(step.Host), step); !d.Goes() {
		return d
	}
	return mayTouchStopped(s, step)
}

// setHostnameOp sets the kubelet's credentials aside if its Node takes the new name too.
func setHostnameOp(s *engine.State, step plan.Step) op.Op {
	h := s.Host(step.Host)
	rename := op.SetHostname{Name: step.Join.Hostname, CloudInit: h.CloudInit}
	if h.K0s.NodeName == "" && !strings.EqualFold(h.Hostname, rename.Name) {
		rename.SetAside = controller.KubeletIdentity(h)
	}
	return rename
}
