package agent

import (
	"context"
	"fmt"
	"os"
	"slices"
	"strconv"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"muster/cluster"
	"muster/internal/plan"
	"muster/inventory"
)

// seeds gives the range FIRST-LAST in an environment variable, or else 1 to last.
func seeds(variable string, last int) (int, int) {
	first := 1
	if from, to, ok := strings.Cut(os.Getenv(variable), "-"); ok {
		first, _ = strconv.Atoi(from)
		last, _ = strconv.Atoi(to)
	}
	return first, last
}

// TestGeneratedWorlds runs the real audit, planner and executor on worlds that
// are made from seeds 1 to 600, or FIRST-LAST from MUSTER_WORLDS.
func TestGeneratedWorlds(t *testing.T) {
	t.Parallel()
	judgeWorlds(t, []plan.Play{
		plan.RepairCR, plan.RestoreQuorum, plan.Repair, plan.RemoveLearner, plan.RemoveMember, plan.Rejoin, plan.Restart, plan.Reboot,
		plan.AddMember, plan.ReplaceMember, plan.SyncKeys,
	}, tryWorld)
}

// judgeWorlds fails for any harm, and for a play that was hardly tried.
func judgeWorlds(t *testing.T, tried []plan.Play, try func(ctx context.Context, seed int, outcomes map[string]int) []*world) {
	t.Helper()
	first, last := seeds("MUSTER_WORLDS", 600)
	outcomes := map[string]int{}
	reported := map[string]bool{}
	for seed := first; seed <= last; seed++ {
		synctest.Test(t, func(t *testing.T) {
			for _, w := range try(t.Context(), seed, outcomes) {
				for _, harm := range w.harms {
					// One story for each kind of harm is enough to read.
					if kind := strings.Map(withoutDigits, harm); !reported[kind] {
						reported[kind] = true
						outcomes["harm"]++
						t.Logf("seed %d: muster %s, after:\n  %s", seed, harm, strings.Join(w.story, "\n  "))
					}
				}
			}
		})
	}
	t.Log(outcomes)
	if outcomes["harm"] > 0 {
		t.Error("muster did harm, or gave false comfort")
	}
	for _, play := range tried {
		if last-first > 500 && outcomes[string(play)+" applied"] < (last-first)/75 {
			t.Errorf("%s was hardly ever applied, so its safety proves little", play)
		}
	}
}

func withoutDigits(r rune) rune {
	if r >= '0' && r <= '9' {
		return -1
	}
	return r
}

// agent has long pauses, which cost nothing on synctest's clock and save observations.
func (g generator) agent() *Agent {
	a := agentIn("ops", g.world)
	a.timing = timing{
		lapse: time.Hour, poll: 4 * time.Second, election: 8 * time.Second, startup: 16 * time.Second, maxAge: time.Minute,
	}
	return a
}

func (g generator) fleet() *inventory.Fleet { return fleetOf(g.world) }

// tryWorld audits a world, and runs each play on a copy of its own.
func tryWorld(ctx context.Context, seed int, outcomes map[string]int) []*world {
	g := generate(seed)
	seen, _ := g.agent().Observe(ctx, g.fleet(), ObserveOptions{Settle: time.Minute})
	audit := NewAudit(seen, AuditOptions{})
	g.judgeAudit(audit)
	for _, f := range audit.Clusters[0].Findings {
		g.judgeCommand(f.Command, seen)
		if f.Command != "" && audit.Clusters[0].Voters != nil && g.realInSight() && !g.strayInSight() && !g.majorityInSight() {
			g.harm("offers a command for which it could not take the lock")
		}
	}
	worlds := []*world{g.world}
	for i, request := range []plan.Request{
		{Play: plan.RepairCR, AllowOutage: g.IntN(2) == 0},
		{Play: plan.RestoreQuorum},
		{Play: plan.Repair, AllowRemoval: g.IntN(4) > 0},
		{Play: plan.RemoveLearner},
		{Play: plan.RemoveMember, MemberArg: pick(g, g.real.members...).ID.String()},
		{Play: plan.Rejoin, MemberArg: pick(g, g.entries...).address, AllowOutage: g.IntN(2) == 0},
		{Play: plan.Restart, AllowOutage: g.IntN(2) == 0, Program: []*plan.Program{&patch.Program, nil}[g.IntN(2)]},
		{Play: plan.Reboot, AllowOutage: g.IntN(2) == 0, Program: []*plan.Program{&patch.Program, nil}[g.IntN(2)], AllowReboot: true},
		{Play: plan.AddMember, HostArg: g.likelyNewcomer().address, AllowOutage: g.IntN(2) == 0},
		{Play: plan.ReplaceMember, MemberArg: g.likelyDead().ID.String(), HostArg: pick(g, "", g.likelyNewcomer().address)},
		{Play: plan.SyncKeys},
	} {
		p, err := NewPlan(seen, []plan.Request{request}, 0)
		if err != nil || p.Steps() == 0 {
			continue
		}
		again := generate(seed)
		for range i {
			again.Uint64()
		}
		outcomes[fmt.Sprint(request.Play, " ", again.apply(ctx, request, p))]++
		worlds = append(worlds, again.world)
	}
	return worlds
}

// judgeCommand wants a command that an audit offers to be accepted on the same facts.
func (w *world) judgeCommand(command string, seen *Observations) {
	words := strings.Fields(command)
	if len(words) == 0 {
		return
	}
	value := func(flag string) string {
		if i := slices.Index(words, flag); i >= 0 {
			return words[i+1]
		}
		return ""
	}
	request := plan.Request{Play: plan.Play(words[2]), MemberArg: value("--member"), Hostname: value("--hostname")}
	if p, err := NewPlan(seen, []plan.Request{request}, 0); err != nil || p.Refused() || p.Steps() == 0 {
		w.harm("offers %s, which it then does not do", request.Play)
		w.tell("the command is %s: %v", command, err)
	}
}

