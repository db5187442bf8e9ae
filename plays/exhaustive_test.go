package plays

import (
	"fmt"
	"math/bits"
	"slices"
	"testing"
	"time"

	"muster/cluster"
	"muster/internal/plan"
	"muster/plays/internal/etcd"
)

// A condition is all that the model knows of a member.
type condition string

const (
	well      condition = "well"
	down      condition = "down"
	cutOff    condition = "cut"
	gone      condition = "gone"
	hidden    condition = "hidden" // alive, on a host that muster cannot reach
	unstarted condition = "unstarted"
	learning  condition = "learner"
)

var conditions = []condition{well, down, cutOff, gone, hidden, unstarted, learning}

// everyCluster calls f with every multiset of 1 to 7 conditions. A member's
// place decides only who helps, so each is given forwards and backwards.
func everyCluster(f func([]condition)) {
	var grow func(members []condition, from int)
	grow = func(members []condition, from int) {
		if slices.ContainsFunc(members, func(c condition) bool { return c != learning }) {
			reversed := slices.Clone(members)
			slices.Reverse(reversed)
			f(members)
			f(reversed)
		}
		for i := from; i < len(conditions) && len(members) < 7; i++ {
			grow(append(slices.Clone(members), conditions[i]), i)
		}
	}
	grow(nil, 0)
}

// canCommit is raft from first principles, with none of the product's
// arithmetic: some set of members that are known to be well must meet every
// other set that could decide, which is so if it outnumbers the rest.
func canCommit(members []condition) bool {
	var voters, available uint
	for i, c := range members {
		if c != learning {
			voters |= 1 << i
		}
		if c == well {
			available |= 1 << i
		}
	}
	for set := available; set > 0; set = (set - 1) & available {
		if bits.OnesCount(set) > bits.OnesCount(voters&^set) {
			return true
		}
	}
	return false
}

func worldOf(members []condition) *world {
	w := newWorld(len(members), "v1.34.3")
	for i, c := range members {
		n := w.nodes[i]
		n.stopped, n.cut, n.Learner = c == down, c == cutOff, c == learning
		switch c {
		case gone:
			n.reset()
		case hidden:
			n.host.Failure = &cluster.Failure{Cause: cluster.CauseTimeout}
		case unstarted:
			w.dropObject(n.Name)
			n.Name, n.unlisted = "", true
		case well:
			w.leader = n.ID
		default:
		}
	}
	return w
}

func actions(p plan.ClusterPlan, action plan.Action) []plan.Step {
	return slices.DeleteFunc(slices.Clone(p.Steps), func(s plan.Step) bool { return s.Action != action })
}

// eachTarget leaves out a member that differs from the one before in place alone.
func eachTarget(members []condition, f func(i int, name string)) {
	for i := range members {
		if i == 0 || members[i] != members[i-1] {
			f(i, fmt.Sprintf("member %d of %v", i+1, members))
		}
	}
}

func TestARemovalIsPlannedExactlyWhenAMajorityIsHealthyBeforeAndAfter(t *testing.T) {
	t.Parallel()
	planned, refused := 0, 0
	everyCluster(func(members []condition) {
		w := worldOf(members)
		obs := w.observe()
		eachTarget(members, func(i int, name string) {
			target := w.nodes[i]
			safe := canCommit(members) && canCommit(slices.Delete(slices.Clone(members), i, i+1))
			p := PlanCluster(obs, plan.Request{Play: plan.RemoveMember, Member: target.ID, AllowOutage: true})
			if !safe {
				if refused++; len(p.Steps) > 0 || len(p.Refusals) == 0 && !p.Unreachable {
					t.Fatalf("%s: unsafe, and not refused:\n%s", name, describePlan(p, false))
				}
				return
			}
			planned++
			removals := actions(p, plan.ActionRemoveMember)
			if len(removals) != 1 || removals[0].MemberID != target.ID || len(p.Refusals) > 0 {
				t.Fatalf("%s: safe, and not planned:\n%s", name, describePlan(p, false))
			}
			helper := slices.IndexFunc(w.nodes, func(n *node) bool { return n.host.ID == removals[0].Host })
			if helper == i || members[helper] != well {
				t.Fatalf("%s: removed through member %d", name, helper+1)
			}
			for _, stop := range actions(p, etcd.ActionStop) {
				if stop.Host != target.host.ID || stop.ID < removals[0].ID {
					t.Fatalf("%s: stops %s at step %d", name, stop.Host, stop.ID)
				}
			}
		})
	})
	t.Logf("%d planned, %d refused", planned, refused)
}

