package e2e

import (
	"fmt"
	"strings"
	"testing"

	"muster/internal/plan"
)

// pathTo gives a late patch release of each line, from the cluster's own up to that one.
func (c *k0sCluster) pathTo(minor uint64) string {
	var path []string
	for m := c.version.Minor(); m <= minor; m++ {
		path = append(path, fmt.Sprintf("v1.%d.99", m))
	}
	return "--target-version=" + strings.Join(path, ",")
}

func TestK0sUpgradeVerdictsAgreeWithWhatTheNextReleaseDoes(t *testing.T) {
	t.Parallel()
	c := k0sSetup{workers: true}.start(t, "node-1")
	host := c.hosts[0]
	verdict := func(status int, target string, texts ...string) {
		t.Helper()
		c.says(c.Expect(status, "audit", "--fail-on=critical", target), texts...)
	}
	c.finds()
	verdict(0, "--target-version="+c.version.String(), "1 of 1 ready", "runs the target version already")
	verdict(0, "--target-version=v1.30.0", "1 of 1 ready", "past the target")
	verdict(0, c.pathTo(c.version.Minor()), "1 of 1 ready")
	verdict(3, fmt.Sprintf("--target-version=v1.%d.0", c.version.Minor()+2), "0 of 1 ready", "one minor version at a time")

	if c.is("<1.34") {
		host.Sh("sed -i 's|peerAddress|extraArgs: {enable-v2: \"false\"}, peerAddress|' /etc/k0s/k0s.yaml")
		verdict(3, c.pathTo(34), "would not know --enable-v2")
		host.configure(host.Address)
	}
	c.subtest("OnTheWayTo1.36", c.verdictsOnTheWayTo136)
	c.subtest("Controller", c.verdictsOnWhatTheControllerDoes)
	c.subtest("Worker", c.verdictsWithAWorker)
}

func (c *k0sCluster) verdictsOnTheWayTo136() {
	if c.is(">=1.35") {
		c.t.Skip("this needs a cluster of k0s 1.34 or older")
	}
	c.says(c.Expect(0, "audit", "--fail-on=critical", c.pathTo(34)), "1 of 1 ready")

	// The tests' own drop-in has version 2 on these releases.
	said := c.Expect(3, "audit", "--fail-on=critical", "-o", "json", c.pathTo(36))
	c.says(said, "testbed.toml has version = 2")
	c.subtest("AgainstItsOwnChecks", func() {
		host := c.hosts[0]
		later := c.laterK0s(">=1.36")
		rejected := func() string { return strings.ToLower(host.Sh(later + " sysinfo 2>&1 | grep -i rejected || true")) }
		before := rejected()
		if !strings.Contains(before, "containerd") || strings.Contains(before, "cgroup") != strings.Contains(said.Stdout, "reject cgroup v1") {
			c.t.Errorf("k0s rejects:\n%s\nmuster says:\n%s", before, said.Stdout)
		}
		host.Sh("sed -i 's/version = 2/version = 3/; s/grpc.v1.cri/cri.v1.runtime/' /etc/k0s/containerd.d/testbed.toml")
		said = c.Expect(0, "audit", "--fail-on=never", "-o", "json", c.pathTo(36))
		if after := rejected(); strings.Contains(after, "containerd") || strings.Contains(said.Stdout, "testbed.toml") {
			c.t.Errorf("k0s still rejects:\n%s\nmuster says:\n%s", after, said.Stdout)
		}
	})
}

// addWorker joins a machine that is no controller.
func (c *k0sCluster) addWorker(name, flags string) *controller {
	w := &controller{c.Machine(name), c, "/var/lib/k0s"}
	w.Write("/etc/k0s/token", c.hosts[0].Sh("k0s token create --role=worker --expiry=1h"))
	w.installPrograms()
	w.Sh("k0s install worker --token-file=/etc/k0s/token --iptables-mode=nft " + flags)
	if c.release != "" {
		w.skipPreflight("k0sworker")
	}
	w.Sh("systemctl enable --now k0sworker")
	c.hosts[0].await("k0s kubectl get node " + name)
	return w
}

