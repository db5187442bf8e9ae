package e2e

import (
	"fmt"
	"os"
	"path"
	"strings"
	"testing"

	"github.com/ncruces/go-sqlite3"

	"muster/cluster"
	"muster/internal/plan"
	"muster/internal/testbed"
)

// kineFile is where k0s puts the file of `type: kine`, whatever its data directory.
const kineFile = "/var/lib/k0s/db/state.db"

func newKine(t *testing.T, setup k0sSetup) (*k0sCluster, *controller) {
	t.Helper()
	if _, err := os.Stat(os.Getenv("MUSTER_E2E_BIN") + "/kine"); err != nil && os.Getenv("MUSTER_E2E_BIN") != "" {
		if _, err := os.Stat(os.Getenv("MUSTER_E2E_BIN") + "/etcd"); err == nil {
			t.Skip("MUSTER_E2E_BIN has the programs of a k0s that does not bring them, and kine is not among them")
		}
	}
	c := setup.start(t, "node-1")
	return c, c.hosts[0]
}

func (h *controller) kine() cluster.KineStore { return h.cluster.audit().Hosts[0].Kine }

// api is a curl of a path on the host's API server.
func (h *controller) api(path string) string {
	return fmt.Sprintf("curl -fsS -m 20 --cacert %[1]s/ca.crt --cert %[1]s/admin.crt --key %[1]s/admin.key "+
		"-H 'Content-Type: application/json' https://localhost:6443%s", h.dataDir+"/pki", path)
}

const configMapsPath = "/api/v1/namespaces/default/configmaps"

// writeThroughAPI creates ConfigMaps, one after another, as fast as it can. What it returns stops that.
// acknowledged gives the number of the last one so far.
func (h *controller) writeThroughAPI(prefix string) (acknowledged func() string, stop func()) {
	create := h.api(configMapsPath) + ` -o /dev/null -d "{\"metadata\":{\"name\":\"` + prefix + `-$n\"}}"`
	h.Write("/tmp/writer", "#!/bin/sh\nn=1\nuntil [ -e /tmp/enough ]; do "+create+
		" && echo $n >>/tmp/acknowledged || sleep 0.2; n=$((n+1)); done\n")
	h.Sh("rm -f /tmp/enough /tmp/acknowledged; setsid -f /tmp/writer </dev/null >/dev/null 2>&1")
	h.await("[ $(wc -l </tmp/acknowledged) -ge 20 ]")
	return func() string { return h.Sh("tail -n 1 /tmp/acknowledged") }, func() { h.Sh("touch /tmp/enough; sleep 1") }
}

// hasWrites wants every acknowledged ConfigMap up to that number.
func (h *controller) hasWrites(prefix, upTo string) {
	h.cluster.t.Helper()
	missing := h.Sh(fmt.Sprintf(`k0s kubectl get configmaps -o name >/tmp/stored; for n in $(cat /tmp/acknowledged); do
		[ $n -gt %s ] || grep -qx configmap/%s-$n /tmp/stored || echo $n; done`, upTo, prefix))
	if missing != "" {
		h.cluster.t.Errorf("these writes were acknowledged, and are lost: %.200s", missing)
	}
}

// followsRemedy runs the command that ends the remedy of a finding, and that a person must agree to.
func (s site) followsRemedy(code plan.Code, auditFlags ...string) {
	s.t.Helper()
	s.advice(code)
	audit := s.Expect(s.Muster(append([]string{"audit"}, auditFlags...)...).Exit, append([]string{"audit", "-o", "json"}, auditFlags...)...)
	for _, f := range testbed.Decode[struct {
		Clusters []struct{ Findings []plan.Finding }
	}](s.Site, audit).Clusters[0].Findings {
		if at := strings.LastIndex(f.Remedy, "`muster run "); f.Code == code && at >= 0 {
			s.run(0, strings.Fields(strings.TrimSuffix(f.Remedy[at:], "`."))[2:]...)
			return
		}
	}
	s.t.Fatalf("%s has no command:\n%s", code, audit)
}

