package e2e

import (
	"slices"
	"strings"

	"muster/internal/plan"
)

func (c *k0sCluster) knowsWhoIsWho() {
	first, second, third := c.hosts[0], c.hosts[1], c.hosts[2]
	all := []string{first.Address, second.Address, third.Address}

	// These hosts share a boot ID and a machine ID, as containers and clones do.
	for _, h := range c.hosts {
		h.Write("/etc/machine-id", first.Sh("cat /etc/machine-id")+"\n")
		h.Sh("umount /proc/sys/kernel/random/boot_id")
	}
	if first.BootID() != second.BootID() {
		c.t.Fatal("the hosts do not see the kernel's own boot ID")
	}
	c.Sh("printf 'Host first\\n HostName " + first.Address + "\\n' >>ssh_config")
	c.Inventory(append(all, "first")...)
	c.finds("host-listed-twice")
	c.run(0, "repair")
	c.Inventory(all...)

	second.makeStale()
	second.Sh("sed -i 's/type: etcd/type: etdc/' /etc/k0s/k0s.yaml")
	c.finds("config-invalid", "cr-status-stale")
	c.refuses(plan.RefusedNextStart, "repair-cr")
	c.refuses(plan.RefusedNextStart, "rejoin", "--member", "node-2")
	second.configure(second.Address)
	c.expectStarts(0, 0, 0)

	// The connections that are open go on working.
	third.Sh(`cd ` + third.dataDir + `/pki; cp apiserver-etcd-client.crt /root
		openssl req -new -key apiserver-etcd-client.key -subj /CN=expired |
			openssl x509 -req -CA etcd/ca.crt -CAkey etcd/ca.key -days -1 -out apiserver-etcd-client.crt`)
	if d := c.finds("cert-expired", "cr-status-stale"); d.Complete || d.Tolerates != nil || !strings.Contains(d.Gaps[0], "curl: (") {
		c.t.Errorf("a member that cannot be asked is not unknown: %+v", d)
	}
	third.Sh("cp /root/apiserver-etcd-client.crt " + third.dataDir + "/pki")

	first.await(first.etcdCommand("/v3/cluster/member/add", `{"peerURLs":["https://10.99.0.1:2380"],"isLearner":true}`))
	c.run(0, "repair-cr", "--settle", "1s")
	third.Sh("systemctl stop k0scontroller")
	c.Expect(0, "plan", "repair", "--allow-removal", "--settle", "1s", "--out", "plan.json")
	first.await("k0s etcd leave --peer-address 10.99.0.1")
	c.Expect(0, "apply", "plan.json", "--yes")
	c.finds()

	second.kubectl("create configmap precious")
	before := second.memberIDs()
	for _, h := range slices.Backward(c.hosts) {
		h.crash()
	}
	first.Sh("rm -r /var/lib/k0s/etcd")
	first.start()
	c.finds(plan.SplitCluster, plan.MemberDown, plan.MemberDown)
	c.refuses(plan.RefusedSplit, "rejoin", "--member", second.Address)
	c.says(c.Expect(3, "audit"), "disable k0scontroller and rename /var/lib/k0s/etcd/member")
	c.refuses(plan.RefusedSplit, "restore-quorum")
	first.Sh("systemctl disable --now k0scontroller")
	c.refuses(plan.RefusedSplit, "restore-quorum")
	c.refuses(plan.RefusedSplit, "repair")
	first.Sh("mv /var/lib/k0s/etcd/member /var/lib/k0s/etcd/member.muster-$(date -u +%Y%m%dT%H%M%S.000Z)")
	c.run(0, "restore-quorum")
	c.finds("member-ghost")
	c.followsNext(plan.Rejoin)
	c.expectBack(first, second, "node-1", before)
	first.kubectl("get configmap precious")
}

func (c *k0sCluster) etcdFlagsOfItsOwn() {
	first, second, third := c.hosts[0], c.hosts[1], c.hosts[2]
	withFlags := func(h *controller, flags, meanwhile string) {
		h.Sh("systemctl stop k0scontroller; " + meanwhile + "; sed -i 's|peerAddress|extraArgs: {" + flags + "}, peerAddress|' /etc/k0s/k0s.yaml")
		h.start()
	}
	withFlags(first, `enable-grpc-gateway: "false", data-dir: /srv/fast/data`,
		"install -d -o etcd /srv/fast; mv /var/lib/k0s/etcd /srv/fast/data")
	withFlags(third, "wal-dir: /srv/fast/wal", "install -d -o etcd /srv/fast; mv "+third.dataDir+"/etcd/member/wal /srv/fast/wal")
	c.finds()
	c.Expect(0, "audit")

	first.Sh("systemctl stop k0scontroller")
	c.finds(plan.MemberDown)
	c.run(0, "restore-quorum")
	c.refuses(plan.RefusedNextStart, "rejoin", "--member", "node-1")
	// The snapshot is taken on the first host, where only `k0s backup` can.
	c.run(0, "rejoin", "--member", "node-3")
	third.Sh("ls /srv/fast/wal.muster-*/*.wal")
	first.Sh("ls /srv/fast/data/muster-snapshots/*.db")

	withFlags(second, `listen-client-http-urls: "https://127.0.0.1:2381"`, "true")
	c.finds()
	c.says(c.Expect(0, "plan", "remove-member", "--member", "node-1", "--commands"), "https://127.0.0.1:2381/v3/maintenance/snapshot")
}
