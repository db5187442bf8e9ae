package agent

import (
	"context"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"muster/cluster"
	"muster/internal/op"
	"muster/internal/plan"
)

func TestARemovalThatOnlyClaimsToBeDoneIsNotConfirmedOrRepeated(t *testing.T) {
	inMemory(t, 3, func(t *testing.T, w *simulation) {
		tries := 0
		w.around = func(c change, do func()) error {
			if c.what == "remove a member" {
				tries++
			} else {
				do()
			}
			return nil
		}
		result := w.applies(w.plan(7, removeFirst), plan.Stopped)
		if tries != 1 || !w.machines[0].active || len(result.MembersAfter) != 3 {
			t.Errorf("%d tries: %s", tries, asJSON(result))
		}
	})
}

func TestAChangeThatIsAlwaysDeclinedEndsInARefusal(t *testing.T) {
	inMemory(t, 3, func(t *testing.T, w *simulation) {
		w.makeStale(0)
		tries := 0
		w.beforeOp = func(context.Context, op.Op) error {
			tries++
			return op.ErrDeclined
		}
		w.refuses(w.plan(1, repairCR), plan.RefusedDeclined)
		if tries < 2 {
			t.Error("it was not tried again")
		}
	})
}

func TestGuardsRunAgainOnFreshFactsBeforeEachStep(t *testing.T) {
	inMemory(t, 3, func(_ *testing.T, w *simulation) {
		w.capitaliseFirst()
		w.makeStale(1)
		restart := w.plan(1, repairCR)
		removal := w.plan(7, removeFirst)
		w.machines[1].newBinary = "v1.35.5"
		w.refuses(restart, plan.RefusedVersionSkew)
		w.askFirstToLeave()
		w.refuses(restart, plan.RefusedLeave)
		w.stop(w.machines[2])
		w.refuses(removal, plan.RefusedQuorum)
		w.wantChanges()
	})
}

func TestThePlansCommandIsNeverRunAndItsStepsAreJudgedAnew(t *testing.T) {
	inMemory(t, 3, func(_ *testing.T, w *simulation) {
		w.makeStale(1)
		p := w.plan(1, repairCR)
		step := p.Clusters[0].Steps[0]
		step.Command = "k0s etcd leave"
		// As someone might who edits a plan and works out its digest again.
		forged := []plan.Step{step, step, step}
		forged[0].Action = "stop-service"
		forged[1].Action = "delete-object"
		forged[1].Resource = cluster.Resource{Kind: cluster.KindEtcdMember, Name: "node-2"}
		p.Clusters[0].Steps = forged
		w.applies(p, plan.Applied)
		w.wantChanges("restart on 192.0.2.2")
	})
}

func TestDriftRefusesOneClusterAndLetsTheRestGoOn(t *testing.T) {
	inMemory(t, 3, func(t *testing.T, w *simulation) {
		w.makeStale(0)
		w.addCluster("198.51.100").makeStale(0)
		p := w.plan(2, repairCR)
		w.edit(func() { w.add(w.real, "192.0.2.99", true) })
		result := w.applyAs(t.Context(), "ops", p, ApplyOptions{})
		first := result.Clusters[0]
		if first.Outcome != plan.Refused || first.Refusals[0].Code != plan.RefusedDrift || result.Clusters[1].Outcome != plan.Applied {
			t.Errorf("got %s", asJSON(result))
		}
		if w.machines[0].lock.Token != "" {
			t.Error("a lock was written to a cluster that is not the planned one")
		}
		w.wantChanges()
	})
}

func TestAnUnreachableClusterEndsTheRun(t *testing.T) {
	inMemory(t, 3, func(t *testing.T, w *simulation) {
		w.makeStale(0)
		second := w.addCluster("198.51.100")
		second.makeStale(0)
		p := w.plan(2, repairCR)
		w.entries[1].unreachable = true
		w.entries[2].unreachable = true
		result := w.applyAs(t.Context(), "ops", p, ApplyOptions{})
		if result.Clusters[0].Outcome != plan.Unreachable || result.Clusters[1].Outcome != plan.NotAttempted || len(second.changes) > 0 {
			t.Errorf("got %s", asJSON(result))
		}
	})
}

