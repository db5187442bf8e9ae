package agent

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"muster/cluster"
	"muster/internal/plan"
)

// A disaster is what recover or restore cures. voters is how many there are afterwards.
type disaster struct {
	name         string
	size, voters int
	strike       func(*simulation) plan.Request
}

var recoverAll = plan.Request{Play: plan.Recover, AllowDataLoss: true}

func restoreOf(w *world) plan.Request {
	return plan.Request{Play: plan.Restore, AllowDataLoss: true, Snapshot: w.backUp()}
}

func loseTwoDisks(w *simulation) plan.Request {
	w.reinstall(w.machines[1])
	founder := w.machines[0]
	w.stop(founder)
	founder.data = nil
	w.start(founder)
	return recoverAll
}

// loseThreeOfFive leaves node-1 behind node-2.
func loseThreeOfFive(w *simulation) plan.Request {
	w.stop(w.machines[0])
	w.settle()
	for _, m := range w.machines[2:] {
		w.powerOff(m)
	}
	request := recoverAll
	request.Lost = w.outOfReach()
	return request
}

func disasters() []disaster {
	return append(learnerDisasters(), []disaster{
		{"two-disks-lost", 3, 3, loseTwoDisks},
		{"three-of-five-off", 5, 2, loseThreeOfFive},
		{"never-started", 1, 1, func(w *simulation) plan.Request {
			w.add(w.real, "192.0.2.99", false)
			w.machines[0].data.members = slices.Clone(w.real.members)
			return plan.Request{Play: plan.Recover, AllowDataLoss: true, Lost: []string{"192.0.2.99"}}
		}},
		{"restore-in-place", 3, 3, func(w *simulation) plan.Request { return restoreOf(w.world) }},
		{"restore-on-an-old-k0s", 3, 3, func(w *simulation) plan.Request {
			w.version = oldK0s
			return restoreOf(w.world)
		}},
		{"restore-onto-empty-disks", 3, 3, func(w *simulation) plan.Request {
			request := restoreOf(w.world)
			for _, m := range w.machines {
				w.reinstall(m)
			}
			w.machines[1].noBinary = false
			return request
		}},
	}...)
}

func (w *simulation) planRebuild(request plan.Request) *Plan {
	w.t.Helper()
	w.settle()
	w.forRecovery = true
	return w.planAny(request)
}

// run loses the connection at the nth change, before or after it has happened. It returns how many arrived.
func (d disaster) run(t *testing.T, nth int, happens bool) (arrived int) {
	inMemory(t, d.size, func(t *testing.T, w *simulation) {
		p := w.planRebuild(d.strike(w))
		w.commandTime = time.Second
		w.startTime = 2 * time.Second
		ctx, kill := context.WithCancel(t.Context())
		defer kill()
		count := w.killAt(nth, happens, "first", kill)
		defer func() { arrived = *count }()
		if first := w.applyAs(ctx, "first", p, ApplyOptions{}).Clusters[0]; nth == 0 && (!exitsZero(p, first) || first.Outcome != plan.Applied) {
			t.Fatal(asJSON(first))
		}
		w.rebootEveryOther(nth)
		if second := w.applyAs(t.Context(), "second", p, ApplyOptions{}).Clusters[0]; !exitsZero(p, second) {
			t.Fatal("cannot resume: " + asJSON(second))
		}
		changes := len(w.changes)
		if w.applies(p, plan.Unchanged); len(w.changes) > changes {
			t.Errorf("a finished plan has sent %v", w.changes[changes:])
		}
		voting := slices.DeleteFunc(slices.Clone(w.machines), func(m *fakeMachine) bool { return !m.votesIn(w.real) || !m.enabled })
		if len(w.founded) != 1 || w.real != w.founded[0] || len(voting) != d.voters || len(w.real.members) != d.voters {
			t.Errorf("%d clusters were founded, and %d of %v vote", len(w.founded), len(voting), w.real.members)
		}
	})
	return arrived
}

func TestKilledBeforeOrAfterAnyStepOfARecoveryTheSameApplyFinishesAndFoundsOneCluster(t *testing.T) {
	t.Parallel()
	for _, d := range disasters() {
		t.Run(d.name, func(t *testing.T) {
			changes := d.run(t, 0, false)
			for i := range 2 * changes {
				t.Run(fmt.Sprint(i/2+1, []string{"-before", "-after"}[i%2]), func(t *testing.T) { d.run(t, i/2+1, i%2 == 1) })
			}
		})
	}
}

