package e2e

import (
	"strings"
	"testing"
	"time"

	"muster/internal/plan"
	"muster/internal/testbed"
)

// loseDisk leaves the machine as a new one is, at its old address.
func (h *controller) loseDisk() {
	h.PowerOff()
	h.EmptyDisk()
	h.PowerOn()
	h.bringPrograms()
}

func (h *controller) clusterID() string {
	return h.Sh(h.etcdCommand("/v3/maintenance/status", "{}") + ` | sed 's/.*"cluster_id":"\([0-9]*\)".*/\1/'`)
}

// beginWatch returns what fails the test unless a watch from this moment is told to list again.
func (h *controller) beginWatch() (check func(through *controller)) {
	expectRelist := h.cluster.beginWatch(h.kubectl)
	return func(through *controller) { expectRelist(through.kubectl) }
}

func (c *k0sCluster) expectWhole(voters int, reader *controller) {
	c.t.Helper()
	if members := reader.memberIDs(); len(members) != voters {
		c.t.Errorf("the members are %v, want %d", members, voters)
	}
	reader.Sh("! pgrep -a -x etcd | grep force; ! grep -r force-new /etc/k0s /etc/systemd/system/k0scontroller.service")
	reader.Sh("! ls -d /var/tmp/muster-upload.* 2>/dev/null " + reader.dataDir + "/etcd/muster-[nc]* | grep .")
	c.Sh("! ls -d muster-data-*/db")
}

func (c *k0sCluster) recoversWithTwoOfThreeDisksLost() {
	first, second, third := c.hosts[0], c.hosts[1], c.hosts[2]
	c.outage = true
	checkWrites := c.writeThroughAny(c.hosts...)
	checkWatch := third.beginWatch()
	oldID := third.clusterID()
	c.refuses(plan.RefusedWrongPlay, "recover", "--allow-data-loss")

	// From here on the survivor has every acknowledged write. The founder comes back empty, and founds a cluster of its own.
	first.Sh("systemctl stop k0scontroller; rm -r /var/lib/k0s")
	time.Sleep(2 * time.Second)
	// An alarm must not come back to life.
	third.Sh(third.etcdCommand("/v3/maintenance/alarm", `{"action":"ACTIVATE","memberID":"1","alarm":"NOSPACE"}`))
	second.loseDisk()
	c.Sh("touch enough")
	first.start()

	f := c.advice("majority-lost")
	if !strings.Contains(f.Message, "newest survivor node-3") || !strings.Contains(f.Remedy, "Protect this host: node-3") ||
		!strings.Contains(f.Remedy, "muster run recover --cluster edge --allow-data-loss") {
		c.t.Errorf("the finding is %+v", f)
	}
	c.refuses(plan.RefusedDataLoss, "recover")
	c.run(5, "repair")
	c.planWhenLeaderless()
	for _, action := range []string{"fence", "build-member", "place-member", "start-cluster", "join"} {
		c.killAt("action="+action, third.Host, "sleep 0.3")
		c.clearLocks()
	}
	c.Expect(0, "apply", "plan.json", "--yes")
	newID := third.clusterID()
	c.Expect(0, "apply", "plan.json", "--yes")
	if newID == oldID || first.clusterID() != newID {
		c.t.Errorf("the cluster was %s, and is %s and %s", oldID, newID, first.clusterID())
	}
	c.expectWhole(3, third)
	third.Sh("[ $(ls -d " + third.dataDir + "/etcd/member.muster-*/snap/db | wc -l) = 1 ]")
	checkWrites(second)
	checkWatch(third)
	c.expectClean()
}

func TestK0sRecoversBesideAVoterThatNeverStarted(t *testing.T) {
	t.Parallel()
	c := newK0s(t, "node-1")
	first := c.hosts[0]
	c.outage = true
	checkWrites := c.writeThroughAny(first)
	checkWatch := first.beginWatch()
	never := c.Host("never").Address
	first.Sh(first.etcdCommand("/v3/cluster/member/add", `{"peerURLs":["https://`+never+`:2380"]}`))
	if f := c.advice(plan.NoQuorum); !strings.Contains(f.Remedy, "--lost "+never) {
		t.Errorf("the finding is %+v", f)
	}
	// Once it has been restarted, an etcd without quorum answers nothing.
	first.Sh("systemctl restart k0scontroller")
	c.refuses(plan.RefusedUnseen, "recover", "--allow-data-loss")
	c.planWhenLeaderless("--lost", never)
	c.Expect(0, "apply", "plan.json", "--yes")
	c.expectWhole(1, first)
	checkWrites(first)
	checkWatch(first)
	c.finds()
}

