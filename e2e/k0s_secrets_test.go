package e2e

import (
	"strings"
	"testing"

	"github.com/minio/minio-go/v7"

	"muster/internal/plan"
	"muster/internal/testbed"
)

func TestK0sWithEncryptedSecrets(t *testing.T) {
	t.Parallel()
	shareK0s(t,
		part{"Recover", (*k0sCluster).recoversUnderNoSpaceWithTheKeyOnTheLostDisks},
		part{"ArchiveWithoutTheKey", (*k0sCluster).restoresAnArchiveThatLacksTheKey},
		part{"HalfRotated", (*k0sCluster).provesNoBackupWhoseConfigMapsLackTheirKey},
		part{"EveryDiskLost", (*k0sCluster).restoresSecretsAfterEveryDiskIsLost})
}

func (h *controller) setAPIFlags(flags string) {
	h.Sh("sed -i 's|api: {|api: {extraArgs: {" + flags + "}, |' /etc/k0s/k0s.yaml")
}

func (h *controller) keyFile() string { return h.dataDir + "/encryption.cfg" }

// putKey writes a file that only the API server's user can read.
func (h *controller) putKey(secret string) {
	h.Write(h.keyFile(), "apiVersion: apiserver.config.k8s.io/v1\nkind: EncryptionConfiguration\n"+
		"resources: [{resources: [secrets], providers: [{aescbc: {keys: [{name: k, secret: "+secret+"}]}}, {identity: {}}]}]\n")
	h.Sh("chmod 600 " + h.keyFile() + "; chown kube-apiserver " + h.keyFile())
}

const (
	rightKey = "cmlnaHQtcmlnaHQtcmlnaHQtcmlnaHQtcmlnaHQtMzI="
	wrongKey = "d3Jvbmctd3Jvbmctd3Jvbmctd3Jvbmctd3JvbmctMzI="
)

// encrypt keeps the key in each data directory, as MKE 4 does. It does nothing if an earlier part has.
func (c *k0sCluster) encrypt() {
	first := c.hosts[0]
	if _, err := first.Try("test -e " + first.keyFile()); err == nil {
		return
	}
	for _, h := range c.hosts {
		h.putKey(rightKey)
		h.setEtcdFlags(`quota-backend-bytes: "33554432"`)
		h.setAPIFlags("encryption-provider-config: " + h.keyFile())
	}
	c.restartAll()
	c.finds()
	first.await("k0s kubectl create secret generic sealed --from-literal=word=open-sesame" + orExists)
	first.Sh("sleep 1; ! grep -a open-sesame " + first.dataDir + "/etcd/member/snap/db")
}

func (c *k0sCluster) expectSecret() {
	c.t.Helper()
	c.expectOnEach("get secret sealed -o 'go-template={{.data.word | base64decode}}'", "open-sesame")
}

func (c *k0sCluster) recoversUnderNoSpaceWithTheKeyOnTheLostDisks() {
	survivor, lost := c.hosts[0], c.hosts[1:]
	c.encrypt()
	c.outage = true
	survivor.fill(80, 900_000)
	c.blames("etcd-alarm", "NOSPACE")
	for _, h := range lost {
		h.crash()
		h.Sh("rm -r " + h.dataDir)
	}
	c.planWhenLeaderless()

	c.Sh("mkdir small; mount -t tmpfs -o size=20m tmpfs small")
	apply := c.Command("apply", "plan.json", "--yes")
	apply.Env = append(apply.Env, "TMPDIR="+c.Path("small"))
	c.says(c.Finish(apply), "no-room", "TMPDIR")
	c.Sh("umount small")
	survivor.Sh("systemctl is-active k0scontroller")

	// The run is cut off once the new cluster runs, and its plan is lost.
	c.killAt("action=check-join", survivor.Host, "true")
	c.clearLocks()
	c.Sh("rm plan.json")
	c.says(c.Expect(3, "audit"), "run-unfinished")
	for range lost {
		c.run(0, strings.Fields(c.advice("run-unfinished").Command)[2:]...)
	}
	c.expectWhole(3, survivor)
	c.expectSecret()
	lost[1].kubectl("create configmap written")
	c.finds()
}

// restoresAnArchiveThatLacksTheKey takes one with only what `k0s backup` puts in.
func (c *k0sCluster) restoresAnArchiveThatLacksTheKey() {
	c.encrypt()
	c.outage = true
	c.cutToK0sBackup(c.backUp(), "old.tar.gz")
	c.startsBefore = c.allStarts()
	for _, h := range c.hosts {
		h.Sh("rm " + h.keyFile())
	}
	c.says(c.Expect(5, append([]string{"run", "--dry-run"}, restoreOf("old.tar.gz")...)...), "neither the backup nor", "encryption.cfg")
	c.hosts[2].putKey(wrongKey)
	c.refuses(plan.RefusedSecrets, restoreOf("old.tar.gz")...)
	c.expectStarts(0, 0, 0)

	c.hosts[2].putKey(rightKey)
	c.run(0, restoreOf("old.tar.gz")...)
	c.expectSecret()
}

// provesNoBackupWhoseConfigMapsLackTheirKey drops that key from the file alone, so that the cluster goes on serving.
func (c *k0sCluster) provesNoBackupWhoseConfigMapsLackTheirKey() {
	c.encrypt()
	c.outage = true
	giveKey := func() {
		for _, h := range c.hosts {
			h.Sh("sed -i 's/resources: .{/&resources: [configmaps], providers: [{aescbc: {keys: [{name: old, secret: " + wrongKey +
				"}]}}, {identity: {}}]}, {/' " + h.keyFile())
		}
	}
	giveKey()
	c.restartAll()
	c.hosts[0].await("k0s kubectl create configmap sealed" + orExists)
	for _, h := range c.hosts {
		h.putKey(rightKey)
	}
	backup := c.tryBackup(4)
	if backup.Unproven == "" || !strings.Contains(backup.Error, "/registry/configmaps/") {
		c.t.Fatalf("the receipt is %+v", backup)
	}
	c.refuses(plan.RefusedSecrets, restoreOf(backup.Unproven)...)
	giveKey()
	c.run(0, restoreOf(backup.Unproven)...)
	c.expectOnEach("get configmap sealed -o name", "configmap/sealed")
}

