package agent

import (
	"context"
	"fmt"
	"os"
	"slices"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"golang.org/x/sync/errgroup"

	"muster/internal/lab"
	"muster/internal/plan"
)

// sweepOnly skips a test that needs minutes of real etcd. .ci/full sets the variable.
func sweepOnly(t *testing.T) {
	t.Helper()
	if os.Getenv("MUSTER_SWEEP") != "1" {
		t.Skip("set MUSTER_SWEEP=1 to run this on real etcd")
	}
}

// etcdDrills are those that the practice fleet can stage.
func etcdDrills() []drill {
	return slices.DeleteFunc(drills(), func(d drill) bool { return d.onEtcd == nil })
}

func runOnEtcd(t *testing.T, schedules []schedule, atOnce int) {
	t.Helper()
	var group errgroup.Group
	group.SetLimit(atOnce)
	for _, s := range schedules {
		group.Go(func() error {
			t.Run(s.String(), s.runOnEtcd)
			return nil
		})
	}
	_ = group.Wait()
}

// The other plays of k0s have tests of their own on the practice fleet.
func TestDrillsOnRealEtcd(t *testing.T) {
	t.Parallel()
	for _, name := range []string{"remove-learner", "restore-quorum", "repair", byID} {
		d := drillNamed(name)
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			schedule{d, d.voters[0], noMishap, 0}.runOnEtcd(t)
		})
	}
}

func TestSweepKillsOnRealEtcd(t *testing.T) {
	sweepOnly(t)
	runOnEtcd(t, everyChange(etcdDrills(), killBefore, killAfter), 6)
}

func TestSweepLostRepliesSecondFailuresAndRivalsOnRealEtcd(t *testing.T) {
	sweepOnly(t)
	remove := drillNamed("remove-member")
	ghost := drillNamed("remove-ghost")
	stale := drillNamed("repair-cr")
	rejoin := drillNamed("rejoin")
	runOnEtcd(t, []schedule{
		{remove, 3, dropReply, 3}, {remove, 2, dropReply, 3}, {ghost, 3, dropReply, 2}, {stale, 3, dropReply, 2},
		{remove, 3, failOther, 1}, {remove, 3, failOther, 2}, {remove, 3, failOther, 3}, {stale, 3, failOther, 2},
		{rejoin, 3, dropReply, 13}, {rejoin, 3, dropReply, 14}, {rejoin, 3, dropReply, 15}, {rejoin, 3, failOther, 5},
		{drillNamed(byID), 3, dropReply, 3}, {drillNamed(byID), 3, failOther, 2},
		{rejoin, 3, rival, 0}, {remove, 3, rival, 0}, {stale, 3, rival, 0},
	}, 2)
}

// TestSweepRandomSchedulesOnRealEtcd runs seeds 1 to 12, or FIRST-LAST from MUSTER_SOAK.
func TestSweepRandomSchedulesOnRealEtcd(t *testing.T) {
	sweepOnly(t)
	runOnEtcd(t, randomSchedules(etcdDrills(), 12), 6)
}

// A trial is a schedule being run on the practice fleet. etcd's own checks are off,
// so the referee sees whatever muster's guards let through.
type trial struct {
	*testbed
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

func (s schedule) runOnEtcd(t *testing.T) {
	b := newTestbed(t)
	if s.mishap != noMishap {
		// The second run waits for the lock of the first to lapse.
		b.lapse = 3 * time.Second
	}
	hosts := lab.Named([]string{"Node-1", "node-2", "node-3", "node-4", "node-5"}[:s.size]...)
	if strings.HasSuffix(s.name, byID) {
		hosts[0].PeerPort = 2390
	}
	c := b.add("edge", hosts)
	writes := c.Write()
	want := b.memberIDs(c)
	request, target := s.onEtcd(b, c)
	if target != nil {
		want = without(want, target.MemberID())
	}
	p := b.plan(s.steps, request)

	ctx, kill := context.WithCancel(t.Context())
	defer kill()
	tr := &trial{testbed: b, schedule: s, cluster: c, target: target, kill: kill, voters: slices.Clone(c.Hosts)}
	c.Around(tr.around)
	var applies sync.WaitGroup
	var other plan.ClusterResult
	if s.mishap == rival {
		applies.Go(func() { other = b.applyAs(ctx, "rival", p, ApplyOptions{}).Clusters[0] })
	}
	first := b.applyAs(ctx, "first", p, ApplyOptions{}).Clusters[0]
	applies.Wait()
	switch s.mishap {
	case rival:
		judgeRivals(t, first, other)
	case noMishap:
		if first.Outcome != plan.Applied {
			t.Error(asJSON(first))
		}
	default:
		tr.judgeFirst(first)
	}
	tr.resume(p)

	if request.Play == plan.Rejoin {
		want = slices.Sorted(slices.Values(append(want, target.MemberID())))
		b.cameBack(c, target, "node-1")
	}
	if got := b.memberIDs(c); !slices.Equal(got, want) {
		t.Errorf("the members are %v, want %v", got, want)
	}
	if err := writes(); err != nil {
		t.Error(err)
	}
	tr.checkCured()
}

// judgeFirst wants the mishap to have happened, and the run that met it to say what is true.
func (tr *trial) judgeFirst(result plan.ClusterResult) {
	// An election may take the leadership away first, and the plan then has one change less.
	spared := slices.ContainsFunc(result.Steps, func(s plan.StepResult) bool {
		return s.Action == "move-leader" && s.Outcome == plan.Skipped
	})
	if !tr.fired.Load() {
		if !spared || tr.nth != tr.changes {
			tr.t.Errorf("only %d changes arrived, so the mishap never happened: %s", tr.arrived.Load(), asJSON(result))
		}
		return
	}
	changed := slices.ContainsFunc(tr.cluster.Changes(), func(c lab.Change) bool {
		return !strings.Contains(c.Command, "/snapshot")
	})
	tr.judgeReceipt(tr.t, result, changed, func() bool {
		return tr.target != nil && !strings.HasSuffix(tr.name, "rejoin") &&
			slices.Contains(tr.memberIDs(tr.cluster), tr.target.MemberID())
	})
}

// resume is another operator, with no journal. Whoever stopped the victim
// starts it again first. A second try is allowed for an election on a busy machine.
func (tr *trial) resume(p *Plan) {
	if victim := tr.victim.Swap(nil); victim != nil {
		victim.Start()
		tr.must(tr.cluster.AwaitReady(victim))
	}
	var result plan.ClusterResult
	for range 2 {
		result = tr.applyAs(tr.t.Context(), "second", p, ApplyOptions{}).Clusters[0]
		if succeeded(result) && len(result.Gaps) == 0 {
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
		removed := ""
		if tr.target != nil {
			removed = tr.target.ID()
		}
		return uncured(tr.observe(), removed)
	})
}