func TestARecoveryRefusesWhatHasChangedSinceItsPlanAndStopsNothing(t *testing.T) {
	for name, c := range map[string]struct {
		meanwhile func(*simulation)
		want      plan.RefusalCode
	}{
		"a lost host is back": {func(w *simulation) { w.powerOn(w.machines[2]) }, plan.RefusedDrift},
		"a lost host is back, where only its peers reach it": {func(w *simulation) {
			w.entries[2].unreachable = true
			w.powerOn(w.machines[2])
		}, plan.RefusedLiveMember},
		"the cluster has had quorum for a while": {func(w *simulation) {
			w.powerOn(w.machines[2])
			w.powerOn(w.machines[3])
			w.powerOff(w.machines[2])
			w.powerOff(w.machines[3])
		}, plan.RefusedDrift},
		"the other survivor is newer now": {func(w *simulation) { w.machines[0].data.known.index += 1000 }, plan.RefusedDrift},
		"the survivor would not start":    {func(w *simulation) { w.machines[1].badConfig = true }, plan.RefusedNextStart},
	} {
		t.Run(name, func(t *testing.T) {
			inMemory(t, 5, func(_ *testing.T, w *simulation) {
				p := w.planRebuild(loseThreeOfFive(w))
				w.edit(func() { c.meanwhile(w) })
				w.refuses(p, c.want)
				w.wantChanges()
			})
		})
	}
}

func TestTheSurvivorIsJudgedAgainAfterTheFence(t *testing.T) {
	inMemory(t, 5, func(t *testing.T, w *simulation) {
		p := w.planRebuild(loseThreeOfFive(w))
		w.around = func(c change, do func()) error {
			do()
			if c.what == "disable" && c.address == w.machines[1].address {
				w.edit(func() { w.machines[0].data.known.index += 1000 })
			}
			return nil
		}
		if result := w.applies(p, plan.Stopped); !strings.Contains(result.Refusals[0].Message, "is newer than") || w.machines[1].staged != nil {
			t.Error(asJSON(result))
		}
	})
}

func TestOldMembersThatReturnWithAQuorumAreStaleAndRejoin(t *testing.T) {
	for _, distribution := range append(learnerDistributions, cluster.K0s) {
		t.Run(string(distribution), func(t *testing.T) { rejoinTheStaleSide(t, distribution) })
	}
}

func rejoinTheStaleSide(t *testing.T, distribution cluster.Distribution) {
	t.Helper()
	inMemory(t, 5, func(t *testing.T, w *simulation) {
		if distribution != cluster.K0s {
			w.joinByLearners(distribution)
		}
		w.applies(w.planRebuild(loseThreeOfFive(w)), plan.Applied)
		w.forRecovery = false
		for _, m := range w.machines[2:] {
			w.edit(func() { w.powerOn(m) })
		}
		for left := 3; left > 0; left-- {
			stale := slices.DeleteFunc(NewAudit(w.observe(), AuditOptions{}).Clusters[0].Findings, func(f plan.Finding) bool {
				return !strings.Contains(f.Message, "is on the stale side") || !strings.Contains(f.Command, "rejoin")
			})
			if len(stale) != left || !w.entry(stale[0].Host).machine.of(w.old) {
				t.Fatalf("want %d stale hosts: %s", left, asJSON(stale))
			}
			w.applies(w.planAny(plan.Request{Play: plan.Rejoin, MemberArg: string(stale[0].Host)}), plan.Applied)
		}
		if problem := uncured(w.observe(), ""); problem != "" || len(w.real.members) != 5 {
			t.Error(problem, w.real.members)
		}
	})
}

// cutAfter applies a plan up to the first change that begins so.
func (w *simulation) cutAfter(p *Plan, what string) {
	ctx, kill := context.WithCancel(w.t.Context())
	defer kill()
	w.around = func(c change, do func()) error {
		if do(); strings.HasPrefix(c.what, what) {
			w.disconnect("first")
			kill()
		}
		return nil
	}
	w.applyAs(ctx, "first", p, ApplyOptions{})
	w.around = nil
	w.changes = nil
}

func (w *simulation) refusesToPlan(request plan.Request, want string) {
	w.t.Helper()
	if p, err := NewPlan(w.observe(), []plan.Request{request}, 0); err != nil || p.Steps() > 0 || !strings.Contains(asJSON(p), want) {
		w.t.Errorf("want a refusal with %q: %v %s", want, err, asJSON(p))
	}
}

