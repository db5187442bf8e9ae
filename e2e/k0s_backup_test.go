package e2e

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"muster/agent"
	"muster/internal/plan"
	"muster/internal/testbed"
)

func TestK0sBackupsComeBack(t *testing.T) {
	t.Parallel()
	shareK0s(t,
		part{"Diverged", (*k0sCluster).passesOverADivergedMember},
		part{"BadPage", (*k0sCluster).passesOverAMemberWithABadPage},
		part{"Manifests", (*k0sCluster).restoresManifestsAndConfiguration},
		part{"Killed", (*k0sCluster).leavesNothingPlainWhenAnEncryptedBackupIsKilled},
		part{"NoQuorum", (*k0sCluster).restoresTheCopyOfAClusterWithoutQuorum},
		part{"Founder", (*k0sCluster).tellsAWipedFounderFromTheCluster})
}

func (c *k0sCluster) tryBackup(exit int, flags ...string) agent.ClusterBackup {
	c.t.Helper()
	run := c.Expect(exit, append([]string{"backup", "--to", "backups", "-o", "json"}, flags...)...)
	return testbed.Decode[agent.Backups](c.Site, run).Clusters[0]
}

func (c *k0sCluster) backUp(flags ...string) string {
	c.t.Helper()
	return c.tryBackup(0, flags...).File
}

// cutToK0sBackup writes an archive with only what `k0s backup` puts in.
// From 1.36 on, k0s writes no manifest for the components that run here, so that folder may be empty.
func (c *k0sCluster) cutToK0sBackup(from, to string) {
	c.t.Helper()
	c.Sh("mkdir -p cut/manifests; tar -C cut -xzf " + from + "; tar -C cut -czf " + to + " etcd-snapshot.db k0s.yaml pki manifests")
}

func (c *k0sCluster) sourceOf(backup agent.ClusterBackup) *controller {
	return c.hosts[slices.IndexFunc(c.hosts, func(h *controller) bool { return h.Address == string(backup.Record.Host) })]
}

func restoreOf(file string, flags ...string) []string {
	return append([]string{"restore", "--allow-data-loss", "--snapshot", file}, flags...)
}

// expectOnEach wants every API server to give that output.
func (c *k0sCluster) expectOnEach(args, want string) {
	c.t.Helper()
	for _, h := range c.hosts {
		if got := h.kubectl(args); got != want {
			c.t.Errorf("`kubectl %s` on %s gives %.200q, want %.200q", args, h.Name, got, want)
		}
	}
}

// eachOffset is a loop over the places in the host's database at which a text stands, with the file in $db and the place in $at.
func (h *controller) eachOffset(text, body string) {
	h.Sh(fmt.Sprintf("db=%s/etcd/member/snap/db; grep -qaF %[2]s $db; for at in $(grep -aboF %[2]s $db | cut -d: -f1); do %s; done",
		h.dataDir, text, body))
}

// survivesDamage spoils a value on the member that backups are taken from, and restores the only backup that is left afterwards.
func (c *k0sCluster) survivesDamage(name, fault string, spoil func(h *controller, marker string)) {
	first := c.hosts[0]
	marker := name + "-is-right"
	value := marker + strings.Repeat(".", 3000)
	first.kubectl("create configmap " + name + " --from-literal=v=" + value)
	// Later writes keep the value off the last page, which etcd would soon read again.
	first.Sh("for i in $(seq 20); do k0s kubectl create configmap " + name + "-$i --from-literal=v=$(seq -s. 900); done; sleep 1")
	bad := c.sourceOf(c.tryBackup(0))
	spoil(bad, marker)

	backup := c.tryBackup(0, "--keep", "1")
	if len(backup.Faults) != 1 || string(backup.Faults[0].Host) != bad.Address || !strings.Contains(backup.Faults[0].Message, fault) ||
		c.sourceOf(backup) == bad {
		c.t.Fatalf("%s was spoilt, and the receipt is %+v", bad.Address, backup)
	}
	c.Sh("[ $(ls backups/*.gz | wc -l) = 1 ]")
	c.outage = true
	first.kubectl("create configmap after-" + name)
	c.run(0, restoreOf(backup.File)...)
	c.expectOnEach("get configmap "+name+" -o jsonpath={.data.v}", value)
	c.expectOnEach("get configmap after-"+name+" --ignore-not-found", "")
}

