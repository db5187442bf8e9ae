package e2e

import (
	"fmt"
	"slices"
	"testing"

	"muster/internal/plan"
)

// deploy runs one pod on the host, under a budget that forbids its eviction.
func (h *controller) deploy() { h.deployOn(h.object()) }

func (h *controller) deployOn(node string) {
	// The kubectl of 1.30 takes a file that begins with a brace for JSON.
	h.Write("/tmp/app.yaml", fmt.Sprintf(`---
{apiVersion: v1, kind: List, items: [
  {apiVersion: policy/v1, kind: PodDisruptionBudget, metadata: {name: app}, spec: {minAvailable: 1, selector: {}}},
  {apiVersion: apps/v1, kind: Deployment, metadata: {name: app}, spec: {selector: {matchLabels: {app: app}}, template: {
    metadata: {labels: {app: app}},
    spec: {terminationGracePeriodSeconds: 1, containers: [{name: app, image: %q}]}}}}]}`, sandboxImage))
	h.kubectl("cordon -l kubernetes.io/hostname!=" + node)
	h.kubectl("apply -f /tmp/app.yaml")
	h.awaitPodOn(node)
	h.kubectl("uncordon -l kubernetes.io/hostname")
}

// awaitPodOn waits until the only pod runs on a node that matches.
func (h *controller) awaitPodOn(node string) {
	h.cluster.t.Helper()
	h.await(`k0s kubectl get pods -o 'jsonpath={.items[*].status.containerStatuses[0].ready} {.items[*].spec.nodeName}' |
		tee /dev/stderr | grep -x 'true ` + node + `'`)
}

// awaitNodes waits until exactly these nodes are there, ready and not cordoned.
func (h *controller) awaitNodes(names ...string) {
	h.cluster.t.Helper()
	want := ""
	for _, name := range names {
		want += name + " Ready "
	}
	h.await(`k0s kubectl get nodes --no-headers | tr -s ' ' | cut -d' ' -f1,2 | tr '\n' ' ' | tee /dev/stderr | grep -x '` + want + `'`)
}

func TestK0sRejoinDrainsAWorkerAndGrowsFromOneVoterToTwo(t *testing.T) {
	t.Parallel()
	c := k0sSetup{workers: true}.start(t, "node-1", "node-2")
	first, second := c.hosts[0], c.hosts[1]
	second.deploy()
	if !c.byID {
		c.refuses(plan.RefusedOutage, "rejoin", "--member", "node-2")
	}
	rejoin := []string{"rejoin", "--member", "node-2", "--allow-outage"}
	before := first.memberIDs()
	c.run(6, append(rejoin, "--drain-timeout", "3s")...)
	first.awaitNodes("node-1", "node-2")
	first.awaitPodOn("node-2")

	first.kubectl("delete pdb app")
	first.Write("/tmp/db.yaml", fmt.Sprintf(`---
{apiVersion: apps/v1, kind: Deployment, metadata: {name: db, namespace: kube-public}, spec: {selector: {matchLabels: {app: db}}, template: {
  metadata: {labels: {app: db}},
  spec: {terminationGracePeriodSeconds: 1, nodeSelector: {kubernetes.io/hostname: node-2}, volumes: [{name: data, emptyDir: {}}],
    containers: [{name: db, image: %q, volumeMounts: [{name: data, mountPath: /data}]}]}}}}`, sandboxImage))
	first.kubectl("apply -f /tmp/db.yaml")
	data := second.dataDir + "/kubelet/pods/*/volumes/kubernetes.io~empty-dir/data"
	second.await("cd " + data + " && echo precious >kept")
	c.run(0, rejoin...)
	c.expectBack(second, first, "node-2", before)
	first.awaitNodes("node-1", "node-2")
	first.awaitPodOn("node-1")

	before = first.memberIDs()
	rename := slices.Concat(rejoin, []string{"--hostname", "second"})
	c.says(c.Expect(5, append([]string{"run", "--yes"}, rename...)...), "kube-public/db-", "--allow-data-loss")
	second.Sh("grep precious " + data + "/kept")
	// These are the files from which cloud-init would set the old name at the next boot.
	second.Write("/etc/cloud/cloud.cfg", "preserve_hostname: false\n")
	second.Write("/var/lib/cloud/data/previous-hostname", "node-2\n")
	c.run(0, append(rename, "--allow-data-loss")...)
	c.expectBack(second, first, "second", before)
	first.awaitNodes("node-1", "second")
	c.finds()
	c.Expect(0, "plan", "reboot", "--member", "second", "--allow-reboot", "--allow-outage")
}

// This is how MKE 4 is laid out.
func TestK0sWorkersBehindALoadBalancer(t *testing.T) {
	t.Parallel()
	c := k0sSetup{workers: true, balanced: true}.start(t, "Node-1", "node-2", "node-3")
	first, second, third := c.hosts[0], c.hosts[1], c.hosts[2]
	first.deploy()
	first.kubectl("delete pdb app")
	before, checkWrites := second.memberIDs(), second.write()

	c.run(0, "rejoin", "--member", "Node-1")
	c.expectBack(first, second, "node-1", before)
	second.awaitNodes("node-1", "node-2", "node-3")
	second.awaitPodOn("node-[23]")

	third.kubectl("delete etcdmember node-3")
	c.finds("cr-missing")
	c.run(0, "repair-cr")
	c.finds()

	// The machine dies, and comes back by itself.
	before = second.memberIDs()
	first.PowerOff()
	c.finds("member-ghost", plan.HostUnreachable)
	first.PowerOn()
	c.finds()
	second.awaitNodes("node-1", "node-2", "node-3")
	if after := first.memberIDs(); !slices.Equal(after, before) {
		t.Errorf("the members were %v, and are %v", before, after)
	}

	d := c.finds()
	c.run(0, "remove-member", "--member", "node-3")
	c.expectRemoved(third, second, before, d.Members[2].ID)
	checkWrites()
}
