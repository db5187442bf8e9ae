package e2e

import (
	"fmt"
	"testing"

	"muster/internal/plan"
)

var kubeadm = layout{
	manifest: "/etc/kubernetes/manifests/etcd.yaml", ca: "/etc/kubernetes/pki/etcd/ca.crt",
	cert:    "/etc/kubernetes/pki/etcd/healthcheck-client",
	install: `printf '#!/bin/sh\necho v1.34.2+vmware.1\n' >/usr/bin/kubeadm; chmod +x /usr/bin/kubeadm`,
}

func managedBy(kubeconfig string) string {
	return "management: {kubeconfig: " + kubeconfig + ", context: test, namespace: default, name: edge}"
}

// capiMachine has no node, as a machine whose join failed has none.
func capiMachine(name, address string) string {
	return fmt.Sprintf(`apiVersion: cluster.x-k8s.io/v1beta1, kind: Machine, status: {addresses: [{type: InternalIP, address: %s}]},
  metadata: {name: %s, labels: {cluster.x-k8s.io/cluster-name: edge, cluster.x-k8s.io/control-plane: ""}}`, address, name)
}

func TestClusterAPIStuckLearnerIsRemovedAndItsMachineReplaced(t *testing.T) {
	t.Parallel()
	c := newPodCluster(newSite(t), kubeadm, "cp-1", "cp-2", "cp-3")
	a := newAPI(c.site)
	a.define("cluster.x-k8s.io v1beta1 Machine Namespaced", "cluster.x-k8s.io v1beta1 MachineHealthCheck Namespaced",
		"cluster.x-k8s.io v1beta1 Cluster Namespaced")
	c.list(managedBy("muster.conf"))
	c.expectOneCommandEach("kubeadm")

	learner := c.machine("cp-4")
	c.join(learner)
	for _, m := range c.masters {
		a.apply(capiMachine("m-"+m.Name, m.Address))
	}
	c.list(managedBy("muster.conf"))
	c.finds("learner-stuck")
	c.says(c.Muster("audit", "--settle", "1s"), "has caught up and is not being promoted",
		`VKS v1.34.2+vmware.1 is known for "rpc not supported for learner"`)

	remove := []string{"remove-learner", "--settle", "1s"}
	a.allow("get, list")
	for _, kubeconfig := range []string{"missing.conf", "stranger.conf", "muster.conf"} {
		c.list(managedBy(kubeconfig))
		c.refuses(plan.RefusedManagement, remove...)
	}
	// Without the right to delete, muster cannot have deleted a Machine.
	a.allow("get, list, patch")
	a.apply(capiMachine("twin", learner.Address))
	c.refuses(plan.RefusedMachine, remove...)
	a.kubectl("delete machine twin m-cp-4")
	c.refuses(plan.RefusedMachine, remove...)
	a.apply(capiMachine("m-cp-4", learner.Address))
	c.refuses(plan.RefusedWrongPlay, "repair-cr", "--settle", "1s")
	c.says(c.Expect(0, "plan", "remove-learner", "--settle", "1s"), "no active MachineHealthCheck selects Machine m-cp-4")
	c.expectMembers("cp-1", "cp-2", "cp-3", "cp-4 (learner)")

	a.apply(`apiVersion: cluster.x-k8s.io/v1beta1, kind: MachineHealthCheck, metadata: {name: edge},
  spec: {clusterName: edge, selector: {matchExpressions: [{key: cluster.x-k8s.io/control-plane, operator: Exists}]}}`)
	// What Cluster API does, up to the promotion that kubeadm may never make.
	remediate := func(name string) (id string) {
		a.await("get machine m-" + learner.Name + " -o yaml | grep remediate-machine")
		a.expect(`get machines -o 'jsonpath={.items[?(@.metadata.annotations.cluster\.x-k8s\.io/remediate-machine)].metadata.name}'`, "m-"+learner.Name)
		a.kubectl("delete machine m-" + learner.Name)
		learner.powerOff()
		c.forget(learner)
		learner = c.machine(name)
		a.apply(capiMachine("m-"+name, learner.Address))
		return c.join(learner)
	}
	c.Expect(0, "plan", "remove-learner", "--settle", "1s", "--out", "plan.json")
	c.killAtSteps(c.masters[0].Host, 1, 4)
	a.kubectl(`patch machine m-cp-4 --type merge -p '{"status": {"conditions": [
		{"type": "OwnerRemediated", "status": "False", "reason": "CannotBeRemediated", "message": "the retries are used up"}]}}'`)
	c.says(c.Muster("apply", "plan.json", "--yes", "--wait", "1s"), "Cluster API holds back Machine m-cp-4: the retries are used up")
	applied := c.applying("--settle", "5s")
	remediate("cp-5")
	c.says(applied(6), "the fault has recurred")

	c.list(managedBy("muster.conf"))
	c.Expect(0, "plan", "remove-learner", "--member", "cp-5", "--settle", "1s", "--out", "plan.json")
	applied = c.applying()
	c.promote(remediate("cp-6"))
	applied(0)
	c.expectMembers("cp-1", "cp-2", "cp-3", "cp-6")
}