// killsAndResumes kills an apply of a new plan at each of its steps, and then lets it finish.
func (c *k0sCluster) killsAndResumes(request ...string) {
	c.t.Helper()
	c.Expect(0, append([]string{"plan", "--out", "plan.json"}, request...)...)
	saved := testbed.Decode[struct{ Clusters []plan.ClusterPlan }](c.Site, testbed.Run{Stdout: c.Sh("cat plan.json")})
	c.killAtSteps(c.hosts[0].Host, 1, len(saved.Clusters[0].Steps))
	c.Expect(0, "apply", "plan.json", "--yes")
	starts := c.allStarts()
	c.Expect(0, "apply", "plan.json", "--yes")
	c.startsBefore = starts
	c.expectStarts(0)
}

func TestK0sOnKineIsAuditedStartedAndRestarted(t *testing.T) {
	t.Parallel()
	c, h := newKine(t, k0sSetup{storage: "{type: kine}", dataDir: "/srv/k0s-data"})
	target := c.pathTo(max(35, c.version.Minor()))
	c.subtest("Healthy", func() {
		c.says(c.Expect(0, "audit", "--fail-on", "info", target), "1 of 1")
		if kine := h.kine(); kine.File != kineFile || kine.Size == 0 || kine.WALSize == 0 {
			t.Errorf("kine is %+v", kine)
		}
		c.says(c.Expect(3, "audit", "--backups", "."), "backup-stale")
	})
	c.subtest("Stopped", func() {
		h.Sh("systemctl stop k0scontroller")
		c.finds("controller-down")
		c.says(c.Expect(3, "audit", "--backups", ".", target), "backup-stale", "upgrade blocked", "Next: muster run repair")
		c.tryBackup(4)
		c.killsAndResumes("repair")
		c.finds()
	})
	c.subtest("ReplacedBinary", func() {
		h.Sh("systemctl stop k0scontroller; mv /usr/local/bin/k0s /root; cp " + c.k0sOf("1.30") + " /usr/local/bin")
		c.says(c.Expect(5, "run", "repair", "--yes"), "version-skew", "it last ran k0s v1.", "put a k0s")
		h.Sh("mv /root/k0s /usr/local/bin")
		c.run(0, "repair")
	})
	c.subtest("FailsToStart", func() {
		h.Sh("cp /etc/k0s/k0s.yaml /tmp/good")
		h.restart("sed -i 's|api: {|api: {extraArgs: {no-such-flag: a}, |' /etc/k0s/k0s.yaml")
		c.finds("config-invalid", "controller-down")
		c.says(c.Expect(3, "audit"), "unknown flag: --no-such-flag")
		h.Sh("cp /tmp/good /etc/k0s/k0s.yaml")
		c.run(0, "restart", "--allow-outage")
		c.finds()
	})
	c.subtest("Restart", func() {
		c.refuses(plan.RefusedOutage, "restart")
		c.startsBefore = c.allStarts()
		before := c.startsBefore[0]
		c.killsAndResumes("restart", "--allow-outage")
		if starts := c.allStarts()[0] - before; starts != 1 {
			t.Errorf("it was started %d times", starts)
		}
	})
	c.subtest("RenewCerts", func() {
		const expiry = "openssl s_client -connect localhost:6443 </dev/null 2>/dev/null | openssl x509 -noout -serial"
		h.Sh("sed -i 's|api: {|api: {ca: {certificatesExpireAfter: 48h}, |' /etc/k0s/k0s.yaml")
		c.run(0, "restart", "--allow-outage")
		h.Sh("cp /tmp/good /etc/k0s/k0s.yaml")
		before := h.Sh(expiry)
		c.refuses(plan.RefusedOutage, "renew-certs")
		c.followsRemedy("cert-expiring")
		if c.finds(); h.Sh(expiry) == before {
			t.Error("the API server has its old certificate")
		}
	})
	c.subtest("Flipped", func() {
		h.kubectl("create configmap precious")
		flip := c.program("there sed -i s/kine/etcd/ /etc/k0s/k0s.yaml")
		c.says(c.Expect(6, "run", "restart", "--yes", "--allow-outage", "--while-down", flip), "another storage")
		c.finds("storage-changed", "controller-down")
		c.refuses(plan.RefusedNextStart, "repair")
		h.Sh("systemctl start k0scontroller")
		h.await("k0s kubectl get --raw /readyz")
		c.blames("storage-changed", kineFile)

		h.Sh("systemctl stop k0scontroller; cp /tmp/good /etc/k0s/k0s.yaml")
		c.run(0, "repair")
		h.kubectl("get configmap precious")
		c.blames("storage-changed", h.dataDir+"/etcd/member")
		h.Sh("mv " + h.dataDir + "/etcd /tmp")
		c.finds()
	})
	c.subtest("MovedFileIsNotBackedUp", func() {
		h.Sh("cp " + kineFile +
			" /srv/copy.db; sed -i 's|type: kine|type: kine, kine: {dataSource: sqlite:///srv/copy.db}|' /etc/k0s/k0s.yaml")
		c.blames("storage-changed", "/srv/copy.db")
		if backup := c.tryBackup(4); !strings.Contains(backup.Error, "another storage") {
			t.Errorf("the receipt is %+v", backup)
		}
		h.Sh("cp /tmp/good /etc/k0s/k0s.yaml")
	})
	c.subtest("Gone", func() {
		h.Sh("systemctl stop k0scontroller; mv /var/lib/k0s/db /var/lib/away")
		c.finds("data-damaged", "controller-down")
		c.refuses(plan.RefusedNextStart, "repair")
		h.Sh("mv /var/lib/away /var/lib/k0s/db")
		c.run(0, "repair")
	})
}