func (c *k0sCluster) passesOverADivergedMember() {
	c.survivesDamage("diverged", "its data has diverged", func(h *controller, marker string) {
		h.eachOffset(marker, "printf WRONG | dd of=$db bs=1 seek=$at conv=notrunc status=none")
	})
}

func (c *k0sCluster) passesOverAMemberWithABadPage() {
	c.survivesDamage("bad-page", "its database is damaged", func(h *controller, marker string) {
		// A large value lies in the pages that follow the one with the header.
		h.eachOffset(marker, `p=$((at / 4096))
			while [ $p -gt 1 ] && [ "$(od -An -tu8 -j $((p * 4096)) -N8 $db | tr -d ' ')" != $p ]; do p=$((p - 1)); done
			echo $p >>/tmp/pages`)
		h.Sh("for p in $(cat /tmp/pages); do [ $p -le 1 ] || dd if=/dev/zero of=" + h.dataDir +
			"/etcd/member/snap/db bs=4096 seek=$p count=1 conv=notrunc status=none; done")
	})
}

func (c *k0sCluster) restoresManifestsAndConfiguration() {
	first := c.hosts[0]
	configMap := func(name string) string {
		return "{apiVersion: v1, kind: ConfigMap, metadata: {name: " + name + ", namespace: default}}\n"
	}
	// k0s deletes in the foreground. These hosts run no garbage collector, so a deleted object stays, with a timestamp.
	const uid = "get configmap orders -o jsonpath={.metadata.uid}{.metadata.deletionTimestamp}"
	for _, h := range c.hosts {
		h.Write(h.dataDir+"/manifests/shop/keep.yaml", "---\n"+configMap("keep"))
		h.Write(h.dataDir+"/manifests/shop/orders.yaml", "---\n"+configMap("orders"))
		h.setAPIFlags("service-node-port-range: 20000-20010")
	}
	first.await("k0s kubectl get configmap orders")
	want := first.kubectl(uid)
	// A controller that does not apply the manifests has an older copy of them.
	leader := first.kubectl("-n kube-node-lease get lease k0s-endpoint-reconciler -o jsonpath={.spec.holderIdentity}")
	for _, h := range c.hosts {
		h.Sh("k0s status -o json | grep -q " + leader + " || sed -i 's/name: orders/name: stale/' " + h.dataDir + "/manifests/shop/orders.yaml")
	}
	file := c.backUp()

	// Someone deletes a manifest and a setting by mistake, and k0s deletes the object.
	for _, h := range c.hosts {
		h.Sh("rm " + h.dataDir + "/manifests/shop/orders.yaml")
		h.configure(h.Address)
	}
	first.await("k0s kubectl get configmap orders -o yaml | grep deletionTimestamp")
	c.says(c.Expect(0, append([]string{"plan", "--out", "plan.json"}, restoreOf(file)...)...),
		"+ shop/orders.yaml", "+ spec.api.extraArgs.service-node-port-range: 20000-20010")
	c.outage = true
	c.Expect(0, "apply", "plan.json", "--yes")

	// Once this object is there, k0s has applied and pruned the stack.
	for i, h := range c.hosts {
		h.Write(h.dataDir+"/manifests/shop/probe.yaml", "---\n"+configMap("probe"))
		h.kubectl(fmt.Sprintf("create service nodeport port-%d --tcp=80 --node-port=2000%[1]d", i))
		h.Sh("grep 'peerAddress: " + h.Address + "' /etc/k0s/k0s.yaml")
		h.Sh("ls " + h.dataDir + "/files.muster-*" + h.dataDir + "/manifests/shop/keep.yaml")
	}
	first.await("k0s kubectl get configmap probe")
	c.expectOnEach(uid, want)

	c.says(c.Muster("audit"), "leftovers")
	c.says(c.Expect(0, "plan", "cleanup"), "younger than --older-than")
	first.Sh("install -D -m 600 /dev/null /var/lib/muster/snapshots/before-removing-a1.db; touch -d '40 days ago' /var/lib/muster/snapshots/*")
	first.Sh("touch /var/lib/muster/snapshots/mine.db /etc/k0s/notes.muster-mine")
	c.says(c.Expect(3, "audit"), "WARNING leftovers", "muster run cleanup")
	first.Sh("systemctl stop k0scontroller")
	c.refuses(plan.RefusedUnhealthy, "cleanup")
	first.start()
	c.expectClean()
	for _, h := range c.hosts {
		h.Sh("! find /var/lib /srv /etc -name '*.muster-2*' -o -name 'before-re*' | grep .")
	}
	first.Sh("rm /var/lib/muster/snapshots/mine.db /etc/k0s/notes.muster-mine")
}