func TestARestartIsPlannedExactlyWhenAMajorityStaysHealthyOrAnOutageIsAllowed(t *testing.T) {
	t.Parallel()
	planned, refused := 0, 0
	everyCluster(func(members []condition) {
		eachTarget(members, func(i int, name string) {
			w := worldOf(members)
			w.object(fmt.Sprintf("cp-%d", i+1)).Joined = cluster.ConditionFalse
			during := slices.Clone(members)
			during[i] = down
			voters := slices.DeleteFunc(slices.Clone(members), func(c condition) bool { return c == learning })
			for _, allowOutage := range []bool{false, true} {
				outage := allowOutage && len(voters) <= 2 && canCommit(members)
				safe := members[i] == well && (canCommit(during) || outage)
				restarts := actions(PlanCluster(w.observe(), plan.Request{Play: plan.RepairCR, AllowOutage: allowOutage}), plan.ActionRestart)
				switch {
				case !safe && len(restarts) == 0:
					refused++
				case safe && len(restarts) == 1 && restarts[0].MemberID == w.nodes[i].ID && restarts[0].Outage != canCommit(during):
					planned++
				default:
					t.Fatalf("%s, allowOutage %v: safe is %v, restarts are %+v", name, allowOutage, safe, restarts)
				}
			}
		})
	})
	t.Logf("%d planned, %d refused", planned, refused)
}

func TestRestoreQuorumStartsEveryStoppedVoterAndNothingElse(t *testing.T) {
	t.Parallel()
	everyCluster(func(members []condition) {
		w := worldOf(members)
		var want, got []cluster.HostID
		for i, c := range members {
			if c == down {
				want = append(want, w.nodes[i].host.ID)
			}
		}
		for _, step := range PlanCluster(w.observe(), plan.Request{Play: plan.RestoreQuorum}).Steps {
			if step.Action != etcd.ActionAwaitMembers && step.Action != etcd.ActionStart {
				t.Fatalf("%v: restore-quorum plans %s", members, step.Action)
			} else if step.Action == etcd.ActionStart {
				got = append(got, step.Host)
			}
		}
		if !slices.Equal(got, want) {
			t.Fatalf("%v: starts %v, want %v", members, got, want)
		}
	})
}

// The model replays each plan, so that a later step is judged on what the
// earlier ones have left.
func TestNoStepOfARepairCostsQuorumWhateverElseIsWrong(t *testing.T) {
	t.Parallel()
	removals := 0
	everyCluster(func(members []condition) {
		for wedged := range min(len(members), 4) + 1 {
			w := worldOf(members)
			for i := range w.objects {
				w.objects[i].Joined, w.objects[i].Leave = cluster.ConditionFalse, i < wedged
			}
			w.earlier, w.settled = Unsettled(w.observe()), 300
			p := PlanCluster(w.observe(), plan.Request{Play: plan.Repair, AllowRemoval: true, Settle: 5 * time.Minute})
			if bad := replay(w, members, p); bad != "" {
				t.Fatalf("%v with %d asked to leave: %s:\n%s", members, wedged, bad, describePlan(p, false))
			}
			removals += len(actions(p, plan.ActionRemoveMember))
		}
	})
	if removals == 0 {
		t.Error("no plan removed anything")
	}
}

func replay(w *world, members []condition, p plan.ClusterPlan) string {
	members, nodes := slices.Clone(members), slices.Clone(w.nodes)
	for _, step := range p.Steps {
		before := canCommit(members)
		i := slices.IndexFunc(nodes, func(n *node) bool { return n.host.ID == step.Host })
		switch step.Action {
		case plan.ActionRemoveMember:
			i = slices.IndexFunc(nodes, func(n *node) bool { return n.ID == step.MemberID })
			if members[i] != learning && !w.object(nodes[i].Name).Leave {
				return "removes a voter that nobody asked to leave"
			}
			if members, nodes = slices.Delete(members, i, i+1), slices.Delete(nodes, i, i+1); !before || !canCommit(members) {
				return fmt.Sprintf("step %d removes without a majority", step.ID)
			}
		case plan.ActionRestart:
			during := slices.Clone(members)
			during[i] = down
			if !canCommit(during) || slices.ContainsFunc(nodes, func(n *node) bool { return w.object(n.Name).Leave }) {
				return fmt.Sprintf("step %d restarts without a majority, or under a leave", step.ID)
			}
		case etcd.ActionStart:
			members[i], w.object(nodes[i].Name).Leave = well, false
		case etcd.ActionStop:
			if i >= 0 {
				return fmt.Sprintf("step %d stops a member", step.ID)
			}
		default:
		}
	}
	return ""
}