// restoresSecretsAfterEveryDiskIsLost has nothing left but the bucket and the key.
func (c *k0sCluster) restoresSecretsAfterEveryDiskIsLost() {
	c.encrypt()
	c.outage = true
	c.Sh("ssh-keygen -q -t ed25519 -N '' -f backup-key")
	bucket := startMinIO(c.site, "https", "127.0.0.1", minio.MakeBucketOptions{ObjectLocking: true})
	bucket.backUp(0)
	c.says(bucket.expect(0, "backups", "verify", inBucket, "--decrypt-key", "backup-key"), "decrypt a Secret", "each of the 3 keys")
	for _, h := range c.hosts {
		h.loseDisk()
	}
	c.Sh("rm -rf backups state")
	c.hosts[0].Sh("cp " + testbed.Dir() + "/k0s-bin/k0s /usr/local/bin")
	reader := bucket.allowing("ListRestoreAndVerify")
	reader.expect(0, "plan", "restore", "--backups", inBucket, "--decrypt-key", "backup-key", "--allow-data-loss", "--out", "plan.json")
	reader.expect(0, "apply", "plan.json", "--yes", "--decrypt-key", "backup-key")
	c.expectSecret()
	c.Sh("! grep -rs -e " + rightKey + " -e open-sesame plan.json state")
	c.expectClean()
}

func TestK0sWithEncryptedNamespaces(t *testing.T) {
	t.Parallel()
	c := newK0s(t, "node-1")
	c.outage = true
	first := c.hosts[0]
	encrypt := func(h *controller) {
		h.putKey(rightKey)
		h.Sh("sed -i 's/secrets/secrets, namespaces/' " + h.keyFile())
		h.setAPIFlags("encryption-provider-config: " + h.keyFile())
	}
	refound := func() {
		first.crash()
		first.Sh("rm -r /var/lib/k0s/etcd")
		first.start()
	}
	encrypt(first)
	refound()
	first.kubectl("create configmap precious")
	c.finds()
	uid := first.kubectl("get namespace kube-system -o 'jsonpath={.metadata.uid}'")
	first.Sh("sleep 1; ! grep -a " + uid + " /var/lib/k0s/etcd/member/snap/db")
	own := c.tryBackup(0)
	if string(own.Record.Origin) != uid {
		t.Errorf("kube-system is %s, and the record is %+v", uid, own.Record)
	}
	// A write changes the ciphertext, and the cluster is still the same.
	first.Sh("k0s kubectl label namespace kube-system edited=yes; mv /usr/bin/curl /usr/bin/curl.off")
	c.Expect(0, "audit", "--backups", "backups")
	first.Sh("mv /usr/bin/curl.off /usr/bin/curl")
	c.Expect(0, "audit", "--backups", "backups")

	refound()
	empty := c.tryBackup(4)
	if empty.Record != nil || !strings.Contains(empty.Error, "wiped controller") {
		t.Fatalf("the founder's backup has the receipt %+v", empty)
	}
	c.says(c.Expect(3, "audit", "--backups", "backups"), "backup-stale", "another CA or kube-system")
	first.Sh("kill -STOP $(cat /run/k0s/kube-apiserver.pid)")
	if silent := c.tryBackup(4); !strings.Contains(silent.Error, "no API server") {
		t.Errorf("without an API server, the founder's backup has the receipt %+v", silent)
	}
	first.Sh("kill -CONT $(cat /run/k0s/kube-apiserver.pid)")
	c.run(0, "restore", "--backups", "backups", "--allow-data-loss")
	first.kubectl("get configmap precious")
	c.refuses(plan.RefusedSnapshotForeign, restoreOf(empty.Unproven)...)

	second := c.spare("node-2")
	second.Write("/etc/k0s/token", first.Sh("k0s token create --role=controller --expiry=1h"))
	second.install("--token-file=/etc/k0s/token")
	encrypt(second)
	second.start()
	c.Inventory(first.Address, second.Address)
	c.finds()
	first.crash()
	second.crash()
	c.refuses(plan.RefusedSnapshotForeign, restoreOf(empty.Unproven)...)
}

func TestK0sRecoversAfterAJoinThatNeverWorked(t *testing.T) {
	t.Parallel()
	c := newK0s(t, "node-1")
	if c.byID {
		t.Skip("this k0s joins as a learner, which costs no quorum")
	}
	first := c.hosts[0]
	c.outage = true
	first.kubectl("create configmap before")
	second := c.spare("node-2")
	second.Write("/etc/k0s/token", first.Sh("k0s token create --role=controller --expiry=1h"))
	second.install("--token-file=/etc/k0s/token")
	cut(first.Host, "tcp dport 2380")
	second.Sh("systemctl start k0scontroller")
	second.await("test -e /var/lib/k0s/etcd/member/snap/db")
	c.Until(func() string {
		if f := c.advice(plan.NoQuorum); !strings.Contains(f.Message, "has never finished joining") {
			return f.Message
		}
		return ""
	})
	second.crash()
	heal(first.Host)
	c.planWhenLeaderless()
	c.Expect(0, "apply", "plan.json", "--yes")
	c.expectWhole(2, second)
	c.expectOnEach("get configmap before -o name", "configmap/before")
}