func (c *k0sCluster) leavesNothingPlainWhenAnEncryptedBackupIsKilled() {
	c.hosts[0].fill(30, 900_000)
	c.Sh("ssh-keygen -q -t ed25519 -N '' -f kill-key; mkdir sealed sealed/tmp")
	backup := c.Command("backup", "--to", "sealed", "--encrypt-to", "kill-key.pub")
	backup.Env = append(backup.Env, "TMPDIR="+c.Path("sealed/tmp"))
	if err := backup.Start(); err != nil {
		c.t.Fatal(err)
	}
	// The open files include those without a name, whose blocks stay on the disk too.
	c.Sh(fmt.Sprintf(`pid=%d
		until find -L /proc/$pid/fd -type f -size +2M | grep -q .; do kill -0 $pid; ! grep -q zombie /proc/$pid/status || exit 1; done
		kill -STOP $pid
		plain=$(find -L /proc/$pid/fd -type f -exec grep -l /registry/ {} + || true)
		kill -KILL $pid
		[ -z "$plain" ]`, backup.Process.Pid))
	_ = backup.Wait()
	if left := c.Sh(`find sealed -type f -exec sh -c 'head -c 18 "$0"; echo' {} ';'`); left != "age-encryption.org" {
		c.t.Errorf("the files that are left begin with %q", left)
	}
	c.says(c.Expect(3, "audit", "--backups", "sealed"), "backup-stale")
}

func (c *k0sCluster) tellsAWipedFounderFromTheCluster() {
	first, others := c.hosts[0], c.hosts[1:]
	c.outage = true
	c.Sh("rm -rf backups")
	own := c.backUp()
	var lost []string
	for _, h := range others {
		cut(h.Host, "tcp dport 22")
		lost = append(lost, "--lost", h.Address, "--timeout", "8s")
	}
	first.Sh("systemctl stop k0scontroller; mv /var/lib/k0s/etcd/member /root")
	c.says(c.Expect(5, append([]string{"run", "--dry-run"}, restoreOf(own, lost...)...)...), "live-member", "is taken as lost")

	// Without its token, it founds an empty cluster under the old CA.
	cut(first.Host, "tcp dport 2380")
	first.Sh("sed -i 's| --token-file=[^ ]*||' /etc/systemd/system/k0scontroller.service; systemctl daemon-reload")
	first.start()
	empty := c.tryBackup(4, "--keep", "1", "--timeout", "8s")
	if empty.Record != nil || !strings.Contains(empty.Error, "wiped controller") {
		c.t.Errorf("the founder's backup has the receipt %+v", empty)
	}
	c.Sh("test -e " + own)

	first.crash()
	first.Sh("rm -r /var/lib/k0s/etcd/member; mv /root/member /var/lib/k0s/etcd")
	for _, h := range c.hosts {
		heal(h.Host)
	}
	first.start()
	c.refuses(plan.RefusedSnapshotForeign, restoreOf(empty.Unproven)...)
	// The members' files show it too, while they are stopped.
	for _, h := range c.hosts {
		h.crash()
	}
	c.refuses(plan.RefusedSnapshotForeign, restoreOf(empty.Unproven)...)
}

