package agent

import (
	"context"
	"fmt"
	"math/rand/v2"
	"slices"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"golang.org/x/sync/errgroup"

	"muster/internal/lab"
	"muster/plays"
)

// A drill sets a fault up and says what cures it.
type drill struct {
	name string
	// voters are the cluster sizes that it can run on; the first is the usual one.
	voters []int
	// steps is the plan's length; changes is how many commands it sends at most.
	steps, changes int
	// spoil returns the request, and the host whose member must go, if any.
	spoil func(*bench, *lab.Cluster) (Request, *lab.Host)
}

// byID is the drill whose target has a peer port that only etcd's own API can name.
const byID = "remove-by-id"

func drills() []drill {
	return []drill{
		{"remove-member", []int{3, 2, 4, 5}, 7, 8, func(b *bench, c *lab.Cluster) (Request, *lab.Host) {
			b.must(c.Hosts[0].AskToLeave(), c.Hosts[0].Lead())
			return removeFirst, c.Hosts[0]
		}},
		{"remove-ghost", []int{3, 4, 5}, 5, 5, func(_ *bench, c *lab.Cluster) (Request, *lab.Host) {
			c.Hosts[0].Reset()
			return removeFirst, c.Hosts[0]
		}},
		{"remove-learner", []int{3, 1, 2}, 2, 2, func(b *bench, c *lab.Cluster) (Request, *lab.Host) {
			learner, err := c.AddMember("learner", true)
			b.must(err)
			return Request{Play: plays.RemoveLearner}, learner
		}},
		{"repair-cr", []int{3, 4, 5}, 3, 3, func(b *bench, c *lab.Cluster) (Request, *lab.Host) {
			b.must(c.Hosts[0].Stale(), c.Hosts[1].NeverWritten(), c.EditObject("old", func(o *lab.Object) { o.Status.MemberID = "dead" }))
			return Request{Play: plays.RepairCR}, nil
		}},
		{"restore-quorum", []int{3, 2, 4}, 3, 2, func(_ *bench, c *lab.Cluster) (Request, *lab.Host) {
			c.Hosts[0].Stop()
			c.Hosts[1].Stop()
			return Request{Play: plays.RestoreQuorum}, nil
		}},
		{"repair", []int{4, 5}, 9, 10, func(b *bench, c *lab.Cluster) (Request, *lab.Host) {
			b.must(c.Hosts[0].AskToLeave(), c.Hosts[1].Stale(), c.Hosts[2].DeleteObject(), c.Hosts[0].Lead())
			return Request{Play: plays.Repair, AllowRemoval: true}, c.Hosts[0]
		}},
		{"rejoin", []int{3, 4, 5}, 15, 15, func(b *bench, c *lab.Cluster) (Request, *lab.Host) {
			b.must(c.Hosts[0].Lead())
			return Request{Play: plays.Rejoin, Member: "Node-1"}, c.Hosts[0]
		}},
		{byID, []int{3, 2, 4}, 7, 8, func(b *bench, c *lab.Cluster) (Request, *lab.Host) {
			b.must(c.Hosts[0].Lead())
			return removeFirst, c.Hosts[0]
		}},
	}
}

type mishap string

const (
	killBefore mishap = "kill-before"
	killAfter  mishap = "kill-after"
	dropReply  mishap = "drop-reply-to"
	failOther  mishap = "second-failure-after"
	rival      mishap = "two-applies"
)

// A schedule is a drill with a mishap at its nth change.
type schedule struct {
	drill
	size   int
	mishap mishap
	nth    int
}

func (s schedule) String() string {
	return fmt.Sprintf("%s/%d-voters/%s-%d", s.name, s.size, s.mishap, s.nth)
}

func runAll(t *testing.T, schedules []schedule, atOnce int) {
	t.Helper()
	var group errgroup.Group
	group.SetLimit(atOnce)
	for _, s := range schedules {
		group.Go(func() error {
			t.Run(s.String(), s.run)
			return nil
		})
	}
	_ = group.Wait()
}

func TestKilledBeforeOrAfterAnyStepTheSameApplyFinishesAndDoesNothingTwice(t *testing.T) {
	var schedules []schedule
	for _, d := range drills() {
		for nth := 1; nth <= d.changes; nth++ {
			schedules = append(schedules, schedule{d, d.voters[0], killBefore, nth}, schedule{d, d.voters[0], killAfter, nth})
		}
	}
	runAll(t, schedules, 6)
}

