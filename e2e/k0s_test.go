package e2e

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"muster/cluster"
	"muster/internal/plan"
	"muster/plays"
)

func severityOf(d plays.Diagnosis, code plan.Code) plan.Severity {
	if i := slices.IndexFunc(d.Findings, func(f plan.Finding) bool { return f.Code == code }); i >= 0 {
		return d.Findings[i].Severity
	}
	return ""
}

func (c *k0sCluster) expectRemoved(target, survivor *controller, before []cluster.MemberID, id cluster.MemberID) {
	c.t.Helper()
	want := slices.DeleteFunc(slices.Clone(before), func(other cluster.MemberID) bool { return other == id })
	unit, leftovers := target.Sh("systemctl show -p ActiveState,UnitFileState k0scontroller"), survivor.kubectl("get etcdmembers,leases -A -o name")
	if got := survivor.memberIDs(); !slices.Equal(got, want) || !strings.Contains(unit, "=inactive") ||
		strings.Contains(unit, "=enabled") ||
		strings.Contains(leftovers, "k0sproject.io/"+target.object()) || strings.Contains(leftovers, "k0s-ctrl-"+target.object()) {
		c.t.Errorf("members %v, want %v\n%s\n%s", got, want, unit, leftovers)
	}
}

func TestK0sStaleObjectsAreRepairedAndTheCorruptedRemovalIsFinished(t *testing.T) {
	t.Parallel()
	c := newK0s(t, "Node-1", "node-2", "node-3")
	first, second, third := c.hosts[0], c.hosts[1], c.hosts[2]
	d := c.finds()
	if want := map[bool]plan.Severity{true: plan.Info, false: plan.Critical}[c.byID]; severityOf(d, plan.HostnameMixedCase) != want {
		t.Errorf("the mixed case is not %s: %+v", want, d.Findings)
	}

	if c.is("<1.34.1") {
		// No restart gives that host an object, so the rest goes on under a name that k0s can write.
		c.refuses(plan.RefusedNoCure, "repair-cr")
		first.Sh("hostnamectl set-hostname node-1; systemctl restart k0scontroller")
		first.start()
	}
	name := first.Sh("hostname")
	c.startsBefore = c.allStarts()
	second.dropStatus()
	if c.is("<1.30.10") {
		c.refuses(plan.RefusedNoCure, "repair-cr")
		first.kubectl("delete etcdmember node-2")
		third.makeStale()
		c.finds("cr-missing", "cr-status-stale")
	} else {
		third.makeStale()
		c.finds("cr-status-never-written", "cr-status-stale")
	}
	objects := first.kubectl("get etcdmembers -o json")
	c.Expect(0, "run", "repair-cr", "--dry-run")
	c.Expect(0, "run", "remove-member", "--member", name, "--dry-run")
	if _, err := first.Try("ls /run/muster"); err == nil || objects != first.kubectl("get etcdmembers -o json") {
		t.Error("a dry run changed something")
	}
	c.expectStarts(0, 0, 0)

	// Killed just after the first restart is sent, it must not send it again.
	c.Expect(0, "plan", "repair-cr", "--out", "plan.json")
	c.says(c.Expect(0, "apply", "plan.json", "--dry-run"), "edge: would-apply")
	c.expectStarts(0, 0, 0)
	c.killAt("step begun", second.Host, "journalctl -u k0scontroller -t systemd -g ^Stopping")
	c.Expect(0, "apply", "plan.json", "--yes")
	if n := strings.Count(first.kubectl("get etcdmembers"), "True"); n != 3 {
		t.Errorf("apply returned with %d objects joined", n)
	}
	c.expectStarts(0, 1, 1)

	if name == "Node-1" && !c.byID {
		first.askToLeave("node-1")
		third.makeStale()
		c.finds("corrupted-removal", "cr-status-stale")
		c.refuses(plan.RefusedLeave, "repair-cr")
	}
	before, checkWrites := second.memberIDs(), second.write()
	c.Expect(0, "plan", "remove-member", "--member", name, "--out", "plan.json")
	c.killAt("step begun: cluster=edge step=3", second.Host, "pgrep -f '[e]tcd leave'")
	c.Expect(0, "apply", "plan.json", "--yes")
	c.expectRemoved(first, second, before, d.Members[0].ID)
	if mode := second.Sh("stat -c %a " + second.dataDir + "/etcd/muster-snapshots/*.db"); mode != "600" {
		t.Errorf("the snapshot has mode %s", mode)
	}

	// From two voters, where stopping first would end the cluster.
	before = second.memberIDs()
	c.run(0, "remove-member", "--member", third.Address)
	c.expectRemoved(third, second, before, d.Members[2].ID)
	c.refuses(plan.RefusedLastMember, "remove-member", "--member", "node-2")
	checkWrites()
}

