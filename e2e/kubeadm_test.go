package e2e

import (
	"testing"

	"muster/internal/plan"
)

func TestKubeadmJoinsThatAreCutShort(t *testing.T) {
	t.Parallel()
	c := newKubeadm(newSite(t), "cp-1", "cp-2", "cp-3")
	first, second, third := c.nodes[0], c.nodes[1], c.nodes[2]
	second.join()
	c.Inventory(first.Address, second.Address)
	c.finds()
	c.Inventory(first.Address, second.Address, third.Address)

	// kubeadm has added a learner, and dies while it waits to promote it.
	// Its etcd, which reaches no peer, is seen to exit between two of the kubelet's starts.
	c.usual = func(f plan.Finding) bool { return f.Code == "start-failing" }
	cut(third.Host, "tcp dport 2380", "tcp sport 2380")
	third.beginJoin()
	c.awaitMembers("cp-1", "cp-2", "cp-3 (learner) (unstarted)")
	third.Sh("until [ -e /etc/kubernetes/manifests/etcd.yaml ]; do sleep 0.1; done; systemctl stop join")
	c.finds("peer-path-broken", "learner-stuck")
	c.says(c.Muster("audit", "--settle", "1s"), "never started")
	heal(third.Host)
	c.awaitMembers("cp-1", "cp-2", "cp-3 (learner)")
	c.usual = nil
	c.finds("learner-stuck")
	c.says(c.Muster("audit", "--settle", "1s"), "has caught up and is not being promoted")
	c.run(0, "remove-learner", "--settle", "1s")
	c.awaitMembers("cp-1", "cp-2")
	c.finds("host-not-a-member")
	c.says(c.Muster("audit", "-o", "json"), "run `kubeadm reset` there")

	// muster's advice is followed. This join gets its vote, and then the machine dies.
	first.kubectl("delete node cp-3 --ignore-not-found")
	third.Sh("kubeadm reset --force")
	c.finds()
	third.beginJoin()
	c.awaitMembers("cp-1", "cp-2", "cp-3")
	third.PowerOff()
	c.finds("member-ghost", plan.HostUnreachable)
	c.refuses(plan.RefusedQuorum, "remove-member", "--member", "cp-2")
	c.refuses(plan.RefusedWrongPlay, "replace-member", "--member", "cp-3")
	c.run(0, "remove-member", "--member", "cp-3")
	c.awaitMembers("cp-1", "cp-2")

	first.kubectl("delete node cp-3 --ignore-not-found")
	third.EmptyDisk()
	third.PowerOn()
	third.install()
	third.join()
	c.finds()
	c.backsUpWhole()

	for _, n := range []*kubeadmNode{second, third} {
		n.Sh("mv /etc/kubernetes/manifests/etcd.yaml /root")
	}
	c.finds(plan.NoQuorum, plan.MemberDown, plan.MemberDown)
	c.says(c.Expect(5, "plan", "restore-quorum"), "restart the kubelet", "Remove nothing")
	for _, n := range []*kubeadmNode{second, third} {
		n.Sh("mv /var/lib/etcd/member /root")
	}
	c.advice("majority-lost")
	c.says(c.Muster("audit"), "newest survivor cp-1", "muster run recover")
	for _, n := range []*kubeadmNode{second, third} {
		n.Sh("mv /root/member /var/lib/etcd; mv /root/etcd.yaml /etc/kubernetes/manifests; systemctl restart kubelet")
	}
	c.finds()
	c.patchDay()
	c.stageIncidents()
}

func (c *kubeadmCluster) backsUpWhole() {
	c.nodes[0].kubectl("create configmap in-the-backup")
	c.Expect(0, "backup", "--to", "backups")
	c.Expect(0, "audit", "--backups", "backups")
	c.drill("is that of its certificate", "configmaps", "nodes")
	c.Sh("mkdir unpacked; tar -C unpacked -xzf backups/*.tar.gz; etcdctl snapshot restore unpacked/etcd-snapshot.db --data-dir unpacked/etcd")
	c.Sh("grep -qa in-the-backup unpacked/etcd/member/snap/db; cd unpacked/files/etc/kubernetes; ls manifests/kube-apiserver.yaml admin.conf")
	for _, key := range []string{"ca.key", "sa.key", "front-proxy-ca.key", "etcd/ca.key"} {
		c.nodes[0].Sh("cmp /etc/kubernetes/pki/" + key + " " + c.Path("unpacked/files/etc/kubernetes/pki/"+key))
	}
}

func TestKubeadmWhatTheAuditSees(t *testing.T) {
	t.Parallel()
	c := newKubeadm(newSite(t), "cp-1", "cp-2")
	c.nodes[1].join()
	c.Inventory(c.nodes[0].Address, c.nodes[1].Address)
	c.finds()
	c.subtest("Pods", c.losesItsPods)
	c.subtest("Founder", c.wouldFoundWithoutItsMount)
	c.subtest("Volume", c.hasEtcdsVolumeElsewhere)
}

func TestKubeadmWholeControlPlane(t *testing.T) {
	t.Parallel()
	c := newKubeadmOfThree(newSite(t))
	if d := c.finds(); len(d.NotChecked) > 0 {
		t.Errorf("not checked: %q", d.NotChecked)
	}
	c.watchSeesACutAndAFreeze(c.Hosts()[1])
	c.wholeControlPlane()
}