func TestALostReplyASecondFailureOrARivalCostsNothing(t *testing.T) {
	all := drills()
	runAll(t, []schedule{
		{all[0], 3, dropReply, 3}, {all[0], 2, dropReply, 3}, {all[1], 3, dropReply, 2}, {all[3], 3, dropReply, 2},
		{all[0], 3, failOther, 1}, {all[0], 3, failOther, 2}, {all[0], 3, failOther, 3}, {all[3], 3, failOther, 2},
		{all[6], 3, dropReply, 13}, {all[6], 3, dropReply, 14}, {all[6], 3, dropReply, 15}, {all[6], 3, failOther, 5}, {all[7], 3, dropReply, 3}, {all[7], 3, failOther, 2},
		{all[6], 3, rival, 0}, {all[0], 3, rival, 0}, {all[3], 3, rival, 0},
	}, 2)
}

// TestRandomSchedules runs seeds 1 to 12, or FIRST-LAST from MUSTER_SOAK.
func TestRandomSchedules(t *testing.T) {
	first, last := seeds("MUSTER_SOAK", 12)
	var schedules []schedule
	for seed := first; seed <= last; seed++ {
		random := rand.New(rand.NewPCG(uint64(seed), 0))
		d := drills()[random.IntN(len(drills()))]
		d.name = fmt.Sprintf("seed-%d/%s", seed, d.name)
		mishaps := []mishap{killBefore, killAfter, dropReply, failOther, rival}
		size := d.voters[random.IntN(len(d.voters))]
		if size <= 2 {
			// There is no third voter to fail.
			mishaps = slices.DeleteFunc(mishaps, func(m mishap) bool { return m == failOther })
		}
		schedules = append(schedules, schedule{d, size, mishaps[random.IntN(len(mishaps))], 1 + random.IntN(d.changes)})
	}
	runAll(t, schedules, 6)
}

// A trial is a schedule being run. etcd's own checks are off, so the referee
// sees whatever muster's guards let through.
type trial struct {
	*bench
	schedule
	cluster *lab.Cluster
	target  *lab.Host
	// kill ends the first apply; victim is the member that failOther stopped.
	kill    context.CancelFunc
	victim  atomic.Pointer[lab.Host]
	arrived atomic.Int32
	fired   atomic.Bool

	mu     sync.Mutex
	voters []*lab.Host
}

func (s schedule) run(t *testing.T) {
	b := newBench(t)
	b.lapse = 3 * time.Second
	hosts := lab.Named([]string{"Node-1", "node-2", "node-3", "node-4", "node-5"}[:s.size]...)
	if strings.HasSuffix(s.name, byID) {
		hosts[0].PeerPort = 2390
	}
	c := b.add("edge", hosts)
	writes := c.Write()
	want := b.memberIDs(c)
	request, target := s.spoil(b, c)
	if target != nil {
		want = without(want, target.MemberID())
	}
	plan := b.plan(s.steps, request)

	ctx, kill := context.WithCancel(t.Context())
	defer kill()
	tr := &trial{bench: b, schedule: s, cluster: c, target: target, kill: kill, voters: slices.Clone(c.Hosts)}
	c.Around(tr.around)
	var applies sync.WaitGroup
	var other ClusterResult
	if s.mishap == rival {
		applies.Go(func() { other = b.applyAs(ctx, "rival", plan, ApplyOptions{}).Clusters[0] })
	}
	first := b.applyAs(ctx, "first", plan, ApplyOptions{}).Clusters[0]
	applies.Wait()
	if s.mishap == rival {
		tr.judgeRivals(first, other)
	} else {
		tr.judgeFirst(first)
	}
	tr.resume(plan)

	if request.Play == plays.Rejoin {
		want = slices.Sorted(slices.Values(append(want, target.MemberID())))
		b.cameBack(c, target, "node-1")
	}
	if got := b.memberIDs(c); !slices.Equal(got, want) {
		t.Errorf("the members are %v, want %v", got, want)
	}
	if _, err := writes(); err != nil {
		t.Error(err)
	}
	tr.checkCured()
}

// judgeRivals wants one run to have done it all, and the other to have been locked out or too late.
func (tr *trial) judgeRivals(a, b ClusterResult) {
	if a.Outcome != Applied {
		a, b = b, a
	}
	lockedOut := b.Outcome == Refused && b.Refusals[0].Code == plays.RefusedLocked
	if a.Outcome != Applied || !lockedOut && b.Outcome != Unchanged {
		tr.t.Errorf("of two runs at once, one gave %s and the other %s", asJSON(a), asJSON(b))
	}
}