func (c *k0sCluster) strayObjectsAndDriftingNames() {
	first, second, third := c.hosts[0], c.hosts[1], c.hosts[2]

	first.kubectl("delete etcdmember node-1")
	third.kubectl(`patch etcdmember node-3 --subresource=status --type=merge -p '{"status":{"memberID":"dead"}}'`)
	c.finds("cr-missing", "cr-id-mismatch")
	// Without curl, all of it goes through an SSH forward.
	for _, h := range c.hosts {
		h.Sh("mv /usr/bin/curl /usr/bin/curl.off")
	}
	c.finds("cr-missing", "cr-id-mismatch")
	if c.is("<1.30.10") {
		c.says(c.Expect(5, "plan", "repair-cr"), "delete the EtcdMember node-3")
		third.kubectl("delete etcdmember node-3")
	}
	c.run(0, "repair-cr")
	c.finds()

	second.Sh("busybox hostname node_2")
	third.configure("10.99.250.1")
	c.finds("hostname-invalid", "hostname-drift", "peer-address-drift")
	second.Sh("hostname NODE-1")
	third.configure(third.Address)
	c.finds("hostname-duplicate", "hostname-duplicate", "hostname-drift")
	second.Sh("hostname node-2b; systemctl restart k0scontroller")
	d := c.finds("cr-duplicate")
	c.run(0, "repair-cr")
	c.finds()

	// The snapshot and the move of the leader need no curl either.
	leader := slices.IndexFunc(c.audit().Members, func(m plays.MemberReport) bool { return m.Leader })
	c.run(0, "remove-member", "--member", d.Members[leader].ID.String())
	if d := c.finds("host-not-a-member"); *d.Voters != 2 || severityOf(d, "no-fault-tolerance") != plan.Warning {
		c.t.Errorf("%d voters are left, with %+v", *d.Voters, d.Findings)
	}
}