// execute runs a statement on the file of a kine that is stopped.
func (h *controller) execute(statement string) {
	c := h.cluster
	h.copyOut("tar -c -C /var/lib/k0s/db .", "db.tar")
	c.Sh("tar -xf db.tar")
	conn, err := sqlite3.Open(c.Path("state.db"))
	if err != nil || conn.Exec(statement) != nil || conn.Close() != nil {
		c.t.Fatal("cannot run", statement, err)
	}
	h.Sh("rm -f " + kineFile + "-*; cat " + c.Path("state.db") + " >" + kineFile)
}

// copyOut saves the output of a script as a file of the operator's. The hosts cannot write there.
func (h *controller) copyOut(script, name string) {
	out, err := h.Command(script).Output()
	if err != nil {
		h.cluster.t.Fatal(script, err)
	}
	h.cluster.Write(name, string(out))
}

func TestK0sOnKineIsCompacted(t *testing.T) {
	t.Parallel()
	c, h := newKine(t, k0sSetup{storage: "{type: kine}"})
	c.subtest("Bloated", func() {
		h.Sh(`printf '{"metadata":{"name":"large"},"data":{"v":"%0999000d","n":"N"}}' 0 >/tmp/large; ` +
			h.api(configMapsPath) + " -o /dev/null -d @/tmp/large")
		h.Sh("for n in $(seq 280); do sed s/N/$n/ /tmp/large | " + h.api(configMapsPath+"/large") + " -o /dev/null -X PUT -d @-; done")
		c.finds("db-bloated")
		c.refuses(plan.RefusedOutage, "defrag")
		watch := h.beginWatch()
		acknowledged, stop := h.writeThroughAPI("bloated")
		c.killsAndResumes("defrag", "--allow-outage")
		stop()
		h.hasWrites("bloated", acknowledged())
		watch(h)
		c.expectOnEach("get configmap large -o jsonpath={.data.n}", "280")
		if kine := h.kine(); kine.Size > 20<<20 {
			t.Errorf("the file has %d bytes", kine.Size)
		}
		h.Sh("[ $(stat -c %s " + kineFile + ".muster-*/state.db) -gt 500000000 ]; systemctl is-enabled k0scontroller")
		c.expectClean()
	})
	c.subtest("CompactionFails", func() {
		h.setAPIFlags("etcd-compaction-interval: 2s")
		h.Sh("systemctl stop k0scontroller")
		h.execute("CREATE TRIGGER spoil BEFORE DELETE ON kine BEGIN SELECT RAISE(FAIL, 'planted'); END")
		h.start()
		// kine never compacts the last thousand revisions.
		h.kubectl("create configmap small")
		h.Sh("for n in $(seq 1100); do echo \"next\"; echo 'url=https://localhost:6443" + configMapsPath + "/small'; echo request=PUT; " +
			"echo output=/dev/null; echo insecure; echo cert=/var/lib/k0s/pki/admin.crt; echo key=/var/lib/k0s/pki/admin.key; " +
			`echo 'header="Content-Type: application/json"'; echo 'data={"metadata":{"name":"small"},"data":{"n":"'$n'"}}'; ` +
			"done | tail -n +2 | curl -sK -")
		c.blames("compaction-failing", "planted")
		c.followsRemedy("compaction-failing")
		c.finds()
		c.expectOnEach("get configmap small -o jsonpath={.data.n}", "1100")
	})
	c.subtest("LargeWAL", func() {
		h.Sh("truncate -s 300M " + kineFile + "-wal")
		c.followsRemedy("wal-large")
		c.finds()
	})
}

