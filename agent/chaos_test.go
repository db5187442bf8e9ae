package agent

import (
	"context"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"muster/cluster"
	"muster/internal/plan"
)

func runInMemory(t *testing.T, schedules []schedule) {
	t.Helper()
	t.Parallel()
	for _, s := range schedules {
		t.Run(s.String(), func(t *testing.T) { inMemory(t, s.size, s.runInMemory) })
	}
}

func TestEveryPlayHasADrillThatCuresItsFault(t *testing.T) {
	var schedules []schedule
	// recovery_test.go drills those that found a new cluster.
	undrilled := slices.DeleteFunc(plan.Plays(), func(play plan.Play) bool { return play.Spec().Rebuilds })
	for _, d := range drills() {
		for _, size := range d.voters {
			schedules = append(schedules, schedule{d, size, noMishap, 0})
		}
		inMemory(t, d.voters[0], func(_ *testing.T, w *simulation) {
			request, _ := d.inMemory(w)
			undrilled = slices.DeleteFunc(undrilled, func(play plan.Play) bool { return play == request.Play })
		})
	}
	if len(undrilled) > 0 {
		t.Errorf("drills_test.go has no drill for %v", undrilled)
	}
	runInMemory(t, schedules)
}

func TestKilledBeforeOrAfterAnyStepTheSameApplyFinishesAndDoesNothingTwice(t *testing.T) {
	runInMemory(t, everyChange(drills(), killBefore, killAfter))
}

func TestALostReplyASecondFailureOrARivalCostsNothing(t *testing.T) {
	schedules := everyChange(drills(), dropReply, failOther)
	for _, d := range drills() {
		schedules = append(schedules, schedule{d, d.voters[0], rival, 0})
	}
	runInMemory(t, append(schedules, schedule{drillNamed("remove-member"), 2, dropReply, 3}))
}

// TestRandomSchedules runs seeds 1 to 100, or FIRST-LAST from MUSTER_SOAK.
func TestRandomSchedules(t *testing.T) {
	runInMemory(t, randomSchedules(drills(), 100))
}

// The host of a rebooting node cannot be locked, so a run that begins then never reads it.
// It must not claim success, and the run after it must finish.
func TestARunThatBeginsDuringARebootClaimsNothingAndTheNextOneFinishes(t *testing.T) {
	inMemory(t, 3, func(_ *testing.T, w *simulation) {
		d := drillNamed("openshift-reboot")
		request, _ := d.inMemory(w)
		p := w.plan(d.steps, request)
		w.edit(func() { w.forceReboot(w.machines[0]) })
		time.Sleep(time.Minute)
		w.applies(p, plan.Stopped)
		w.applies(p, plan.Unchanged)
		w.wantChanges()
	})
}

// A memoryTrial is a schedule being run in a simulation, whose world judges each change.
type memoryTrial struct {
	schedule
	w *simulation
	// kill ends the first apply; victim is the machine that failOther stopped.
	kill   context.CancelFunc
	victim *fakeMachine
	// arrived counts the first apply's changes, of which one step may send several at once. hit is the one that met the mishap.
	arrived atomic.Int32
	hit     change
}

func (s schedule) runInMemory(t *testing.T, w *simulation) {
	request, target := s.inMemory(w)
	w.settle()
	w.commandTime = time.Second
	w.startTime = 2 * time.Second
	survivors := slices.DeleteFunc(w.memberIDs(), func(id cluster.MemberID) bool { return id == target })
	p := w.plan(s.steps, request)

	ctx, kill := context.WithCancel(t.Context())
	defer kill()
	tr := &memoryTrial{schedule: s, w: w, kill: kill}
	w.around = tr.around
	var applies sync.WaitGroup
	var other plan.ClusterResult
	if s.mishap == rival {
		applies.Go(func() { other = tr.apply(ctx, "rival", p) })
	}
	first := tr.apply(ctx, "first", p)
	applies.Wait()
	switch {
	case s.mishap == rival:
		judgeRivals(t, first, other)
	case s.mishap == noMishap:
		if !exitsZero(p, first) || first.Outcome != plan.Applied || int(tr.arrived.Load()) != s.changes || w.locked() {
			t.Errorf("%d changes of %d: %s", tr.arrived.Load(), s.changes, asJSON(first))
		}
	case int(tr.arrived.Load()) < s.nth:
		t.Errorf("only %d changes arrived, so the mishap never happened: %s", tr.arrived.Load(), asJSON(first))
	default:
		changed := slices.ContainsFunc(w.changes, func(c change) bool { return !c.harmless() })
		s.judgeReceipt(t, first, changed, func() bool { return slices.Contains(w.memberIDs(), target) })
	}
	tr.resume(p)
	tr.checkMembers(survivors, target)
	tr.checkNothingTwice()
	tr.checkCured(request)
}

func (w *world) memberIDs() []cluster.MemberID {
	return cluster.Identity{Members: w.real.members}.IDs()
}