func TestK0sRecoversFromTheNewerOfTwoSurvivorsAndTakesTheStaleSideBack(t *testing.T) {
	t.Parallel()
	c := newK0s(t, "node-1", "node-2", "node-3", "node-4", "node-5")
	behind, newest, lost := c.hosts[0], c.hosts[1], c.hosts[2:]
	c.outage = true
	checkWrites := c.writeThroughAny(c.hosts[1:]...)
	checkWatch := newest.beginWatch()
	behind.Sh("systemctl stop k0scontroller")
	lost[0].PowerOff()
	time.Sleep(4 * time.Second)
	// A pending leave must not come back to life.
	newest.Sh(`echo '{"apiVersion":"etcd.k0sproject.io/v1beta1","kind":"EtcdMember","metadata":{"name":"node-9"},"spec":{"leave":true}}' |
		k0s kubectl create -f -`)
	lost[1].PowerOff()
	lost[2].PowerOff()
	c.Sh("touch enough")
	newest.crash()

	var flags []string
	for _, h := range lost {
		flags = append(flags, "--lost", h.Address)
	}
	c.says(c.planWhenLeaderless(append(flags, "--member", "node-1")...), "WARNING: --member has chosen node-1")
	c.says(c.planWhenLeaderless(flags...), "newest survivor node-2", "must stay off")
	c.Expect(0, "apply", "plan.json", "--yes")
	c.expectWhole(2, newest)
	checkWrites(behind)
	checkWatch(behind)

	// The three are a majority of the old cluster.
	for _, h := range lost {
		h.PowerOn()
	}
	lost[0].await("k0s kubectl --request-timeout=5s create configmap stale-write" + orExists)
	if f := c.advice(plan.SplitCluster); !strings.Contains(f.Message, "is on the stale side") || f.Host != "" && f.Command == "" {
		t.Errorf("the finding is %+v", f)
	}
	for _, h := range lost {
		c.run(0, "rejoin", "--member", h.Address)
	}
	c.expectWhole(5, lost[0])
	lost[0].Sh("! k0s kubectl get configmap stale-write")
	c.expectClean()
}

func (c *k0sCluster) restoresAfterANamespaceWasDeleted() {
	first, third := c.hosts[0], c.hosts[2]
	first.kubectl("create namespace shop")
	first.kubectl("-n shop create configmap orders --from-literal=n=7")
	c.Sh("mkdir backups; ssh-keygen -q -t ed25519 -N '' -f backup-key; ssh-keygen -q -t ed25519 -N '' -f other-key")
	c.says(c.Expect(3, "audit", "--backups", "backups"), "backup-stale")
	file := c.backUp("--encrypt-to", "backup-key.pub")
	c.Expect(0, "audit", "--backups", "backups")

	// No controller manager runs here, so this does what it would.
	first.kubectl("-n shop delete configmap orders")
	first.kubectl("delete namespace shop --wait=false")
	first.Sh(`echo '{"apiVersion":"v1","kind":"Namespace","metadata":{"name":"shop"}}' | k0s kubectl replace --raw /api/v1/namespaces/shop/finalize -f -`)
	first.Sh("! k0s kubectl get namespace shop; k0s kubectl create configmap later")
	checkWatch := first.beginWatch()

	restore := []string{"restore", "--allow-data-loss", "--snapshot"}
	c.refuses(plan.RefusedSnapshotKey, append(restore, file, "--decrypt-key", "other-key")...)
	c.Sh("head -c -100 " + file + " >cut")
	c.refuses(plan.RefusedSnapshotDamaged, append(restore, "cut", "--decrypt-key", "backup-key")...)
	third.Sh("mount -t tmpfs -o size=20m tmpfs /var/tmp")
	first.Sh("mount -t tmpfs -o size=20m tmpfs /var/tmp")
	c.refuses(plan.RefusedNoRoom, append(restore, file, "--decrypt-key", "backup-key")...)
	first.Sh("umount /var/tmp")
	third.Sh("umount /var/tmp")
	c.expectStarts(0, 0, 0)

	c.run(0, append(restore, file, "--decrypt-key", "backup-key")...)
	c.expectWhole(3, third)
	third.Sh("k0s kubectl -n shop get configmap orders; ! k0s kubectl get configmap later")
	checkWatch(third)
	c.finds()

	// The state that the restore has replaced is a bare snapshot on a host, and undoes it.
	var saved string
	for _, h := range c.hosts {
		if path := h.Sh("ls " + h.dataDir + "/etcd/muster-snapshots/before-restoring-*.db 2>/dev/null || true"); path != "" {
			saved = h.Address + ":" + path
		}
	}
	c.run(0, append(restore, saved)...)
	third.Sh("! k0s kubectl get namespace shop; k0s kubectl get configmap later")
	c.expectClean()
}