// judgeFirst wants the mishap to have happened, and the run that met it to say what is true.
func (tr *trial) judgeFirst(result ClusterResult) {
	// An election may take the leadership away first, and the plan then has one change less.
	spared := slices.ContainsFunc(result.Steps, func(s StepResult) bool { return s.Action == plays.ActionMoveLeader && s.Outcome == Skipped })
	changed := slices.ContainsFunc(tr.cluster.Changes(), func(c lab.Change) bool { return !strings.Contains(c.Command, "/snapshot") })
	switch succeeded := result.Outcome == Applied || result.Outcome == Unchanged; {
	case !tr.fired.Load() && spared && tr.nth == tr.changes:
	case !tr.fired.Load():
		tr.t.Errorf("only %d changes arrived, so the mishap never happened: %s", tr.arrived.Load(), asJSON(result))
	case succeeded && (tr.mishap == killBefore || tr.mishap == killAfter):
		tr.t.Errorf("a run that was cut off claims success: %s", asJSON(result))
	case changed && result.Outcome != Applied && result.Outcome != Stopped:
		tr.t.Errorf("a run that made changes says that it made none: %s", asJSON(result))
	case succeeded && tr.target != nil && !strings.HasSuffix(tr.name, "rejoin") && slices.Contains(tr.memberIDs(tr.cluster), tr.target.MemberID()):
		tr.t.Errorf("the run claims success, and its target is still a member: %s", asJSON(result))
	}
}

// resume is another operator, with no journal. Whoever stopped the victim
// starts it again first. A second try is allowed for an election on a busy machine.
func (tr *trial) resume(plan *Plan) {
	if victim := tr.victim.Swap(nil); victim != nil {
		victim.Start()
		tr.must(tr.cluster.AwaitReady(victim))
	}
	var result ClusterResult
	for range 2 {
		result = tr.applyAs(tr.t.Context(), "second", plan, ApplyOptions{}).Clusters[0]
		if (result.Outcome == Applied || result.Outcome == Unchanged) && len(result.Gaps) == 0 {
			return
		}
	}
	tr.t.Fatal("cannot resume: " + asJSON(result))
}

func (tr *trial) around(change lab.Change, do func()) {
	due := change.User == "first" && int(tr.arrived.Add(1)) == tr.nth
	if due {
		tr.fired.Store(true)
	}
	if due && tr.mishap == killBefore {
		tr.Sever("first")
		tr.kill()
		return
	}
	tr.referee(change)
	do()
	switch {
	case !due:
	case tr.mishap == killAfter:
		tr.Sever("first")
		tr.kill()
	case tr.mishap == dropReply:
		tr.Sever("first")
		tr.Admit("first")
	case tr.mishap == failOther:
		victim := tr.cluster.Hosts[tr.size-1]
		victim.Stop()
		tr.victim.Store(victim)
	}
}

// referee fails the test if a change would take a majority away, by the lab's
// own knowledge of what runs.
func (tr *trial) referee(change lab.Change) {
	tr.mu.Lock()
	defer tr.mu.Unlock()
	majorityWithout := func(h *lab.Host) bool {
		up := slices.DeleteFunc(slices.Clone(tr.voters), func(v *lab.Host) bool { return v == h || !v.Voting() })
		return 2*len(up) > len(tr.voters)
	}
	switch words := strings.Fields(change.Command); {
	case slices.Contains(words, "leave") || strings.Contains(change.Command, "/member/remove"):
		before := majorityWithout(nil)
		tr.voters = slices.DeleteFunc(tr.voters, func(h *lab.Host) bool { return h == tr.target })
		if tr.target == nil || !names(words, tr.target) || !before || !majorityWithout(nil) {
			tr.t.Errorf("%q removes the wrong member, or without a majority", change.Command)
		}
	case slices.Contains(words, "restart") || slices.Contains(words, "stop"):
		if slices.Contains(tr.voters, change.Host) && change.Host.Voting() && !majorityWithout(change.Host) {
			tr.t.Errorf("%q on %s costs quorum", change.Command, change.Host.Hostname())
		}
	}
}

// names reports whether a removal is of that host's member, by address or by ID.
func names(words []string, h *lab.Host) bool {
	id, _ := strconv.ParseUint(h.MemberID(), 16, 64)
	return slices.Contains(words, h.Address) || slices.Contains(words, fmt.Sprintf(`{"ID":"%d"}`, id))
}

func (tr *trial) checkCured() {
	seen := map[string]bool{}
	for _, change := range tr.cluster.Changes() {
		// Leadership may come back to the target by an election, and is then moved again.
		// A token that may not have arrived is replaced.
		key := change.Host.ID() + " " + change.Command
		if seen[key] && !strings.Contains(key, "transfer-leadership") && !strings.Contains(key, " token ") {
			tr.t.Errorf("%s was done twice", key)
		}
		seen[key] = true
	}
	tr.until(func() string {
		for _, f := range NewAudit(tr.observe(), AuditOptions{}).Clusters[0].Findings {
			removed := f.Code == plays.HostNotAMember && tr.target != nil && string(f.Host) == tr.target.ID()
			if f.Code != plays.HostnameMixedCase && f.Code != plays.NoFaultTolerance && !removed {
				return "not cured: " + asJSON(f)
			}
		}
		return ""
	})
}
