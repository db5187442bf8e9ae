package agent

import (
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"muster/internal/lab"
	"muster/internal/plan"
)

// cameBack wants the host to vote in the cluster under the name, with no token left valid.
func (b *testbed) cameBack(c *lab.Cluster, h *lab.Host, name string) {
	b.t.Helper()
	members, err := c.Members()
	tokens, errTokens := c.Tokens()
	b.must(err, errTokens)
	if !slices.ContainsFunc(members, func(m lab.Member) bool { return m.Host == h && m.Name == name && !m.Learner }) ||
		!h.Voting() || !h.Enabled() || len(tokens) > 0 || len(sent(c, lab.TokenPrefix)) > 0 {
		b.t.Errorf("%s has not come back cleanly: members %+v, %d tokens, changes %v", name, members, len(tokens), c.Changes())
	}
}

func TestRejoinLowerCasesEveryHostOneAfterAnotherAndKeepsTheOldData(t *testing.T) {
	t.Parallel()
	rejoinEveryHost(t, lab.ByName)
}

func TestSweepRejoinOfEveryHostOnANewerK0s(t *testing.T) {
	sweepOnly(t)
	rejoinEveryHost(t, lab.ByID)
}

func rejoinEveryHost(t *testing.T, version string) {
	t.Helper()
	b := newTestbed(t)
	c, err := b.Add(lab.Spec{Name: "edge", Version: version, Hosts: []lab.HostSpec{
		{Hostname: "Node-1", OpenRC: true},
		{Hostname: "Node-2", DataDir: "/srv/k0s"},
		{Hostname: "Node-3", NoCurl: true},
	}})
	b.must(err)
	writes := c.Write()
	state := t.TempDir()
	c.Around(func(change lab.Change, do func()) {
		oneIsOut := slices.ContainsFunc(c.Hosts, func(h *lab.Host) bool { return !h.Voting() })
		if oneIsOut && strings.Contains(change.Command, "leave") {
			t.Error("a member was removed before the one before it was back")
		}
		do()
	})
	p := b.plan(43, plan.Request{Play: plan.Rejoin, Finding: plan.HostnameMixedCase})
	result := b.applyAs(t.Context(), "ops", p, ApplyOptions{StateDir: state})
	if result.Count(plan.Applied) != 1 {
		t.Fatal(asJSON(result))
	}
	for i, h := range c.Hosts {
		b.cameBack(c, h, []string{"node-1", "node-2", "node-3"}[i])
	}
	kept, _ := filepath.Glob(c.Hosts[1].Path("/srv/k0s/etcd/member.muster-*/snap/db"))
	journal, err := os.ReadFile(filepath.Join(state, "journal.jsonl"))
	errWrites := writes()
	b.must(err, errWrites)
	if len(kept) != 1 || strings.Contains(string(journal)+asJSON(p)+asJSON(result), lab.TokenPrefix) {
		t.Errorf("the old data is gone (%v), or a token was stored", kept)
	}
	if strings.Contains(string(journal), lab.Secret) {
		t.Errorf("the journal has a secret: %s", journal)
	}
	b.finds()
	b.applies(p, plan.Unchanged)
}

func TestRejoinBringsBackAHostThatWasRemovedWipedOrSplitOff(t *testing.T) {
	t.Parallel()
	for name, test := range map[string]struct {
		spoil func(*testbed, *lab.Host)
		finds []plan.Code
		steps int
	}{
		"removed": {
			func(b *testbed, h *lab.Host) { b.must(h.Expel()) },
			[]plan.Code{"removed-member-running", "cr-orphaned"}, 11,
		},
		"wiped": {func(_ *testbed, h *lab.Host) { h.Wipe() }, []plan.Code{"member-ghost"}, 14},
		"split": {
			func(_ *testbed, h *lab.Host) {
				h.Wipe()
				h.Start()
			},
			[]plan.Code{"member-ghost", plan.SplitCluster}, 13,
		},
	} {
		t.Run(name, func(t *testing.T) {
			b, c := newCluster(t, lab.Named("node-1", "node-2", "node-3")...)
			test.spoil(b, c.Hosts[0])
			b.finds(append(test.finds, "no-fault-tolerance")...)
			b.applies(b.plan(test.steps, plan.Request{Play: plan.Rejoin, MemberArg: "node-1"}), plan.Applied)
			b.cameBack(c, c.Hosts[0], "node-1")
			b.finds()
		})
	}
}

func TestRejoinFindsABlockedPortOrAFullDiskBeforeAnythingChanges(t *testing.T) {
	t.Parallel()
	for name, spoil := range map[string]func([]*lab.Host) error{
		"to the host":   func(hosts []*lab.Host) error { return hosts[0].Firewall() },
		"from the host": func(hosts []*lab.Host) error { return hosts[2].Firewall() },
		"full disk":     func(hosts []*lab.Host) error { return hosts[0].FillDisk() },
	} {
		t.Run(name, func(t *testing.T) {
			b, c := newCluster(t)
			b.must(spoil(c.Hosts))
			b.refuses(b.plan(15, plan.Request{Play: plan.Rejoin, MemberArg: "Node-1"}), plan.RefusedJoinBlocked)
			if changes := c.Changes(); len(changes) > 0 {
				t.Errorf("changed %v", changes)
			}
		})
	}
}

func TestAFailedJoinIsUndoneAndTheSameApplyGoesOn(t *testing.T) {
	b, c := newCluster(t)
	target := c.Hosts[0]
	survivors := without(b.memberIDs(c), target.MemberID())
	b.must(target.FailNextJoin())
	p := b.plan(15, plan.Request{Play: plan.Rejoin, MemberArg: "Node-1", Hostname: "first"})
	result := b.applyAs(t.Context(), "ops", p, ApplyOptions{Wait: 3 * time.Second}).Clusters[0]
	tokens, err := c.Tokens()
	b.must(err)
	if result.Outcome != plan.Stopped || !slices.Equal(b.memberIDs(c), survivors) ||
		target.Running() || target.Enabled() || len(tokens) > 0 {
		t.Fatalf("%d tokens are valid after %s", len(tokens), asJSON(result))
	}
	b.applies(p, plan.Applied)
	b.cameBack(c, target, "first")
}
