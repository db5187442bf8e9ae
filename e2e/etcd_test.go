package e2e

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"muster/cluster"
	"muster/internal/plan"
	"muster/internal/testbed"
)

// auditAndRepair takes a cluster through every play that plain etcd has. It leaves the third member removed.
func (c *plainCluster) auditAndRepair() {
	second, third := c.hosts[1], c.hosts[2]
	c.call("kv/put", `{"key":"a2VwdA==","value":"eWVz"}`)
	c.Expect(0, "backup", "--to", "backups")
	c.Expect(0, "audit", "--fail-on", "info", "--deep", "--backups", "backups")

	second.Sh("systemctl stop etcd")
	third.Sh("systemctl stop etcd")
	c.finds(plan.NoQuorum, plan.MemberDown, plan.MemberDown)
	c.says(c.Expect(4, "backup", "--to", "backups"), "_no-quorum.db is kept")
	c.Sh("etcdctl snapshot restore backups/*_no-quorum.db --data-dir copied")
	c.drill("2 of 2 backups passed")
	c.run(0, "restore-quorum")
	c.finds()

	before := c.runs()
	c.run(0, "restart")
	if after := c.runs(); slices.ContainsFunc(after, func(id string) bool { return slices.Contains(before, id) }) {
		c.t.Errorf("the runs were %q, and are %q", before, after)
	}
	c.run(0, "restart", "--member", "etcd2", "--while-down", "true")
	for _, setting := range []string{"ETCD_DATA_DIR=/var/lib/elsewhere", "ETCD_FORCE_NEW_CLUSTER=true"} {
		second.Sh("echo " + setting + " >>" + c.settings)
		c.refuses(plan.RefusedNextStart, "restart", "--member", "etcd2")
		second.Sh("sed -i '$d' " + c.settings)
	}

	second.Sh("systemctl stop etcd; echo ETCD_WAL_DIR=/var/lib/elsewhere >>" + c.settings)
	c.refuses(plan.RefusedNextStart, "restore-quorum")
	second.Sh("sed -i '$d' " + c.settings)

	// journald is held back until etcd has exited, as happens on a busy host.
	second.Sh("systemctl stop etcd; echo ETCD_HEARTBEAT_INTERVAL=often >>" + c.settings + `
		systemctl kill -s STOP systemd-journald
		systemctl start etcd || true
		systemctl kill -s CONT systemd-journald`)
	c.Until(func() string {
		if audit := c.Muster("audit").String(); !strings.Contains(audit, "often") {
			return audit
		}
		return ""
	})
	second.Sh("sed -i '$d' " + c.settings + "; systemctl stop etcd")
	c.run(0, "repair")
	c.finds()

	c.call("cluster/member/add", `{"isLearner":true,"peerURLs":["`+c.url(third, 2390)+`"]}`)
	c.finds("learner-stuck")
	c.run(0, "remove-learner", "--settle", "1s")
	c.expectMembers(3)
	c.fragment()
	c.run(0, "defrag")
	if size := c.audit().Members[0].DBSize; size > 1<<20 {
		c.t.Errorf("the database still has %d bytes", size)
	}

	third.Sh("systemctl stop etcd")
	c.refuses(plan.RefusedQuorum, "remove-member", "--member", "etcd2")
	c.run(0, "remove-member", "--member", "etcd3")
	c.expectMembers(2)
	c.finds("host-not-a-member")
	if reply := c.call("kv/range", `{"key":"a2VwdA=="}`); !strings.Contains(reply, "eWVz") {
		c.t.Errorf("the write is gone: %s", reply)
	}
}

func TestDebiansEtcdIsAuditedAndRepaired(t *testing.T) {
	t.Parallel()
	c := newDebianEtcd(newSite(t))
	if d := c.finds(); d.Distribution != cluster.PlainEtcd || !d.Complete {
		t.Fatalf("got %+v", d)
	}

	// A config file replaces every variable, and switches the gateway of etcd 3.4 off.
	third := c.hosts[2]
	third.Write("/etc/etcd.yml", fmt.Sprintf("name: etcd3\ndata-dir: /var/lib/etcd/default\nlisten-peer-urls: %s\n"+
		"initial-advertise-peer-urls: %[1]s\nlisten-client-urls: %[2]s\nadvertise-client-urls: %[2]s\n", c.url(third, 2380), c.url(third, 2479)))
	third.Sh("echo 'DAEMON_ARGS=--config-file /etc/etcd.yml' >>" + c.settings + "; systemctl restart etcd")
	c.expectClean()
	third.Sh("cp /etc/etcd.yml /root; sed -i 's|/default|/moved|' /etc/etcd.yml")
	c.refuses(plan.RefusedNextStart, "restart", "--member", "etcd3")
	third.Sh("cp /root/etcd.yml /etc")
	c.auditAndRepair()

	// Without a unit, the process is all there is.
	second := c.hosts[1]
	second.Sh(`systemctl disable --now etcd; rm /lib/systemd/system/etcd.service; systemctl daemon-reload
		systemd-run --unit=by-hand -p EnvironmentFile=/etc/default/etcd --working-directory=/var/lib/etcd etcd --name etcd2 --data-dir default`)
	c.finds("host-not-a-member")
	c.refuses(plan.RefusedNextStart, "restart", "--member", "etcd2", "--allow-outage")
}

