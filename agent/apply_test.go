package agent

import (
	"os"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	"github.com/hashicorp/go-hclog"

	"muster/internal/lab"
	"muster/internal/plan"
	"muster/inventory"
)

var removeFirst = plan.Request{Play: plan.RemoveMember, MemberArg: "node-1"}

func TestRepairCRRestartsOnlyTheAffectedHostsLeaderLastAndWaitsForTheirObjects(t *testing.T) {
	b, c := newCluster(t, lab.HostSpec{Hostname: "a"}, lab.HostSpec{Hostname: "b"},
		lab.HostSpec{Hostname: "c", OpenRC: true, Doas: true})
	b.must(c.Hosts[1].NeverWritten(), c.Hosts[2].Stale())
	var p *Plan
	b.until(func() string {
		b.must(c.Hosts[1].Lead())
		p = b.plan(2, plan.Request{Play: plan.RepairCR})
		return cmp.Diff(c.Hosts[1].ID(), string(p.Clusters[0].Steps[1].Host))
	})
	b.applies(p, plan.Applied)
	for _, h := range c.Hosts {
		if lock, err := os.ReadFile(h.Path("/run/muster/lock.1")); err != nil || !strings.HasPrefix(string(lock), "0 ") {
			t.Errorf("the lock is %q, %v", lock, err)
		}
	}
	objects, err := c.Objects()
	b.must(err)
	for i, o := range objects {
		if !o.Status.Joined() || o.Status.MemberID != c.Hosts[i].MemberID() {
			t.Errorf("apply returned before %+v was right", o)
		}
	}
	b.applies(p, plan.Unchanged)
	if diff := cmp.Diff(hostIDs(c.Hosts[2], c.Hosts[1]), sent(c, "")); diff != "" {
		t.Error(diff)
	}
}

func TestRemoveMemberSendsExactlyThePlansCommandsWhileTheTargetRuns(t *testing.T) {
	t.Parallel()
	for name, hosts := range map[string][]string{"three voters": {"Node-1", "b", "c"}, "two voters": {"Node-1", "b"}} {
		t.Run(name, func(t *testing.T) {
			b, c := newCluster(t, lab.Named(hosts...)...)
			target := c.Hosts[0]
			b.must(target.AskToLeave(), target.Lead())
			before := b.memberIDs(c)
			p := b.plan(7, removeFirst)
			c.Around(func(change lab.Change, do func()) {
				if strings.Contains(change.Command, "leave") && (!target.Voting() || change.Host == target) {
					t.Error("the target was stopped first, or removes itself")
				}
				do()
			})
			result := b.applies(p, plan.Applied)
			objects, err := c.Objects()
			b.must(err)
			if !slices.Equal(b.memberIDs(c), without(before, target.MemberID())) || target.Running() || target.Enabled() ||
				len(objects) != len(hosts)-1 || len(result.MembersAfter) != len(hosts)-1 || len(result.ConfirmedBy) == 0 {
				t.Errorf("members %v, objects %v, result %s", b.memberIDs(c), objects, asJSON(result))
			}
			checkCommands(t, p, c)
			info, err := os.Stat(c.Hosts[1].Path(p.Clusters[0].Steps[0].Path))
			if err != nil || info.Mode().Perm() != 0o600 {
				t.Errorf("the snapshot is %v, %v", info, err)
			}
		})
	}
}

// checkCommands holds what the hosts received against what the plan showed:
// each must have every word of a step's command, on that step's host, in order.
func checkCommands(t *testing.T, p *Plan, c *lab.Cluster) {
	t.Helper()
	type shown struct{ host, command string }
	var listed []shown
	for _, step := range p.Clusters[0].Steps {
		command, _, _ := strings.Cut(strings.ReplaceAll(step.Command, "'", ""), " # ")
		for part := range strings.SplitSeq(command, " && ") {
			listed = append(listed, shown{string(step.Host), part})
		}
	}
	for _, change := range c.Changes() {
		i := slices.IndexFunc(listed, func(s shown) bool {
			return s.host == change.Host.ID() && !slices.ContainsFunc(strings.Fields(s.command), func(word string) bool {
				return !slices.Contains(strings.Fields(change.Command), word)
			})
		})
		if i < 0 {
			t.Fatalf("%q on %s is not in the plan, or is out of order", change.Command, change.Host.ID())
		}
		listed = listed[i+1:]
	}
}

func TestRemovalWorksWithoutCurl(t *testing.T) {
	hosts := lab.Named("Node-1", "b", "c")
	for i := range hosts {
		hosts[i].NoCurl = true
	}
	b, c := newCluster(t, hosts...)
	b.must(c.Hosts[0].Lead())
	before := b.memberIDs(c)
	b.applies(b.plan(7, removeFirst), plan.Applied)
	if diff := cmp.Diff(without(before, c.Hosts[0].MemberID()), b.memberIDs(c)); diff != "" {
		t.Error(diff)
	}
}