// apply waits less than the product does, which saves observations where the wait is in vain.
func (tr *memoryTrial) apply(ctx context.Context, user string, p *Plan) plan.ClusterResult {
	a := agentIn(user, tr.w.world)
	a.timing.poll = 2 * time.Second
	result, err := a.Apply(ctx, p, fleetOf(tr.w.world), withProgram(p, ApplyOptions{Wait: 5 * time.Minute}))
	if err != nil {
		panic(err)
	}
	return result.Clusters[0]
}

func (tr *memoryTrial) around(c change, do func()) error {
	if c.user != "first" || int(tr.arrived.Add(1)) != tr.nth {
		do()
		return nil
	}
	tr.hit = c
	if tr.mishap != killBefore {
		do()
	}
	switch tr.mishap {
	case killBefore, killAfter:
		tr.w.disconnect("first")
		tr.kill()
		return errCutOff
	case dropReply:
		return errCutOff
	case failOther:
		tr.victim = tr.w.machines[tr.size-1]
		tr.w.edit(func() { tr.w.stop(tr.victim) })
	default:
	}
	return nil
}

// resume is another operator, with no journal, and must succeed at the first try.
// Whoever stopped the victim starts it again first.
func (tr *memoryTrial) resume(p *Plan) {
	w := tr.w
	if tr.victim != nil {
		w.edit(func() { w.start(tr.victim) })
		time.Sleep(w.startTime)
	}
	if result := tr.apply(w.t.Context(), "second", p); !succeeded(result) || len(result.Gaps) > 0 {
		w.t.Fatal("cannot resume: " + asJSON(result))
	}
}

// checkMembers also stands for "no write is lost": every member votes with the original data.
func (tr *memoryTrial) checkMembers(survivors []cluster.MemberID, target cluster.MemberID) {
	w := tr.w
	want := survivors
	if tr.newMember {
		want = append(want, 0xa0+w.lastID)
	}
	if got := w.memberIDs(); !slices.Equal(got, want) || slices.Contains(got, target) {
		w.t.Errorf("the members are %v, want %v", got, want)
	}
	for _, member := range w.real.members {
		castsItsVote := func(m *fakeMachine) bool { return m.votesIn(w.real) && m.data.member == member.ID }
		if !slices.ContainsFunc(w.machines, castsItsVote) {
			w.t.Errorf("%s does not vote", member)
		}
	}
}

func (tr *memoryTrial) checkNothingTwice() {
	mayRepeat := []string{
		// A token that may not have arrived is replaced.
		"make a token",
		// A run that fails lifts its cordon, so the next one drains again.
		"drain ", "uncordon ",
		// The same reason is sent until the operator has acted on it, which changes nothing.
		"forceRedeploymentReason",
	}
	if tr.mishap == failOther && strings.Contains(tr.name, "patching") {
		// A host whose vote is needed is started before its program has run, so the next run stops it again.
		mayRepeat = append(mayRepeat, "stop for the program", "restart")
	}
	if tr.mishap == failOther {
		// The voter that fails may have just been handed the leadership, which then comes back.
		mayRepeat = append(mayRepeat, "move the leader")
	}
	if tr.mishap == dropReply && (strings.HasPrefix(tr.hit.what, "stop for v") || strings.HasPrefix(tr.hit.what, "replace k0s")) {
		// A world ends a swap with its lost reply. If that was before the start, the old binary goes back, and the next run swaps again.
		// checkCured sees to it that the host has arrived only once.
		mayRepeat = append(mayRepeat, "stop for v", "replace k0s by", "start v")
	}
	seen := map[string]bool{}
	for _, c := range tr.w.changes {
		if seen[c.String()] && !slices.ContainsFunc(mayRepeat, func(s string) bool { return strings.Contains(c.what, s) }) {
			tr.w.t.Errorf("%s was done twice", c)
		}
		seen[c.String()] = true
	}
}

func (tr *memoryTrial) checkCured(request plan.Request) {
	w := tr.w
	first := w.machines[0]
	if request.Play == plan.Rejoin && (first.name != "node-1" || !first.votesIn(w.real) || !first.enabled || first.drained) {
		w.t.Errorf("the host has not come back cleanly: %+v", first)
	}
	if request.Play == plan.Restart || request.Play == plan.Reboot {
		w.wantServed(request)
	}
	if request.Play == plan.Upgrade {
		w.wantAllOn(slices.Max(request.Targets))
	}
	if slices.ContainsFunc(w.machines, func(m *fakeMachine) bool { return len(m.tokens) > 0 }) {
		w.t.Error("a join token is still valid")
	}
	if operator := w.platform.Operator; operator.Guard != "" || operator.GuardWas != nil {
		w.t.Errorf("the quorum guard is not as it was: %+v", operator)
	}
	if w.distribution != cluster.K0s || request.Play == plan.ReplaceMember {
		// The plan leaves it to a person to bring the inventory up to date.
		w.listMembers()
	}
	if problem := uncured(w.observe(), first.address); problem != "" {
		w.t.Error(problem)
	}
}
