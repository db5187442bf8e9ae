package e2e

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"muster/cluster"
	"muster/plays"
)

// expectBack wants one ID exchanged, the old data kept, and no trace of the token.
func (c *k0sCluster) expectBack(h, survivor *controller, name string, before []cluster.MemberID) {
	c.t.Helper()
	after := survivor.memberIDs()
	fresh := slices.DeleteFunc(slices.Clone(after), func(id cluster.MemberID) bool { return slices.Contains(before, id) })
	if len(after) != len(before) || len(fresh) != 1 || !slices.Equal(h.memberIDs(), after) {
		c.t.Errorf("the members were %v, and are %v", before, after)
	}
	h.Sh(fmt.Sprintf(`[ "$(hostname) $(cat /etc/hostname)" = "%s %[1]s" ]; ls %s/etcd/member.muster-*/snap/db; systemctl show k0scontroller | grep -F -e '%s'`, name, h.dataDir, k0sFlags))
	secret := h.Sh("base64 -d $(systemctl show k0scontroller | grep -o 'token-file=[^ ]*' | cut -d= -f2) | gzip -d | sed -n 's/.*token: //p'")
	if id, _, _ := strings.Cut(secret, "."); id == "" || strings.Contains(survivor.kubectl("get secrets -n kube-system"), id) {
		c.t.Errorf("the token %q is still valid", id)
	}
	c.Sh("! grep -rs -e H4sI -e " + secret + " plan.json state */own/var/log")
}

func TestK0sRejoinOfTheFirstControllerAndOfALaterOne(t *testing.T) {
	c := newK0s(t, "Node-1", "node-2", "Node-3")
	first, second, third := c.hosts[0], c.hosts[1], c.hosts[2]
	before, checkWrites := second.memberIDs(), second.write()

	// The open connections stay, so the cluster looks well.
	for port, h := range map[string]*controller{"2380": first, "9443": second} {
		h.Sh("nft 'add table ip cut; add chain ip cut in { type filter hook input priority 0; }; add rule ip cut in iif eth0 tcp dport " + port + " tcp flags == syn drop'")
		c.refuses(plays.RefusedJoinBlocked, "rejoin", "--member", "Node-1")
		h.Sh("nft delete table ip cut")
	}
	c.refuses(plays.RefusedName, "rejoin", "--member", "Node-1", "--hostname", "node-2")
	if !slices.Equal(second.memberIDs(), before) {
		t.Fatal("a refused rejoin changed the membership")
	}

	c.Expect(0, "plan", "rejoin", "--member", "Node-1", "--out", "plan.json")
	c.killAtSteps(second.Host, 1, 11)
	c.killAt("step=12 ", first.Host, "pgrep -x k0s")
	c.Expect(0, "apply", "plan.json", "--yes")
	c.expectBack(first, second, "node-1", before)

	// This join adds its member, whose etcd then fails to start.
	before = second.memberIDs()
	c.Expect(0, "plan", "rejoin", "--finding", "hostname-mixed-case", "--out", "plan.json")
	third.Sh("sed -i 's/peerAddress/extraArgs: {no-such-flag: x}, peerAddress/' /etc/k0s/k0s.yaml")
	c.says(c.Expect(6, "apply", "plan.json", "--yes", "--wait", "20s"), "remove-half-joined on "+first.Address+": applied",
		"abandon-join on "+third.Address+": applied")
	if left := second.memberIDs(); len(left) != 2 {
		t.Fatalf("a failed join left the members %v", left)
	}
	third.configure(third.Address)
	c.Expect(0, "apply", "plan.json", "--yes")
	c.expectBack(third, second, "node-3", before)
	c.Expect(0, "audit", "--fail-on", "info")
	checkWrites()
}

// No kubelet runs here: k0s is only made to say that it is a worker. kubectl,
// the Node, the pod and its disruption budget are real.
func TestK0sRejoinDrainsAWorkerAndGrowsFromOneVoterToTwo(t *testing.T) {
	c := newK0s(t, "node-1", "node-2")
	first, second := c.hosts[0], c.hosts[1]
	k0s := second.Sh("readlink /usr/local/bin/k0s; rm /usr/local/bin/k0s")
	second.Write("/usr/local/bin/k0s", fmt.Sprintf("#!/bin/sh\n[ \"$1\" = status ] || exec %s \"$@\"\nsaid=$(%[1]s \"$@\") && printf %%s \"$said\" | sed 's/\"Workloads\": false/\"Workloads\": true/'\n", k0s))
	first.Write("/tmp/load.yaml", `{apiVersion: v1, kind: List, items: [{apiVersion: v1, kind: Node, metadata: {name: node-2}},
  {apiVersion: v1, kind: ServiceAccount, metadata: {name: default}},
  {apiVersion: policy/v1, kind: PodDisruptionBudget, metadata: {name: app}, spec: {minAvailable: 1, selector: {}}},
  {apiVersion: v1, kind: Pod, metadata: {name: app, ownerReferences: [{apiVersion: apps/v1, kind: ReplicaSet, name: app, uid: "1", controller: true}]},
    spec: {nodeName: node-2, terminationGracePeriodSeconds: 0, containers: [{name: app, image: none}]}}]}`)
	first.kubectl("apply -f /tmp/load.yaml")
	first.kubectl(`patch pod app --subresource=status -p '{"status":{"phase":"Running","conditions":[{"type":"Ready","status":"True"}]}}'`)
	nodes := func(want string) {
		t.Helper()
		if got := first.kubectl("get nodes,pods -o 'jsonpath={range .items[*]}{.metadata.name}{.spec.unschedulable} {end}'"); got != want {
			t.Errorf("the nodes and pods are %q, want %q", got, want)
		}
	}
	if !c.byID {
		c.refuses(plays.RefusedOutage, "rejoin", "--member", "node-2")
	}
	rejoin := []string{"rejoin", "--member", "node-2", "--drain-timeout", "3s", "--allow-outage"}
	before := first.memberIDs()
	c.run(6, rejoin...)
	nodes("node-2 app")

	first.kubectl("delete pdb app")
	c.run(0, rejoin...)
	c.expectBack(second, first, "node-2", before)
	nodes("node-2")
	before = first.memberIDs()
	c.run(0, append(rejoin, "--hostname", "second")...)
	c.expectBack(second, first, "second", before)
	nodes("")
	c.finds()
}