func (c *k0sCluster) lostQuorumAndMembersThatNeverStarted() {
	first, second, third := c.hosts[0], c.hosts[1], c.hosts[2]
	original := first.memberIDs()

	cut(third.Host, "tcp dport 2380", "tcp sport 2380")
	c.finds("peer-path-broken", plan.MemberDown)
	c.refuses(plan.RefusedQuorum, "remove-member", "--member", "node-2")
	heal(third.Host)
	c.finds()

	third.crash()
	c.finds(plan.MemberDown)
	second.crash()
	c.finds(plan.NoQuorum, plan.MemberDown, plan.MemberDown)
	first.crash()
	c.finds(plan.NoQuorum, plan.MemberDown, plan.MemberDown, plan.MemberDown)
	c.Expect(0, "plan", "restore-quorum", "--out", "plan.json")
	c.killAt("step applied", first.Host, "true")
	c.Expect(0, "apply", "plan.json", "--yes")
	c.finds()
	c.expectStarts(1, 1, 1)

	for i, learner := range []bool{true, false} {
		first.await(first.etcdCommand("/v3/cluster/member/add",
			fmt.Sprintf(`{"peerURLs":["https://10.99.0.1:%d"],"isLearner":%v}`, 2380+i, learner)))
	}
	d := c.finds("learner-stuck", "member-unstarted")
	c.refuses(plan.RefusedNeedsConsent, "repair", "--settle", "2s")
	c.run(0, "repair", "--allow-removal", "--settle", "2s")
	// On another port than 2380, `k0s etcd leave` cannot name it.
	c.run(0, "remove-member", "--member", d.Findings[0].MemberID.String(), "--settle", "2s")
	first.await(first.etcdCommand("/v3/cluster/member/add", `{"peerURLs":["https://10.99.0.1:2380"],"isLearner":true}`))
	c.Expect(0, "plan", "remove-learner", "--settle", "2s", "--out", "plan.json")
	c.killAtSteps(first.Host, 1, 2)
	c.Expect(0, "apply", "plan.json", "--yes")
	if got := first.memberIDs(); !slices.Equal(got, original) {
		c.t.Errorf("the members are %v, want %v", got, original)
	}

	// With the fix, a leave waits for its controller to stop, which a frozen one
	// does not. Before, etcd declines it while another voter is down.
	if c.byID {
		second.Sh("pkill -STOP -x k0s")
		first.askToLeave("node-2")
		c.finds("leave-pending")
	} else {
		third.crash()
		c.finds(plan.MemberDown)
		first.askToLeave("node-2")
		c.finds(plan.MemberDown, "leave-pending")
	}
	first.await(first.etcdCommand("/v3/maintenance/alarm",
		fmt.Sprintf(`{"action":"ACTIVATE","alarm":"NOSPACE","memberID":"%d"}`, uint64(original[0]))))
	c.Until(func() string {
		if d := c.audit(); severityOf(d, "etcd-alarm") != plan.Critical {
			return fmt.Sprint("no alarm in ", d.Findings)
		}
		return ""
	})
}

func (c *k0sCluster) controllersThatWereWipedOrRemovedBehindItsBack() {
	first, second, third := c.hosts[0], c.hosts[1], c.hosts[2]
	before, d := second.memberIDs(), c.finds()

	c.Inventory(first.Address, second.Address)
	c.finds("member-not-in-inventory")
	c.Inventory(first.Address, second.Address, third.Address)
	third.Sh("mv /etc/sudoers.d/ops /root")
	c.finds(plan.HostUnreachable)
	third.Sh("mv /root/ops /etc/sudoers.d")
	for _, h := range c.hosts {
		h.Sh("nft 'add table inet api; add chain inet api out { type filter hook output priority 0; }; add rule inet api out tcp dport 6443 tcp flags syn reject'")
	}
	c.finds("api-not-ready", "api-not-ready", "api-not-ready", "api-unavailable")
	for _, h := range c.hosts {
		h.Sh("nft delete table inet api")
	}

	first.Sh("systemctl stop k0scontroller; rm -r /var/lib/k0s")
	c.finds("member-ghost")
	first.start()
	c.finds(plan.SplitCluster, "member-ghost")
	c.run(0, "rejoin", "--member", first.Address)
	if got := first.memberIDs(); len(got) != len(before) || slices.Contains(got, d.Members[0].ID) {
		c.t.Errorf("the members are %v, of %v", got, before)
	}
	c.finds()

	second.await("k0s etcd leave --peer-address " + third.Address)
	c.finds("removed-member-running", "cr-orphaned")
	c.Expect(0, "plan", "repair", "--out", "plan.json")
	c.killAtSteps(first.Host, 1, 2)
	c.Expect(0, "apply", "plan.json", "--yes")
	c.finds("host-not-a-member")
	c.run(0, "rejoin", "--member", "node-3")
	if d := c.finds(); *d.HealthyVoters != 3 {
		c.t.Errorf("%d voters are healthy", *d.HealthyVoters)
	}
}