func TestK0sKeepsItsKeysThroughABackup(t *testing.T) {
	t.Parallel()
	c := newK0s(t, "node-1")
	h := c.hosts[0]
	c.outage = true
	h.Sh("cd /var/lib/k0s/pki; mkdir 2026; for f in ca.crt ca.key sa.key sa.pub; do mv $f 2026; ln -s 2026/$f .; done")
	h.kubectl("create serviceaccount robot")
	h.Sh("k0s kubeconfig admin >/root/old.conf; k0s kubectl create token robot >/root/old.token")
	oldCredentialsWork := func() {
		c.t.Helper()
		h.kubectl("--kubeconfig /root/old.conf get serviceaccount robot")
		h.Sh(`curl -fsS --cacert /var/lib/k0s/pki/ca.crt -H "Authorization: Bearer $(cat /root/old.token)" https://localhost:6443/api`)
	}
	file := c.backUp()

	c.subtest("Linked", func() {
		h.Sh("systemctl stop k0scontroller; rm -r /var/lib/k0s")
		c.run(0, restoreOf(file)...)
		oldCredentialsWork()
	})
	c.subtest("MadeAnew", func() {
		h.Sh("systemctl stop k0scontroller; cd /var/lib/k0s/pki; rm ca.key sa.key")
		h.start()
		h.Sh("! k0s kubectl --kubeconfig /root/old.conf get serviceaccount robot")
		c.says(c.Expect(0, append([]string{"run", "--yes"}, restoreOf(file)...)...), "~ ca.key", "~ sa.key")
		oldCredentialsWork()
	})
	c.subtest("RetiredWithoutItsSnapshots", func() {
		h.Sh("ls /var/lib/k0s/etcd/muster-snapshots/*.db; systemctl stop k0scontroller; k0s reset")
		h.Sh("! find /var/lib /etc /srv -name 'before-re*.db' -o -name '*.key*' -path '*muster*' | grep .")
	})
}

// restoresTheCopyOfAClusterWithoutQuorum copies the survivor while it runs, and again once it is stopped.
func (c *k0sCluster) restoresTheCopyOfAClusterWithoutQuorum() {
	survivor := c.hosts[2]
	c.outage = true
	c.backUp()
	survivor.kubectl("create configmap after-the-last-backup")
	for _, h := range c.hosts[:2] {
		h.crash()
		h.Sh("rm -r " + h.dataDir + "/etcd")
	}
	var copied agent.ClusterBackup
	c.Until(func() string {
		if copied = c.tryBackup(4, "--keep", "1"); !copied.NoQuorum {
			return fmt.Sprintf("%+v", copied)
		}
		return ""
	})
	c.drill("_no-quorum.tar.gz")
	survivor.crash()
	c.Sh("rm " + copied.Unproven + "*")
	if copied = c.tryBackup(4); !copied.NoQuorum || strings.Contains(copied.Error, "incomplete") {
		c.t.Fatalf("the receipt is %+v", copied)
	}
	c.says(c.Expect(0, "run", "restore", "--backups", "backups", "--allow-data-loss", "--dry-run"), copied.Unproven+" is passed over")
	c.run(0, restoreOf(copied.Unproven)...)
	c.expectOnEach("get configmap after-the-last-backup -o name", "configmap/after-the-last-backup")
}
