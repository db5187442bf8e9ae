package e2e

import (
	"muster/internal/plan"
)

// stageIncidents goes on with a healthy cluster, since making one takes minutes.
func (c *kubeadmCluster) stageIncidents() {
	second := c.nodes[1]
	const manifest = "/etc/kubernetes/manifests/etcd.yaml"
	second.Sh("cp " + manifest + " /root/good.yaml; sed 's/--snapshot-count/--no-such-flag/' /root/good.yaml >" + manifest)
	c.blames("config-invalid", "cp-2", "no-such-flag")
	c.advises(manifest)
	second.Sh("cp /root/good.yaml " + manifest)
	c.finds()

	for _, n := range c.nodes {
		for _, leaf := range []string{"etcd/server", "etcd/peer", "etcd/healthcheck-client"} {
			redate(n, "/etc/kubernetes/pki", leaf, "etcd/ca", "-366 days", "-1 day")
		}
	}
	c.blames("cert-expired")
	c.followsNext(plan.RenewCerts)
}

// patchDay takes one node through each way down. All three would add minutes, and the order is the same as on k0s.
func (c *kubeadmCluster) patchDay() {
	third := c.nodes[2]
	etcd := third.Sh("pgrep -x etcd")
	c.run(0, "restart", "--member", "cp-3")
	if third.Sh("pgrep -x etcd") == etcd {
		c.t.Error("etcd has not restarted")
	}

	stopped := `there "sh -c '! pgrep -x etcd && ! pgrep -x kube-apiserver && ! pgrep -x kubelet'"; `
	c.says(c.Expect(6, "run", "restart", "--member", "cp-3", "--yes", "--while-down", c.program(stopped+"exit 7")),
		"exit status 7", "start-controller on "+third.Address+": applied")

	boot := third.BootID()
	result := c.run(0, "reboot", "--allow-reboot", "--member", "cp-3", "--while-down", c.program(stopped+"touch patched"))
	c.Sh("test -e patched")
	if third.BootID() == boot || result.Steps[0].Outcome != plan.Applied {
		c.t.Errorf("it has not been drained and rebooted: %+v", result)
	}
	third.kubectl("get node cp-3 --no-headers | grep -v SchedulingDisabled")
	c.finds()
}
