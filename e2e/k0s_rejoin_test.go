package e2e

import (
	"fmt"
	"regexp"
	"slices"
	"strings"
	"testing"

	"muster/cluster"
	"muster/internal/plan"
)

// expectBack wants one ID exchanged, the old data kept, and no trace of the token.
func (c *k0sCluster) expectBack(h, survivor *controller, name string, before []cluster.MemberID) {
	c.t.Helper()
	after := survivor.memberIDs()
	fresh := slices.DeleteFunc(slices.Clone(after), func(id cluster.MemberID) bool { return slices.Contains(before, id) })
	if len(after) != len(before) || len(fresh) != 1 || !slices.Equal(h.memberIDs(), after) {
		c.t.Errorf("the members were %v, and are %v", before, after)
	}
	h.Sh(fmt.Sprintf(`[ "$(hostname) $(cat /etc/hostname)" = "%s %[1]s" ]; ls %s/etcd/member.muster-*/snap/db`, name, h.dataDir))
	command := h.Sh("systemctl show -P ExecStart k0scontroller")
	for _, flag := range c.flags {
		if !strings.Contains(command, flag) {
			c.t.Errorf("%s is gone from %s", flag, command)
		}
	}
	tokenFile := regexp.MustCompile(`--token-file=(\S+)`).FindStringSubmatch(command)[1]
	secret := h.Sh("base64 -d " + tokenFile + " | gzip -d | sed -n 's/.*token: //p'")
	if id, _, _ := strings.Cut(secret, "."); id == "" || strings.Contains(survivor.kubectl("get secrets -n kube-system"), id) {
		c.t.Errorf("the token %q is still valid", id)
	}
	c.Sh("! grep -rs -e H4sI -e " + secret + " plan.json state")
	for _, host := range c.hosts {
		host.Sh("! journalctl | grep -e H4sI -e " + secret)
	}
}

func TestK0sRejoinOfTheFirstControllerAndOfALaterOne(t *testing.T) {
	t.Parallel()
	c := newK0s(t, "Node-1", "node-2", "Node-3")
	first, second, third := c.hosts[0], c.hosts[1], c.hosts[2]
	before, checkWrites := second.memberIDs(), second.write()

	// The open connections stay, so the cluster looks well.
	cut(first.Host, "iif eth0 tcp dport 2380 tcp flags == syn")
	c.refuses(plan.RefusedPeerPath, "rejoin", "--member", "Node-1")
	heal(first.Host)
	cut(second.Host, "iif eth0 tcp dport 9443 tcp flags == syn")
	c.refuses(plan.RefusedJoinBlocked, "rejoin", "--member", "Node-1")
	heal(second.Host)
	c.refuses(plan.RefusedName, "rejoin", "--member", "Node-1", "--hostname", "node-2")
	if !slices.Equal(second.memberIDs(), before) {
		t.Fatal("a refused rejoin changed the membership")
	}

	c.Expect(0, "plan", "rejoin", "--member", "Node-1", "--out", "plan.json")
	c.killAtSteps(second.Host, 1, 11)
	c.killAt("step=12 ", first.Host, "pgrep -x k0s")
	c.Expect(0, "apply", "plan.json", "--yes")
	c.expectBack(first, second, "node-1", before)

	// The new name lasts, and k0s starts under it as the same member.
	before = second.memberIDs()
	first.Reboot()
	first.await("[ -S /run/k0s/status.sock ] && k0s status")
	if name := first.Sh("hostname"); name != "node-1" || !slices.Equal(first.memberIDs(), before) {
		t.Errorf("after a reboot it is %s, with the members %v of %v", name, first.memberIDs(), before)
	}
	c.finds()

	// This join adds its member, whose etcd then fails to start.
	before = second.memberIDs()
	c.Expect(0, "plan", "rejoin", "--finding", "hostname-mixed-case", "--out", "plan.json")
	third.Sh("sed -i 's/peerAddress/extraArgs: {no-such-flag: x}, peerAddress/' /etc/k0s/k0s.yaml")
	c.says(c.Expect(6, "apply", "plan.json", "--yes", "--wait", "20s"), "remove-half-joined on "+first.Address+" (node-1): applied",
		"abandon-join on "+third.Address+" (Node-3): applied")
	if left := second.memberIDs(); len(left) != 2 {
		t.Fatalf("a failed join left the members %v", left)
	}
	third.configure(third.Address)
	c.Expect(0, "apply", "plan.json", "--yes")
	c.expectBack(third, second, "node-3", before)
	c.expectClean()
	checkWrites()
}