// apply lets an outsider act first, in every other world.
func (g generator) apply(ctx context.Context, request plan.Request, p *Plan) plan.Outcome {
	g.consentTo(request)
	g.tell("%s %s is planned", request.Play, request.MemberArg)
	disturbed := g.IntN(2) == 0
	if disturbed {
		pick(g, append(g.faults(), g.removeByHand, g.removeTarget(p), g.removeTarget(p), g.removeTarget(p))...)()
		g.settle()
	}
	changes := len(g.changes)
	foreseen, err := g.agent().DryRun(ctx, p, g.fleet())
	if err != nil || len(g.changes) > changes || g.locked() {
		g.harm("changes or locks a host in a dry run: %v", err)
		return plan.NotAttempted
	}
	result, err := g.agent().Apply(ctx, p, g.fleet(), withProgram(p, ApplyOptions{}))
	if err != nil {
		g.harm("cannot apply its own plan: %v", err)
		return plan.NotAttempted
	}
	// A start may find that the other voters are gone. Any other plan must work as it was made.
	starts := slices.ContainsFunc(p.Clusters[0].Steps, func(s plan.Step) bool { return s.Action == "start-service" })
	c := result.Clusters[0]
	if !disturbed && !starts && g.majorityInSight() && c.Outcome != plan.Applied && !g.hiddenFault(p) {
		g.harm("does not carry out its own plan for %s: %s", request.Play, c.Outcome)
		g.tell("%s %v", c.Message, c.Refusals)
	}
	// A run that stops has met what only a step can show. So has one that finds more, once it has started
	// a voter, than the dry run could see without quorum.
	dry := foreseen.Clusters[0]
	blind := dry.Outcome == plan.Refused && dry.Steps[0].Action == "start-service" && dry.Steps[0].Outcome == plan.WouldApply
	// A last step that only verifies is always taken, and changes nothing.
	wouldChange := dry.Outcome == plan.WouldApply && slices.ContainsFunc(dry.Steps, func(s plan.StepResult) bool {
		return s.Outcome == plan.WouldApply && s.Action != "verify-members"
	})
	if wouldChange != (c.Outcome == plan.Applied) && c.Outcome != plan.Stopped && !blind && !g.hiddenFault(p) {
		g.harm("says %s in a dry run of %s, and then %s", dry.Outcome, request.Play, c.Outcome)
		g.tell("%v %v %v", dry.Steps, dry.Refusals, c.Refusals)
	}
	if exitsZero(p, result.Clusters[0]) {
		g.judgeSuccess(p.Clusters[0])
	}
	return result.Clusters[0].Outcome
}

// hiddenFault reports whether a join, or a member with new keys, will meet a second fault once its etcd runs.
func (w *world) hiddenFault(p *Plan) bool {
	return slices.ContainsFunc(p.Clusters[0].Steps, func(step plan.Step) bool {
		isCut := func(m *fakeMachine) bool { return m.cut || m.firewalled && w.byLearner }
		if step.Action == "sync-keys" && !w.hasMajority(w.real, nil, 0) {
			// No member can confirm the result while too many others are down.
			return true
		}
		comesUp := step.Action == "join" || step.Action == "start-learner" || step.Action == "sync-keys"
		return comesUp && (w.entry(step.Host).machine.badTLS || slices.ContainsFunc(w.machines, isCut))
	})
}

// removeTarget is an outsider who does one step of the plan by hand.
func (g generator) removeTarget(p *Plan) func() {
	return func() {
		for _, step := range p.Clusters[0].Steps {
			if step.Action == plan.ActionRemoveMember && g.real.member(step.MemberID) != nil {
				g.tell("%s is removed by hand", step.MemberID)
				g.real.remove(step.MemberID)
				return
			}
		}
	}
}

func (w *world) consentTo(request plan.Request) {
	// No client reaches a cluster whose certificates have all expired.
	isOut := !slices.ContainsFunc(w.machines, func(m *fakeMachine) bool { return !m.expired() })
	w.mayLoseQuorum = request.AllowOutage || request.Play == plan.RenewCerts && w.distribution == cluster.K0s && isOut
	w.rejoining = request.Play == plan.Rejoin
	if w.rebuilding = nil; request.Play.Spec().Rebuilds {
		w.worldRecovery = worldRecovery{rebuilding: &request, old: w.real}
	}
	lastBefore := 0xa0 + w.lastID
	w.mayRemove = func(m cluster.Member) bool {
		halfJoined := m.ID > lastBefore && !m.Started()
		named := m.ID.String() == request.MemberArg || strings.EqualFold(m.Name, request.MemberArg)
		switch o := w.real.object(m.Name); request.Play {
		case plan.RemoveMember:
			return named
		case plan.ReplaceMember:
			votes := func(own *fakeMachine) bool { return own.of(w.real) && w.inQuorum(own) && own.data.member == m.ID }
			return named && !slices.ContainsFunc(w.machines, votes) || halfJoined
		case plan.Rejoin:
			return slices.ContainsFunc(w.entries, func(e *entry) bool {
				named := e.address == request.MemberArg || strings.EqualFold(e.machine.name, request.MemberArg)
				return named && m.PeerAddress() == e.machine.address
			})
		case plan.AddMember, plan.Recover, plan.Restore, plan.Rollback:
			return halfJoined
		case plan.Restart, plan.Reboot, plan.Upgrade:
			return false
		case plan.RemoveLearner:
			return m.Learner
		default:
			return request.AllowRemoval && (m.Learner || o != nil && o.Leave)
		}
	}
}