func TestK0sOnKineComesBackFromItsBackup(t *testing.T) {
	t.Parallel()
	c, h := newKine(t, k0sSetup{workers: true, single: true})
	h.putKey(rightKey)
	h.setAPIFlags("encryption-provider-config: " + h.keyFile())
	c.run(0, "restart", "--allow-outage")
	h.deploy()
	h.kubectl("delete pdb app")
	h.kubectl("create secret generic login --from-literal=password=hunter2")
	isWhole := func() {
		c.t.Helper()
		c.expectOnEach("get secret login -o jsonpath={.data.password}", "aHVudGVyMg==")
		h.await("k0s kubectl wait --timeout=5s --for=condition=Ready node/node-1")
		h.kubectl("rollout restart deployment app")
		h.await("k0s kubectl rollout status --timeout=5s deployment app")
		c.finds()
	}
	var file, before string
	c.subtest("UnderAWriter", func() {
		acknowledged, stop := h.writeThroughAPI("written")
		for range 3 {
			before = acknowledged()
			file = c.backUp("--keep", "1")
		}
		stop()
		h.await("[ ! -e /var/lib/k0s/muster-copy ]")
		c.Sh("[ $(ls backups/*.gz | wc -l) = 1 ]; ! tar -tzf " + file + " | grep images")
		c.Expect(0, "audit", "--backups", "backups")
		c.drill("each of the 2 keys", "configmaps", "1 nodes")
	})
	c.subtest("Restored", func() {
		h.kubectl("create configmap after")
		watch := h.beginWatch()
		c.refuses(plan.RefusedDataLoss, "restore", "--snapshot", file)
		c.killsAndResumes(restoreOf(file)...)
		watch(h)
		h.hasWrites("written", before)
		c.expectOnEach("get configmap after --ignore-not-found", "")
		isWhole()
	})
	c.subtest("Damaged", func() {
		h.restart("rm -f " + kineFile + "-*; dd if=/dev/zero of=" + kineFile + " bs=4096 seek=1 count=200 conv=notrunc")
		c.finds("data-damaged", "controller-down")
		c.refuses(plan.RefusedNoCure, "repair")
		c.followsRemedy("data-damaged", "--backups", "backups")
		isWhole()
	})
	c.subtest("OntoAnEmptyMachine", func() {
		h.PowerOff()
		h.EmptyDisk()
		h.PowerOn()
		h.installPrograms()
		c.killsAndResumes(restoreOf(file)...)
		isWhole()
		h.Sh("grep -e --single /etc/systemd/system/k0scontroller.service; [ ! -e /var/lib/k0s/etcd/member ]")
	})
	c.subtest("Reboot", func() {
		boot := h.BootID()
		c.run(0, "reboot", "--allow-reboot", "--allow-outage")
		if h.BootID() == boot {
			t.Error("it has not rebooted")
		}
		isWhole()
	})
	c.subtest("ArchiveOfK0s", func() {
		h.copyOut("k0s backup --save-path -", "theirs.tar.gz")
		h.kubectl("delete secret login")
		c.run(0, restoreOf("theirs.tar.gz")...)
		isWhole()
	})
}

