package openshift

import (
	"cmp"

	"muster/internal/plan"
	"muster/plays/internal/engine"
)

const codeMachineConfigDesiredMissing plan.Code = "machine-config-desired-missing"

func init() {
	part.AddChecks(engine.Check{
		Code:     codeMachineConfigDesiredMissing,
		Severity: plan.Warning,
		Rank:     275,
		Summary:  "an OpenShift node has no desiredConfig annotation",
		Meaning: "The machine-config daemon stops at this and does not write the annotation back. The forcefile does not " +
			"help, because the annotation is read first.",
		Cure: "Set desiredConfig to currentConfig, if that config exists. No vendor procedure covers this.",
		Play: plan.RepairMachineConfig,
		Find: findDesiredMissing,
	})
}

func findDesiredMissing(r *engine.Report) {
	for _, t := range troubledNodes(r.State) {
		if desiredMissing(t.Node) {
			reportNode(r, t, "the node has no desiredConfig; its currentConfig is "+cmp.Or(t.Node.CurrentConfig, "missing too"))
		}
	}
}
