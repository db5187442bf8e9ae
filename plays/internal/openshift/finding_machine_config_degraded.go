package openshift

import (
	"cmp"
	"fmt"

	"muster/cluster"
	"muster/internal/plan"
	"muster/plays/internal/engine"
)

const codeMachineConfigDegraded plan.Code = "machine-config-degraded"

func init() {
	part.AddChecks(engine.Check{
		Code:     codeMachineConfigDegraded,
		Severity: plan.Warning,
		Rank:     280,
		Summary:  "an OpenShift node's machine-config daemon has given up",
		Meaning: "Its state is Degraded or Unreconcilable, and its pool takes no update until that is mended. The usual " +
			"cause is a managed file that was edited by hand. A drain that fails has the same effect, and no play " +
			"helps until it ends.",
		Cure: "Put the drifted file back. Where none has drifted, the forcefile makes the daemon apply the config anew " +
			"and reboot the node.",
		Play: plan.RepairMachineConfig,
		Find: findDegraded,
	})
}

func findDegraded(r *engine.Report) {
	for _, t := range troubledNodes(r.State) {
		if hasOwnFault(r.State, t.Node) {
			reportNode(r, t, describeDegraded(r.State, t.Node))
		}
	}
}

func describeDegraded(s *engine.State, n cluster.Node) string {
	message := fmt.Sprintf("the daemon is %s: %s", n.State, cmp.Or(n.Reason, "it gives no reason"))
	if awaitsDrain(n) {
		message += "; " + describeDrain(n)
	}
	files, compared := driftedFiles(s, n)
	for _, file := range files {
		message += fmt.Sprintf("; %s %s", file.Path, file.Difference)
	}
	if !compared {
		message += "; its files were not compared"
	}
	return message
}