func TestK0sRestoresOntoEmptyMachinesAtNewAddresses(t *testing.T) {
	t.Parallel()
	c := newK0s(t, "node-1", "node-2")
	old := c.hosts
	c.outage = true
	checkWrites := c.writeThroughAny(old...)
	checkWatch := old[0].beginWatch()
	c.Sh("sleep 2; touch enough; sleep 1")
	const dropIn = "/etc/systemd/system/k0scontroller.service.d/limits.conf"
	// Only its folder protects this file.
	const tokens = "/etc/closed/tokens.csv"
	for _, h := range old {
		h.Write(dropIn, "[Service]\nLimitNOFILE=65536\n")
		h.Sh("systemctl daemon-reload")
		h.Write(tokens, "hush,robot,1\n")
		h.Sh("chown kube-apiserver /etc/closed; chmod 700 /etc/closed")
		h.setAPIFlags("token-auth-file: " + tokens)
	}
	file := c.backUp()
	c.Sh("grep -F " + dropIn + " " + file + ".json")
	c.drill(dropIn)
	c.Sh("[ $(stat -c %a " + file + ") = 600 ]")
	_, lacksBackup := old[0].Try("k0s backup --save-path /root")
	if lacksBackup == nil {
		c.Write("k0s-own.base64", old[0].Sh("base64 /root/k0s_backup_*"))
		c.Sh("base64 -d k0s-own.base64 >k0s-own.tar.gz")
	}
	for _, h := range old {
		h.PowerOff()
	}

	c.hosts = nil
	for _, name := range []string{"new-1", "new-2", "new-3"} {
		c.spare(name).bringPrograms()
	}
	restore := []string{"restore", "--allow-data-loss", "--snapshot", file}
	c.refuses(plan.RefusedNoCure, restore...)
	c.hosts[1].Sh("cp " + testbed.Dir() + "/k0s-bin/k0s /usr/local/bin")
	c.says(c.Expect(0, append([]string{"plan", "--out", "plan.json"}, restore...)...), dropIn)
	c.Sh("mv " + file + " moved.tar.gz")
	c.says(c.Expect(5, "apply", "plan.json", "--yes"), "--snapshot")
	c.Expect(0, "apply", "plan.json", "--yes", "--snapshot", "moved.tar.gz")
	for _, h := range c.hosts {
		h.dataDir = h.Sh(`systemctl show -P ExecStart k0scontroller | grep -o 'data-dir=[^ ]*' | cut -d= -f2`)
		c.expectInstalled(h, 3)
		if got := h.Sh("stat -c '%a %U' " + tokens); got != "600 kube-apiserver" {
			t.Errorf("the tokens on %s have %s", h.Name, got)
		}
	}
	checkWrites(c.hosts[0])
	checkWatch(c.hosts[2])
	c.expectClean()

	c.subtest("WithoutFlags", c.restoresAnArchiveWithoutFlagsAndLeavesAHostOut)
	c.subtest("WithTheBackupAndRestoreOfK0s", func() {
		if lacksBackup != nil {
			c.t.Skipf("this needs a k0s that was built with its backup code: %v", lacksBackup)
		}
		c.exchangesArchivesWithK0s()
	})
}

// restoresAnArchiveWithoutFlagsAndLeavesAHostOut takes one with only what `k0s backup` puts in.
func (c *k0sCluster) restoresAnArchiveWithoutFlagsAndLeavesAHostOut() {
	c.cutToK0sBackup("moved.tar.gz", "cut.tar.gz")
	for _, h := range c.hosts {
		h.loseDisk()
	}
	first, odd := c.hosts[0], c.hosts[2]
	first.Write("/etc/closed/tokens.csv", "hush,robot,1\n")
	first.Sh("cp " + testbed.Dir() + "/k0s-bin/k0s /usr/local/bin")
	c.says(c.Expect(5, append([]string{"run", "--yes"}, restoreOf("cut.tar.gz")...)...), "does not show its flags")
	first.Sh("k0s install controller --data-dir=" + first.dataDir + " " + strings.Join(c.flags, " "))
	odd.Sh("hostname " + c.hosts[1].Name)
	c.says(c.Expect(5, append([]string{"run", "--yes"}, restoreOf("cut.tar.gz")...)...), odd.Address+" stays out of the new cluster")
	odd.Sh("hostname " + odd.Name)
	for _, h := range c.hosts[1:] {
		c.run(0, "add-member", "--host", h.Address, "--allow-outage")
	}
	for _, h := range c.hosts {
		c.expectInstalled(h, 3)
	}
}

// exchangesArchivesWithK0s has muster read an archive of k0s, and k0s read one of muster.
func (c *k0sCluster) exchangesArchivesWithK0s() {
	c.run(0, "restore", "--allow-data-loss", "--snapshot", "k0s-own.tar.gz")
	c.expectWhole(3, c.hosts[0])
	c.hosts[0].kubectl("create configmap by-muster")
	backup := c.tryBackup(0)
	for _, h := range c.hosts {
		h.Sh("systemctl stop k0scontroller")
	}
	source := c.sourceOf(backup)
	source.Sh("rm -r " + source.dataDir + "; cd /root; k0s restore --data-dir " + source.dataDir + " " + c.Path(backup.File))
	source.start()
	source.kubectl("get configmap by-muster")
}
