package openshift

import (
	"fmt"
	"time"

	"muster/cluster"
	"muster/internal/op"
	"muster/internal/plan"
	"muster/plays/internal/engine"
	"muster/plays/internal/view"
)

// actionAwaitNode waits until a node's daemon says Done, after a reboot if there is one.
const actionAwaitNode plan.Action = "await-node"

func init() {
	part.AddRule(actionAwaitNode, engine.Waiting(op.Wait{}, engine.Rule{
		Pending: pendingNode,
		Effect:  engine.Says("the daemon says Done"),
		Within:  op.Provisioning,
		Impact:  engine.Impact{Takes: 10 * time.Minute, Guessed: true},
	}))
}

func pendingNode(s *engine.State, step plan.Step) string {
	n, _ := nodeByUID(s, step.Resource)
	if awaitsDrain(n) {
		return fmt.Sprintf("on %s, %s", n.Name, describeDrain(n))
	}
	for _, id := range step.Awaits {
		switch h := s.Host(id); {
		case !view.WasRead(h) || !n.Ready:
			return fmt.Sprintf("%s is not back", id)
		case step.Start != "" && h.Daemon.Forced:
			return "the daemon has not taken the forcefile"
		case step.MemberID != 0 && !s.Member(step.MemberID).IsHealthy():
			return fmt.Sprintf("the member on %s is not healthy", id)
		}
	}
	done := n.State == cluster.DaemonDone && n.DesiredConfig == n.CurrentConfig
	return pendingUnless(s, done, fmt.Sprintf("the daemon is %s on %s: %s", n.State, step.Resource.Name, n.Reason))
}