func TestAConnectionThatDiedBetweenTwoStepsIsOpenedAgain(t *testing.T) {
	b, c := newCluster(t, lab.Named("a", "b", "c")...)
	b.must(c.Hosts[0].Stale(), c.EditObject("old", func(o *lab.Object) { o.Status.MemberID = "dead" }))
	p := b.plan(2, plan.Request{Play: plan.RepairCR})
	// Both steps run on the first host, and so share a connection.
	cut := sync.OnceFunc(func() {
		b.Sever("ops")
		b.Admit("ops")
	})
	a := b.agent()
	a.log = hclog.New(&hclog.LoggerOptions{Exclude: func(_ hclog.Level, message string, _ ...any) bool {
		if message == "step applied" {
			cut()
		}
		return true
	}})
	result, err := a.Apply(t.Context(), p, b.fleetAs("ops"), ApplyOptions{})
	if err != nil || result.Clusters[0].Outcome != plan.Applied || len(sent(c, "restart")) != 1 {
		t.Errorf("%v: %s", err, asJSON(result))
	}
}

func TestARemovalThatEtcdDeclinesIsTriedAgainOnFreshFacts(t *testing.T) {
	t.Parallel()
	b := newTestbed(t)
	c, err := b.Add(lab.Spec{Name: "edge", Hosts: lab.Named("Node-1", "b", "c")})
	b.must(err)
	p := b.plan(7, removeFirst)
	var once sync.Once
	c.Around(func(change lab.Change, do func()) {
		// etcd declines for five seconds after a peer has reconnected.
		if strings.Contains(change.Command, "leave") {
			once.Do(func() {
				c.Hosts[2].Stop()
				c.Hosts[2].Start()
			})
		}
		do()
	})
	a := b.agent()
	a.timing.election = time.Minute
	result, err := a.Apply(t.Context(), p, b.fleetAs("ops"), ApplyOptions{})
	if err != nil || result.Clusters[0].Outcome != plan.Applied || len(sent(c, "leave")) < 2 || len(b.memberIDs(c)) != 2 {
		t.Errorf("%v, %d tries: %s", err, len(sent(c, "leave")), asJSON(result))
	}
}

func TestNoRemovalWithoutRoomForTheSnapshot(t *testing.T) {
	b, c := newCluster(t)
	b.must(c.Hosts[1].FillDisk())
	b.refuses(b.plan(7, removeFirst), plan.RefusedSnapshot)
	if changes := c.Changes(); len(changes) > 0 {
		t.Errorf("changed %v", changes)
	}
}

func TestNoRemovalAfterASnapshotThatDoesNotMatchItsHash(t *testing.T) {
	b, c := newCluster(t)
	p := b.plan(7, removeFirst)
	c.Around(func(_ lab.Change, do func()) {
		// The stream comes twice, so its last bytes are the hash of only half of it.
		do()
		do()
	})
	b.refuses(p, plan.RefusedSnapshot)
}

func TestRollOut(t *testing.T) {
	for name, c := range map[string]struct {
		options  ApplyOptions
		outcomes []plan.Outcome
		begun    int
	}{
		"stops at the first failure": {
			ApplyOptions{}, []plan.Outcome{plan.Applied, plan.Stopped, plan.Applied}, 2,
		},
		"goes on past a refusal": {
			ApplyOptions{}, []plan.Outcome{plan.Refused, plan.Refused, plan.Applied}, 3,
		},
		"counts an unreachable cluster": {
			ApplyOptions{MaxFailures: 1}, []plan.Outcome{plan.Unreachable, plan.Applied, plan.Stopped, plan.Applied}, 3,
		},
		"forgives no canary": {
			ApplyOptions{Canary: 2, Serial: 9, MaxFailures: 9}, []plan.Outcome{plan.Applied, plan.Stopped, plan.Applied}, 2,
		},
		"takes no refused cluster as a canary": {
			ApplyOptions{Canary: 1, Serial: 9, MaxFailures: 9}, []plan.Outcome{plan.Refused, plan.Stopped, plan.Applied}, 2,
		},
		"begins as many as --serial says": {
			ApplyOptions{Canary: 1, Serial: 3}, []plan.Outcome{plan.Applied, plan.Stopped, plan.Stopped, plan.Stopped, plan.Applied}, 4,
		},
	} {
		var mu sync.Mutex
		var queue []int
		for i := range c.outcomes {
			queue = append(queue, i)
		}
		begun := 0
		rollOut(t.Context(), queue, c.options, func(i int, _ bool) verdict {
			mu.Lock()
			defer mu.Unlock()
			begun++
			return verdictOn(&plan.ClusterResult{Outcome: c.outcomes[i]}, inventory.Cluster{Hosts: make([]inventory.Host, 3)}, false)
		}, func(bool) bool { return true })
		if begun != c.begun {
			t.Errorf("%s: began %d clusters, want %d", name, begun, c.begun)
		}
	}
}