func TestEtcdWithoutTLSUsesOnlyItsHTTPProxy(t *testing.T) {
	t.Parallel()
	c := newDebianEtcd(newSite(t))
	first, third := c.hosts[0], c.hosts[2]
	c.finds()
	// Nothing listens at that port of the host itself.
	first.Sh("echo HTTPS_PROXY=http://127.0.0.1:3128 >>" + c.settings + "; systemctl restart etcd")
	c.finds()
	first.Sh("printf 'HTTP_PROXY=http://127.0.0.1:3128\\nNO_PROXY=%s\\n' " + c.hosts[1].Address + "," + first.Address + " >>" + c.settings +
		"; systemctl restart --no-block etcd")
	c.blames("peer-proxy", "etcd1", "leaves out "+third.Address)
}

func TestDebiansEtcdIsWatched(t *testing.T) {
	t.Parallel()
	c := newDebianEtcd(newSite(t))
	c.finds()
	c.watchSeesACutAndAFreeze(c.hosts[1].Host)
}

// writePod writes the least of a manifest that muster takes for valid.
func writePod(h *testbed.Machine, program string, flags ...string) {
	h.Write("/etc/kubernetes/manifests/"+program+".yaml",
		"spec:\n  containers:\n  - command:\n    - "+strings.Join(append([]string{program}, flags...), "\n    - ")+"\n")
}

func TestKubespraysEtcdIsAuditedAndRepaired(t *testing.T) {
	t.Parallel()
	c := newKubesprayEtcd(newSite(t))
	var endpoints []string
	hosts := "[etcd]\n"
	for _, h := range c.hosts {
		endpoints = append(endpoints, c.url(h, 2379))
		hosts += h.Name + " ansible_host=" + h.Address + "\n"
	}
	// Only the files of a control plane are there. One has etcd beside it, and one has not.
	plane := c.Machine("cp")
	c.giveCertificates(plane)
	for _, h := range []*testbed.Machine{plane, c.hosts[0]} {
		h.Write("/etc/kubernetes/admin.conf", "")
		writePod(h, "kube-apiserver", "--etcd-servers="+strings.Join(endpoints, ","), "--etcd-cafile="+etcdPKI+"/ca.pem",
			"--etcd-certfile="+etcdPKI+"/admin-etcd1.pem", "--etcd-keyfile="+etcdPKI+"/admin-etcd1-key.pem")
		writePod(h, "kube-controller-manager")
		writePod(h, "kube-scheduler")
	}
	whole := hosts + "[kube_control_plane]\netcd1\ncp ansible_host=" + plane.Address + "\n"
	c.Write("fleet.yaml", whole)
	if d := c.finds(); d.Distribution != cluster.PlainEtcd || !strings.HasPrefix(d.Hosts[0].Version, "3.6.") || len(d.Hosts[0].Certificates) != 3 {
		t.Fatalf("got %+v", d)
	}

	c.Inventory(plane.Address)
	d := c.finds()
	lacksOnlyAPI := len(d.Gaps) == 1 && strings.Contains(d.Gaps[0], "whether its API server is ready")
	if !lacksOnlyAPI || !d.ExternalEtcd || len(d.EtcdHosts) != 3 || *d.HealthyVoters != 3 {
		t.Fatalf("got %+v", d)
	}
	c.hosts[2].Sh("systemctl stop etcd")
	c.finds(plan.MemberDown)
	c.says(c.Expect(3, "audit"), endpoints[2]+" does not answer the control plane", "For repairs, list "+c.hosts[0].Address)
	c.says(c.Expect(1, "plan", "remove-member", "--member", "etcd3"), "is a member of an external etcd")
	c.hosts[2].Sh("systemctl start etcd")

	c.Write("fleet.yaml", whole)
	c.finds()
	c.auditAndRepair()
	c.Inventory(plane.Address)
	c.finds("endpoint-drift")

	// The package's own etcd, of one member, is not the one that this control plane uses.
	c.Sh("cp /lib/systemd/system/etcd.service .")
	plane.Sh("cp " + c.Path("etcd.service") + " /lib/systemd/system; mkdir -p /var/lib/etcd/default")
	if d := c.finds("endpoint-drift"); d.Distribution != cluster.Kubeadm {
		t.Errorf("got %+v", d)
	}
}

func TestK0sWithAnExternalEtcd(t *testing.T) {
	t.Parallel()
	c := newK0s(t, "node-1")
	etcd := newKubesprayEtcd(c.site)
	etcd.finds()
	h := c.hosts[0]
	etcd.giveCertificates(h.Machine)
	h.crash()
	// One endpoint is enough to find the others.
	h.Sh(fmt.Sprintf(`chmod 644 %[2]s/*; rm -r %[3]s
		sed -i 's|peerAddress|externalCluster: {endpoints: ["%[1]s"], etcdPrefix: k0s, caFile: %[2]s/ca.pem, `+
		`clientCertFile: %[2]s/admin-etcd1.pem, clientKeyFile: %[2]s/admin-etcd1-key.pem}, peerAddress|' /etc/k0s/k0s.yaml
		systemctl start k0scontroller`, etcd.url(etcd.hosts[0], 2379), etcdPKI, h.dataDir))
	h.await("k0s kubectl get namespace default")
	c.Inventory(h.Address)
	if d := c.finds("endpoint-drift"); d.Distribution != cluster.K0s || !d.Complete || *d.HealthyVoters != 3 {
		t.Fatalf("got %+v", d)
	}
	etcd.hosts[1].PowerOff()
	c.finds("endpoint-drift", plan.MemberDown)
	c.says(c.Expect(0, "run", "repair", "--yes"), "For repairs, list")
}
