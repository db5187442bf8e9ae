package etcd

import (
	"fmt"

	"muster/plays/internal/engine"
	"muster/plays/internal/spec"
	"muster/plays/internal/view"
)

// NoQuorum is a finding's code.
const NoQuorum spec.Code = "no-quorum"

func init() {
	addCheck(engine.Check{
		Code:     NoQuorum,
		Severity: spec.Critical,
		Rank:     20,
		Symptom:  true,
		Summary:  "etcd has no majority",
		Meaning: "No member that muster reached can complete a linearizable read. The cluster takes no writes, and no " +
			"member can be removed.",
		Cure: "Start the stopped voters or mend the network. If a majority is lost for good, restore from a backup.",
		Play: spec.RestoreQuorum,
		Find: findNoQuorum,
	})
}

func findNoQuorum(r *engine.Report) {
	if !r.QuorumLost() {
		return
	}
	f := r.AboutCluster("no etcd answers on the controllers that were reached")
	if t := r.Tally(); t.Voters > 0 {
		f.Message = fmt.Sprintf("no member that was reached has quorum; %d of %s are needed", t.Quorum(), view.Count(t.Voters, "voter"))
	}
	if len(r.EtcdDown()) == 0 && r.Has(spec.RestoreQuorum) {
		f.ByHand("No stopped voter is in reach. Bring the missing hosts back or mend the network between the peers. " +
			"If a majority is lost for good, restore from a backup.")
	}
}
