package e2e

import (
	"muster/plays"
)

// stageIncidents goes on with a healthy cluster, since making one takes minutes.
func (c *kubeadmCluster) stageIncidents() {
	second := c.nodes[1]
	const manifest = "/etc/kubernetes/manifests/etcd.yaml"
	second.Sh("cp " + manifest + " /root/good.yaml; sed 's/--snapshot-count/--no-such-flag/' /root/good.yaml >" + manifest)
	c.blames(plays.ConfigInvalid, "cp-2", "no-such-flag")
	c.advises(manifest)
	second.Sh("cp /root/good.yaml " + manifest)
	c.finds()

	for _, n := range c.nodes {
		for _, leaf := range []string{"etcd/server", "etcd/peer", "etcd/healthcheck-client"} {
			redate(n, "/etc/kubernetes/pki", leaf, "etcd/ca", "-366 days", "-1 day")
		}
	}
	c.blames("cert-expired")
	c.followsNext(plays.RenewCerts)
}