func (c *k0sCluster) verdictsWithAWorker() {
	if c.is(">=1.35") {
		c.t.Skip("this needs a cluster of k0s 1.34 or older")
	}
	host := c.hosts[0]
	worker := c.addWorker("worker-1", "--kubelet-extra-args='--v=1 --pod-infra-container-image=pause --feature-gates=ComponentSLIs=true'")
	verdict := func(status int, minor uint64, texts ...string) {
		c.t.Helper()
		c.says(c.Expect(status, "audit", "--fail-on=critical", c.pathTo(minor)), texts...)
	}
	verdict(0, 34, "1 of 1 ready", "with an outage", "1 Node could not be seen")

	for _, inventory := range []string{
		"{apiVersion: muster/v1, kind: Fleet, clusters: [{name: edge, hosts: [%s], workers: [%s]}]}",
		"{apiVersion: k0sctl.k0sproject.io/v1beta1, kind: Cluster, metadata: {name: edge}, spec: {hosts: [" +
			"{role: controller+worker, ssh: {address: %s, user: ops}}, {role: worker, ssh: {address: %s, user: ops}}]}}",
	} {
		c.Write("fleet.yaml", fmt.Sprintf(inventory, host.Address, worker.Address))
		c.finds()
		c.Expect(0, "audit", "--fail-on=critical", "-o", "json", c.pathTo(34), "--save", "seen.json")
		c.Sh("! " + c.Command("audit", c.pathTo(34)).String() + " | grep 'could not be seen'")
		verdict(3, 35, "on worker-1 ("+worker.Address+"), the kubelet of v1.35.99 would not know --pod-infra-container-image",
			"v1.35.99 would exit on the feature gate ComponentSLIs=true")
		verdict(3, 36, "worker-1 ("+worker.Address+"), v1.36.99 would not start, since /etc/k0s/containerd.d/testbed.toml")
	}
	worker.PowerOff()
	verdict(4, 34, "0 of 1 ready", "the worker "+worker.Address+" could not be read")
	c.Expect(0, "audit", "--fail-on=critical")
	c.Inventory(host.Address)
}

func (c *k0sCluster) verdictsOnWhatTheControllerDoes() {
	if !c.is("~1.34") {
		c.t.Skip("this needs a cluster of k0s 1.34")
	}
	host := c.hosts[0]
	host.Sh("echo '# edited' >>/etc/systemd/system/k0scontroller.service")
	c.refuses(plan.RefusedNextStart, "restart", "--allow-outage")
	c.says(c.Expect(3, "audit", "--fail-on=critical", c.pathTo(34)), "a controller cannot be restarted safely", "daemon-reload")
	host.Sh("systemctl daemon-reload")

	host.Sh("cp /etc/k0s/k0s.yaml /root/k0s.yaml")
	host.setAPIFlags(`feature-gates: "PodIndexLabel=true"`)
	c.Expect(0, "audit", "--fail-on=critical", c.pathTo(34))
	c.says(c.Expect(3, "audit", "--fail-on=critical", c.pathTo(35)), "would exit on the feature gate PodIndexLabel=true")
	host.Sh("cp /root/k0s.yaml /etc/k0s/k0s.yaml")

	host.setAPIFlags(`runtime-config: "networking.k8s.io/v1beta1=true"`)
	c.run(0, "restart", "--allow-outage")
	host.kubectl("get --raw /apis/networking.k8s.io/v1beta1/servicecidrs")
	const blocker = "1 request for servicecidrs.v1beta1.networking.k8s.io, which Kubernetes 1.37 removes"
	c.says(c.Expect(3, "audit", "--fail-on=critical", c.pathTo(37)), blocker)
	c.Sh("! " + c.Command("audit", c.pathTo(36)).String() + " | grep servicecidrs")
}
