package openshift

import (
	"muster/internal/op"
	"muster/internal/plan"
	"muster/plays/internal/engine"
	"muster/plays/internal/view"
)

// actionForceReboot leaves the forcefile, on which the daemon applies its config anew and reboots.
const actionForceReboot plan.Action = "force-reboot"

func init() {
	part.AddRule(actionForceReboot, engine.Rule{
		Judge:  judgeForceReboot,
		Op:     func(*engine.State, plan.Step) op.Op { return op.ForceReboot{} },
		Effect: engine.Says("the forcefile is in place"),
		Impact: engine.Impact{Final: true, WayBack: "a reboot cannot be called off. If the node does not return, replace it"},
	})
}

func judgeForceReboot(s *engine.State, step plan.Step) plan.Decision {
	if h := s.Host(step.Host); view.WasRead(h) && (h.Daemon.Forced || h.Daemon.Boot != step.Start) {
		return engine.Done("the node has been forced, or has rebooted, since the plan was made")
	}
	// This reboots, whatever the plan says.
	step.Reboot = true
	return mayTouchNode(s, step)
}
