package etcd

import (
	"fmt"

	"muster/cluster"
	"muster/internal/plan"
	"muster/plays/internal/engine"
	"muster/plays/internal/view"
)

func init() {
	part.AddChecks(engine.Check{
		Code:     plan.NoQuorum,
		Severity: plan.Critical,
		Rank:     25,
		Symptom:  true,
		Summary:  "etcd has no majority",
		Meaning: "No member that muster reached can complete a linearizable read. The cluster takes no writes, and no " +
			"member can be removed.",
		Cure:      "Start the stopped voters or mend the network. If a majority is gone for good, recover from the newest survivor.",
		AloneCure: "Start the controller.",
		Play:      plan.RestoreQuorum,
		Find:      findNoQuorum,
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
	loss := r.Loss()
	if h := r.CutOffRebuild(); h != nil && !loss.OfMajority() {
		f.Message += "; " + describeCutOff(h)
		f.ComesFirst = true
		f.ByHand("Do not start anything, but %s.", afterCutOff(h))
	} else if loss != nil && !loss.StartsWouldDo() && !loss.OfMajority() {
		f.Message += "; " + DescribeLoss(loss)
		f.ByHand("%s", remedyWithoutMajority(r.State, loss))
	} else if h := r.Only(); h != nil && len(r.EtcdDown()) == 0 {
		f.ByHand("Its etcd is starting or hung. Read %s on %s.", logOf(h), view.NameOf(h))
	} else if len(r.EtcdDown()) == 0 && r.Has(plan.RestoreQuorum) {
		f.ByHand("No stopped voter can be reached. Bring the missing hosts back or mend the network between the peers.")
	}
}

// remedyWithoutMajority says what to do if the missing hosts can come back, and what to do if they cannot.
// Only a person can know which is the case.
func remedyWithoutMajority(s *engine.State, loss *view.Loss) string {
	newest := loss.Survivors[0]
	if len(loss.With(view.OutOfReach))+len(loss.Unaccounted) == 0 && s.Has(plan.Recover) {
		return fmt.Sprintf("Mend what keeps the new voter from joining, such as a blocked peer port, and apply its plan again. "+
			"If that cannot be done, run `%s`.", s.Command(recoverRequest(loss)))
	}
	way := fmt.Sprintf("Bring back the voters that are out of reach, and start any that is stopped: that loses nothing. "+
		"Meanwhile protect %s, which has the newest data of the reachable hosts.%s If they are gone for good, ", view.NameOf(newest),
		snapshotsOnHosts(s))
	if byHand := s.Distribution.RecoverByHand; byHand != nil {
		return way + "power them off. " + byHand(newest)
	}
	return way + fmt.Sprintf("power them off and run `%s`.", s.Command(recoverRequest(loss)))
}

func describeCutOff(first *cluster.Host) string {
	return "a recover or a restore has stopped the controllers, and was cut off before it started its new member on " + view.NameOf(first)
}

func afterCutOff(first *cluster.Host) string {
	return fmt.Sprintf("apply its plan again: `muster history` gives the command. To give it up and keep the old data, "+
		"move the new member on %s out of %s, put back on every host what that run has set aside, and run restore-quorum. "+
		"That is each member.muster-TIME and files.muster-TIME from the time of that run, and no older one",
		first.ID, first.Etcd.DataDir)
}