func TestAnInterruptFinishesTheStepInHandAndReleasesTheLock(t *testing.T) {
	inMemory(t, 3, func(t *testing.T, w *simulation) {
		w.makeStale(0)
		w.makeStale(1)
		w.startTime = 20 * time.Second
		p := w.plan(2, repairCR)
		options := ApplyOptions{StateDir: t.TempDir()}
		ctx, interrupt := context.WithCancel(t.Context())
		w.around = func(_ change, do func()) error {
			interrupt()
			do()
			return nil
		}
		result := w.applyAs(ctx, "ops", p, options)
		steps := result.Clusters[0].Steps
		if !result.Interrupted || result.Clusters[0].Outcome != plan.Stopped || steps[0].Outcome != plan.Applied ||
			steps[1].Outcome != plan.NotAttempted || w.locked() {
			t.Errorf("got %s", asJSON(result))
		}
		w.applyAs(t.Context(), "ops", p, options)
		if problem := uncured(w.observe(), ""); problem != "" {
			t.Error(problem)
		}
		journal, err := os.ReadFile(filepath.Join(options.StateDir, JournalName))
		text := string(journal)
		if err != nil || strings.Count(text, `"event":"step-begun"`) != 2 || strings.Count(text, `"event":"receipt"`) != 2 {
			t.Errorf("the journal is %s: %v", journal, err)
		}
	})
}

func TestASecondApplyIsRefusedAndToldWhoHoldsTheLock(t *testing.T) {
	inMemory(t, 3, func(t *testing.T, w *simulation) {
		w.makeStale(0)
		p := w.plan(1, repairCR)
		var second plan.ClusterResult
		w.around = func(c change, do func()) error {
			if c.user == "ops" {
				second = w.applyAs(t.Context(), "rival", p, ApplyOptions{}).Clusters[0]
			}
			do()
			return nil
		}
		w.applies(p, plan.Applied)
		if second.Outcome != plan.Refused || second.Refusals[0].Code != plan.RefusedLocked ||
			!strings.Contains(second.Refusals[0].Message, operator()) {
			t.Errorf("got %s", asJSON(second))
		}
	})
}

func TestAStepIsNotPassedOverBecauseSomeoneElseDidALaterOne(t *testing.T) {
	inMemory(t, 3, func(t *testing.T, w *simulation) {
		learner := w.add(w.real, "192.0.2.99", true)
		w.stop(w.machines[2])
		p := w.plan(4, plan.Request{Play: plan.Repair, AllowRemoval: true})
		w.edit(func() { w.real.remove(learner) })
		w.applies(p, plan.Applied)
		if !w.machines[2].votesIn(w.real) {
			t.Error("the voter is still down")
		}
	})
}

func TestAnInterruptDoesNotCutShortAJoinThatAnEarlierRunBegan(t *testing.T) {
	inMemory(t, 3, func(t *testing.T, w *simulation) {
		w.capitaliseFirst()
		w.startTime = 2 * time.Minute
		p := w.plan(15, plan.Request{Play: plan.Rejoin, MemberArg: "Node-1"})
		w.around = func(c change, do func()) error {
			do()
			if c.what == "restart" {
				w.disconnect("first")
			}
			return nil
		}
		w.applyAs(t.Context(), "first", p, ApplyOptions{})
		ctx, interrupt := context.WithTimeout(t.Context(), time.Minute)
		defer interrupt()
		result := w.applyAs(ctx, "second", p, ApplyOptions{}).Clusters[0]
		if !w.machines[0].votesIn(w.real) || len(w.machines[1].tokens) > 0 {
			t.Errorf("got %s", asJSON(result))
		}
	})
}
