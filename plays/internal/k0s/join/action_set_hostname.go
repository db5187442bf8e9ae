package join

import (
	"fmt"
	"strings"

	"muster/internal/op"
	"muster/internal/plan"
	"muster/plays/internal/engine"
	"muster/plays/internal/k0s/controller"
)

// ActionSetHostname gives the stopped host its new name, now and at each boot.
const ActionSetHostname plan.Action = "set-hostname"

func init() {
	addJoinRule(ActionSetHostname, engine.Rule{
		Judge:   judgeSetHostname,
		Op:      setHostnameOp,
		Pending: pendingSetHostname,
		Project: func(s *engine.State, step plan.Step) { s.Host(step.Host).Hostname = step.Join.Hostname },
		Effect:  func(_ *engine.State, step plan.Step) string { return "the host is named " + step.Join.Hostname },
		Impact:  engine.Impact{WayBack: "rejoin once more, with the old name as --hostname"},
	})
}

func judgeSetHostname(s *engine.State, step plan.Step) plan.Decision {
	if pendingSetHostname(s, step) == "" {
		return engine.Done("it has that name")
	}
	if d := nameIsFree(s, s.Host(step.Host), step); !d.Goes() {
		return d
	}
	return mayTouchStopped(s, step)
}

// setHostnameOp sets the kubelet's credentials aside if its Node takes the new name too.
func setHostnameOp(s *engine.State, step plan.Step) op.Op {
	rename := op.SetHostname{Name: step.Join.Hostname}
	if h := s.Host(step.Host); h.K0s.NodeName == "" && !strings.EqualFold(h.Hostname, rename.Name) {
		rename.SetAside = controller.KubeletIdentity(h)
	}
	return rename
}

func pendingSetHostname(s *engine.State, step plan.Step) string {
	if h := s.Host(step.Host); h.Hostname != step.Join.Hostname {
		return fmt.Sprintf("the hostname is still %q", h.Hostname)
	}
	return ""
}