func TestK0sOnKineNeedsNoConfiguration(t *testing.T) {
	t.Parallel()
	c, h := newKine(t, k0sSetup{workers: true, single: true})
	// That is k0s's quick start. It has no pause image here, so its Node is not ready.
	h.restart("rm /etc/k0s/k0s.yaml; sed -i 's|--config=[^ ]*||' /etc/systemd/system/k0scontroller.service; systemctl daemon-reload")
	h.await("k0s status && k0s kubectl create configmap precious" + orExists)
	file := c.backUp()
	h.PowerOff()
	h.EmptyDisk()
	h.PowerOn()
	h.installPrograms()
	c.run(0, restoreOf(file)...)
	h.kubectl("get configmap precious")
	if kine := h.kine(); kine.File != kineFile {
		t.Errorf("kine is %+v", kine)
	}
}

func TestK0sOnPostgreSQLHasNoBackup(t *testing.T) {
	t.Parallel()
	prefix := os.Getenv("MUSTER_E2E_POSTGRES")
	if prefix == "" {
		t.Skip("set MUSTER_E2E_POSTGRES to a folder with PostgreSQL's bin, lib and share")
	}
	var server *testbed.Machine
	c, h := newKine(t, k0sSetup{beside: func(c *k0sCluster) {
		bin := prefix + "/bin/"
		server = c.Machine("database")
		// Its programs have their paths built in.
		server.Sh("mkdir -p " + path.Dir(prefix) + "; ln -s " + c.shareAs("postgres", prefix) + " " + prefix)
		server.Sh("install -d -o nobody /srv/pg; setpriv --reuid=nobody " + bin + "initdb -U kine -A trust /srv/pg; " +
			"echo 'host all all all trust' >>/srv/pg/pg_hba.conf; " +
			"systemd-run --unit=pg --uid=nobody -p KillSignal=SIGINT --remain-after-exit " + bin + "postgres -D /srv/pg -h 0.0.0.0 -k /tmp")
		c.storage = `{type: kine, kine: {dataSource: "postgres://kine:PLANTED@` + server.Address + `/kine?sslmode=disable"}}`
	}})
	h.kubectl("create configmap precious")
	c.Expect(0, "audit", "--fail-on", "info")
	backup := c.tryBackup(4)
	if backup.Record != nil || !strings.HasSuffix(backup.Unproven, "_no-data.tar.gz") {
		t.Fatalf("the receipt is %+v", backup)
	}
	c.says(c.Expect(3, "audit", "--backups", "backups"), "backup-stale", "its data is in postgres")
	c.run(0, "restart", "--allow-outage")
	c.refuses(plan.RefusedNoCure, "restore", "--snapshot", backup.Unproven)

	server.Sh("nft 'add table ip cut; add chain ip cut in { type filter hook input priority 0; }; " +
		"add rule ip cut in tcp dport 5432 reject'")
	h.restart("true")
	c.blames("start-failing", "Failed to ping database")
	c.Expect(3, "audit", "--bundle", "bundle.tar.gz")
	c.Sh("tar -xzOf bundle.tar.gz >all; grep -q 'Failed to ping' all; ! grep PLANTED all")
	heal(server.Host)

	h.PowerOff()
	h.EmptyDisk()
	h.PowerOn()
	h.installPrograms()
	c.killsAndResumes("restore", "--snapshot", backup.Unproven)
	h.kubectl("get configmap precious")
	c.finds()
}

func TestK0sOnAnExternalEtcdIsSeenToBeStopped(t *testing.T) {
	t.Parallel()
	c := k0sSetup{beside: func(c *k0sCluster) {
		server := c.Machine("etcd")
		url := "http://" + server.Address + ":2379"
		server.Sh("systemd-run --unit=etcd " + testbed.Etcd() +
			" --data-dir /srv/etcd --listen-client-urls " + url + " --advertise-client-urls " + url)
		c.storage = `{type: etcd, etcd: {externalCluster: {endpoints: ["` + url + `"], etcdPrefix: k0s}}}`
	}}.start(t, "node-1")
	c.finds()
	c.hosts[0].Sh("systemctl stop k0scontroller")
	c.finds("controller-down")
	c.followsNext(plan.Repair)
	c.finds()
}