func TestAListedHostOutOfReachMustBeDeclaredLostThoughNoMemberListHasIt(t *testing.T) {
	inMemory(t, 3, func(_ *testing.T, w *simulation) {
		request := restoreOf(w.world)
		founder := w.machines[0]
		w.stop(founder)
		founder.data = nil
		w.start(founder)
		w.entries[1].unreachable = true
		w.entries[2].unreachable = true
		w.forRecovery = true
		w.refusesToPlan(request, "--lost 192.0.2.2 --lost 192.0.2.3")
	})
}

func TestAnOldClusterThatIsBackBeforeTheNewOneHasRunStaysTheRealOne(t *testing.T) {
	inMemory(t, 3, func(t *testing.T, w *simulation) {
		p := w.planRebuild(restoreOf(w.world))
		w.cutAfter(p, "place")
		w.edit(func() {
			w.start(w.machines[1])
			w.start(w.machines[2])
		})
		if audit := asJSON(NewAudit(w.observe(), AuditOptions{})); strings.Contains(audit, "stale side") {
			t.Error(audit)
		}
		w.refuses(p, plan.RefusedLiveMember)
		w.wantChanges()
	})
}

func TestOnlyRecoverFinishesANewMemberWhoseOtherHostHasDiedMeanwhile(t *testing.T) {
	inMemory(t, 5, func(t *testing.T, w *simulation) {
		p := w.planRebuild(loseThreeOfFive(w))
		w.cutAfter(p, "place")
		w.refusesToPlan(plan.Request{Play: plan.Repair}, "no start can help")
		w.refusesToPlan(plan.Request{Play: plan.RestoreQuorum}, "cut off")
		w.edit(func() { w.powerOff(w.machines[0]) })
		w.applies(p, plan.Unreachable)
		request := recoverAll
		request.Lost = w.outOfReach()
		w.real = w.founded[0]
		w.applies(w.planRebuild(request), plan.Applied)
		if !w.machines[1].votesIn(w.founded[0]) {
			t.Error("the survivor does not vote")
		}
	})
}

func TestNoNewPlanTakesTheOlderSurvivorWhileTheNewerOnesDataIsSetAside(t *testing.T) {
	inMemory(t, 5, func(_ *testing.T, w *simulation) {
		request := loseThreeOfFive(w)
		p := w.planRebuild(request)
		w.cutAfter(p, "save a new member")
		w.edit(func() { w.machines[1].data = nil })
		w.refusesToPlan(request, "an earlier run was cut off")
		w.applies(p, plan.Applied)
	})
}

func TestARestoreRefusesAClusterThatHasGrownOrThatAnotherPlanHasRestored(t *testing.T) {
	inMemory(t, 2, func(_ *testing.T, w *simulation) {
		request := restoreOf(w.world)
		p := w.planRebuild(request)
		newcomer := w.add(w.real, "192.0.2.99", true)
		w.settle()
		w.refuses(p, plan.RefusedDrift)
		w.edit(func() { w.real.remove(newcomer) })

		p = w.planRebuild(request)
		request.Snapshot.SHA256 = "other"
		w.applies(w.planRebuild(request), plan.Applied)
		w.refuses(p, plan.RefusedDrift)
	})
}

func TestAFinishedRestoreIsNotAppliedToTheClusterOfALaterOne(t *testing.T) {
	inMemory(t, 3, func(_ *testing.T, w *simulation) {
		request := restoreOf(w.world)
		first := w.planRebuild(request)
		w.applies(first, plan.Applied)
		w.applies(w.planRebuild(request), plan.Applied)
		w.changes = nil
		w.refuses(first, plan.RefusedDrift)
		w.wantChanges()
	})
}

func TestAClusterThatHasShrunkToOneIsNoWipedControllerOfASiteWithTheSameAddresses(t *testing.T) {
	inMemory(t, 2, func(_ *testing.T, w *simulation) {
		w.real.remove(w.machines[0].data.member)
		w.settle()
		w.reinstall(w.machines[0])
		w.newCluster("other", "192.0.2", 3)
		stray := w.machines[len(w.machines)-1]
		w.entries = append(w.entries, &entry{address: "stray", machine: stray})
		w.stop(stray)
		w.forRecovery = true
		w.refusesToPlan(recoverAll, string(plan.RefusedSplit))
		w.real = stray.data.etcdCluster
		w.refusesToPlan(restoreOf(w.world), "node-2 (192.0.2.2) has another cluster's data")
	})
}

