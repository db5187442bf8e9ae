package e2e

import (
	"testing"
)

func TestK0sRebootWaitsForTheNode(t *testing.T) {
	t.Parallel()
	c := k0sSetup{workers: true}.start(t, "node-1")
	host := c.hosts[0]
	reboot := []string{"reboot", "--allow-reboot", "--allow-outage"}
	c.subtest("Inhibitor", func() {
		host.Sh("systemd-run --unit=dump systemd-inhibit --what=shutdown --who=pg_dump --why=nightly sleep 600")
		host.await("systemd-inhibit --list | grep pg_dump")
		c.says(c.Expect(5, append([]string{"run", "--yes"}, reboot...)...), "pg_dump (nightly) blocks a shutdown")
		host.Sh("systemctl stop dump")
	})
	c.subtest("EmptyDir", func() {
		host.deploy()
		host.kubectl("delete pdb app")
		host.kubectl(`patch deployment app -p '{"spec":{"template":{"spec":{"volumes":[{"name":"cache","emptyDir":{}}],` +
			`"containers":[{"name":"app","volumeMounts":[{"name":"cache","mountPath":"/cache"}]}]}}}}'`)
		const cache = "/var/lib/k0s/kubelet/pods/*/volumes/kubernetes.io~empty-dir/cache"
		host.await("cd " + cache + "; echo precious >kept")
		host.awaitPodOn("node-1")

		// The budget lets either pod go, and not both.
		host.kubectl("scale deployment app --replicas=2")
		host.kubectl("create pdb app --min-available=1 --selector='app=app,app in (app,other),tier notin (a),!old'")
		host.await("k0s kubectl wait --timeout=5s --for=jsonpath={.status.disruptionsAllowed}=1 pdb/app")
		c.says(c.Expect(6, append([]string{"run", "--yes"}, reboot...)...), "default/app allows 1, and 2 of its pods would stay")
		host.kubectl("delete pdb app")
		c.run(0, reboot...)
		host.Sh("grep precious " + cache + "/kept")
		host.kubectl("wait --timeout=0s --for=condition=Ready node/node-1")
	})
	c.subtest("BrokenRuntime", func() {
		// The patch takes the network plugin's configuration away. etcd and the API server do not need it.
		patch := c.program("there mv /etc/cni/net.d /etc/cni/off")
		said := c.Expect(6, append([]string{"run", "--yes", "--wait", "150s", "--while-down", patch}, reboot...)...)
		c.says(said, "the Node node-1 is not Ready again", "cni plugin not initialized")
		c.blames("node-not-ready", "cni plugin not initialized")
		host.Sh("mkdir -p /etc/cni/net.d; cp /etc/cni/off/* /etc/cni/net.d")
		c.finds()
	})
}