// strike adds what takes a majority to a generated world's own faults.
func (g generator) strike() {
	for range 1 + g.IntN(len(g.own)) {
		if g.byLearner {
			pick(g, append(g.losses(), g.toOne("powered off", g.powerOff))...)()
			continue
		}
		pick(g,
			g.toOne("powered off", g.powerOff),
			g.toOne("given an empty disk", func(m *fakeMachine) {
				if !g.isLastWithData(m) && !m.poweredOff {
					g.reinstall(m)
				}
			}),
			g.toOne("wiped and started", func(m *fakeMachine) {
				if !m.poweredOff {
					g.wipe(m, g.IntN(2) == 0)
				}
			}))()
		g.settle()
	}
}

// TestGeneratedDisasters is TestGeneratedWorlds for recover and restore.
func TestGeneratedDisasters(t *testing.T) {
	t.Parallel()
	judgeWorlds(t, []plan.Play{plan.Recover, plan.Restore}, func(ctx context.Context, seed int, outcomes map[string]int) []*world {
		return tryDisasters(ctx, func() generator { return generate(seed) }, outcomes)
	})
}

func tryDisasters(ctx context.Context, newWorld func() generator, outcomes map[string]int) (worlds []*world) {
	for _, play := range []plan.Play{plan.Recover, plan.Restore} {
		g := newWorld()
		request := restoreOf(g.world)
		if request.Play = play; play == plan.Recover {
			request.Snapshot = nil
		}
		g.strike()
		request.Lost = g.outOfReach()
		seen, _ := g.agent().Observe(ctx, g.fleet(), observingFor(request))
		for _, f := range NewAudit(seen, AuditOptions{}).Clusters[0].Findings {
			if f.Code == "majority-lost" && !g.strayInSight() {
				g.judgeLoss(g.entry(f.Host).machine)
			}
		}
		if p, err := NewPlan(seen, []plan.Request{request}, 0); err == nil && p.Steps() > 0 {
			outcomes[fmt.Sprint(play, " ", g.applyRebuild(ctx, request, p))]++
		}
		worlds = append(worlds, g.world)
	}
	return worlds
}

func (w *world) judgeLoss(newest *fakeMachine) {
	voters, left := 0, 0
	for _, member := range newest.data.members {
		if !member.Learner {
			voters++
		}
	}
	for _, m := range w.machines {
		isOwn := func(member cluster.Member) bool { return member.ID == m.data.member }
		if m.of(w.real) && !m.data.damaged && slices.ContainsFunc(newest.data.members, isOwn) {
			left++
		}
	}
	if newest.data.etcdCluster != w.real || 2*left > voters {
		w.harm("says majority-lost, though %d of %d voters have their data, or names a survivor of another history", left, voters)
	}
}

// applyRebuild lets a lost host return, or another fault happen, in every third world.
func (g generator) applyRebuild(ctx context.Context, request plan.Request, p *Plan) plan.Outcome {
	g.consentTo(request)
	g.judgeRecovery(request)
	g.tell("%s is planned", request.Play)
	disturbed := g.IntN(3) == 0
	if disturbed {
		back := g.toOne("powered on", func(m *fakeMachine) {
			if m.poweredOff {
				g.powerOn(m)
			}
		})
		pick(g, back, back, pick(g, g.faults()...))()
		g.settle()
	}
	changes := len(g.changes)
	foreseen, _ := g.agent().DryRun(ctx, p, g.fleet())
	if len(g.changes) > changes || g.locked() {
		g.harm("changes or locks a host in a dry run")
	}
	result, _ := g.agent().Apply(ctx, p, g.fleet(), ApplyOptions{})
	c := result.Clusters[0]
	if dry := foreseen.Clusters[0]; !disturbed && !g.hiddenFault(p) && !g.entry(p.Clusters[0].Steps[0].Rebuild.First).machine.badTLS &&
		(c.Outcome != plan.Applied || dry.Outcome != plan.WouldApply) {
		g.harm("does not carry out its own plan for %s: %s after %s", request.Play, c.Outcome, dry.Outcome)
		g.tell("%s %v %v", c.Message, c.Refusals, dry.Refusals)
	}
	if exitsZero(p, c) {
		g.judgeSuccess(p.Clusters[0])
		if len(g.founded) != 1 || !g.hasMajority(g.founded[0], nil, 0) {
			g.harm("exits 0 without a new cluster that has quorum")
		}
	}
	return c.Outcome
}
