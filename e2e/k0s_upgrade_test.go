package e2e

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"muster/internal/plan"
	"muster/internal/testbed"
)

// k0sOf gives the path at which every host has the k0s of a release, such as 1.34. It skips the test if there is none.
func (s site) k0sOf(release string) string {
	s.t.Helper()
	folders, _ := filepath.Glob(filepath.Join(os.Getenv("MUSTER_E2E_RELEASES"), release+".*"))
	if os.Getenv("MUSTER_E2E_RELEASES") == "" || len(folders) == 0 {
		s.t.Skipf("set MUSTER_E2E_RELEASES to a folder that has %s.PATCH/k0s, with the programs that a release brings", release)
	}
	return s.shareAs("k0s-"+release, folders[0]) + "/k0s"
}

// upgradeTo is the request for a path through the releases.
func (s site) upgradeTo(releases ...string) []string {
	request := []string{"upgrade"}
	for _, release := range releases {
		request = append(request, "--target-version", s.versionOf(release), "--binary", s.k0sOf(release))
	}
	return request
}

func (s site) versionOf(release string) string { return s.Sh(s.k0sOf(release) + " version") }

// expectRelease goes by the process, and not by the file.
func (s site) expectRelease(release string, hosts ...*controller) {
	s.t.Helper()
	for _, h := range hosts {
		// A worker answers only once its status socket is up and the Kubernetes API has answered it. muster waits for its Node instead.
		if _, err := h.Try("k0s status"); err != nil {
			s.t.Logf("waiting for k0s status on %s: %v", h.Address, err)
			h.await("k0s status")
		}
		if runs := h.Sh("k0s status | sed -n 's/^Version: //p'; k0s version"); runs != s.versionOf(release)+"\n"+s.versionOf(release) {
			s.t.Fatalf("%s runs and has %q, and not %s", h.Address, runs, release)
		}
	}
}

func (c *k0sCluster) definitions() (all []string) {
	for _, h := range c.hosts {
		all = append(all, h.Sh("systemctl cat k0scontroller; cat /etc/k0s/k0s.yaml"))
	}
	return all
}

// k0sctlFile lists the controllers and the workers as k0sctl does. The version is on line 6.
func (c *k0sCluster) k0sctlFile(version string, workers ...*controller) string {
	text := "apiVersion: k0sctl.k0sproject.io/v1beta1\nkind: Cluster\nmetadata: {name: edge}\nspec:\n  k0s:\n" +
		"    version: " + version + "\n  hosts:\n"
	for _, h := range c.hosts {
		text += fmt.Sprintf("  - {role: controller, ssh: {address: %s, user: ops}}\n", h.Address)
	}
	for _, h := range workers {
		text += fmt.Sprintf("  - {role: worker, ssh: {address: %s, user: ops}}\n", h.Address)
	}
	return text
}

const workerStarts = "journalctl -q -u k0sworker | grep -c 'Started k0sworker'"

func TestK0sUpgradeOfThreeControllersAndAWorker(t *testing.T) {
	t.Parallel()
	c := k0sSetup{release: "1.34", hasWorkers: true}.start(t, "node-1", "node-2", "node-3")
	first := c.hosts[0]
	path := c.upgradeTo("1.35", "1.36")
	worker := c.addWorker("worker-1", "")
	everyone := append(slices.Clone(c.hosts), worker)
	c.Write("fleet.yaml", c.k0sctlFile(c.versionOf("1.34"), worker))
	first.awaitNodes("worker-1")
	first.deployOn("worker-1")
	first.kubectl("delete pdb app")
	members, definitions := first.memberIDs(), c.definitions()

	c.subtest("NotReady", func() {
		c.startsBefore = c.allStarts()
		c.says(c.Expect(5, append([]string{"run", "--yes"}, path...)...), "upgrade-not-ready", "testbed.toml has version = 2")
		c.says(c.Expect(5, append([]string{"run", "--yes"}, c.upgradeTo("1.36")...)...), "one minor version at a time")
		c.expectStarts(0, 0, 0)
	})
	worker.Write("/etc/k0s/containerd.d/testbed.toml.v3", containerd2Config)
	if !c.subtest("TwoHops", func() {
		checkWrites := c.writeThroughAny(c.hosts...)
		c.startsBefore = c.allStarts()
		result := c.run(0, path...)
		checkWrites(first)
		c.expectRelease("1.36", everyone...)
		c.expectStarts(2, 2, 2)
		if starts := worker.Sh(workerStarts); starts != "3" {
			t.Errorf("the worker was started %s times", starts)
		}
		first.awaitNodes("worker-1")
		first.awaitPodOn("worker-1")
		first.kubectl("get node worker-1 -o 'jsonpath={.status.nodeInfo.kubeletVersion}' | grep '^v1.36'")
		worker.Sh("grep 'version = 3' /etc/k0s/containerd.d/testbed.toml; [ $(ls -a /usr/local/bin | grep -c muster) = 1 ]")
		if !slices.Equal(first.memberIDs(), members) || !slices.Equal(c.definitions(), definitions) {
			t.Error("the members, a unit or a configuration have changed")
		}
		if want := "At fleet.yaml:6, set spec.k0s.version to " + c.versionOf("1.36"); !strings.HasPrefix(result.LeftToDo[0], want) {
			t.Errorf("it leaves %q to do", result.LeftToDo)
		}
		c.finds()
		c.says(c.Expect(0, append([]string{"run", "--yes"}, path...)...), "or later already")
	}) {
		return
	}
	c.subtest("Rollback", func() {
		first.kubectl("create configmap after-the-backup")
		c.refuses(plan.RefusedDataLoss, "rollback")
		c.run(0, "rollback", "--allow-data-loss")
		c.expectRelease("1.35", everyone...)
		first.Sh("! k0s kubectl get configmap after-the-backup")
		first.kubectl("get node worker-1 -o 'jsonpath={.status.nodeInfo.kubeletVersion}' | grep '^v1.35'")
		worker.Sh("grep 'version = 2' /etc/k0s/containerd.d/testbed.toml")
		first.awaitNodes("worker-1")
		first.awaitPodOn("worker-1")
		c.finds()
		c.says(c.Expect(0, "run", "rollback", "--yes", "--allow-data-loss"), "nothing to roll back")
	})
}

func TestK0sUpgradeIsKilledAtEveryStep(t *testing.T) {
	t.Parallel()
	c := k0sSetup{release: "1.34", hasWorkers: true}.start(t, "node-1", "node-2", "node-3")
	first := c.hosts[0]
	worker := c.addWorker("worker-1", "")
	c.Write("fleet.yaml", c.k0sctlFile(c.versionOf("1.34"), worker))
	first.awaitNodes("worker-1")

	checkWrites := c.writeThroughAny(c.hosts...)
	c.startsBefore = c.allStarts()
	c.killAtEachStep(c.upgradeTo("1.35")...)
	checkWrites(first)
	c.expectRelease("1.35", append(slices.Clone(c.hosts), worker)...)
	c.expectStarts(1, 1, 1)
	if starts := worker.Sh(workerStarts); starts != "2" {
		t.Errorf("the worker was started %s times", starts)
	}
	first.awaitNodes("worker-1")

	c.killAtEachStep("rollback", "--allow-data-loss")
	c.expectRelease("1.34", append(slices.Clone(c.hosts), worker)...)
	first.awaitNodes("worker-1")
	c.finds()
}

// killAtEachStep kills an apply of a new plan at each step that is no clean-up, and then lets it finish.
func (c *k0sCluster) killAtEachStep(request ...string) {
	c.t.Helper()
	c.Expect(0, append([]string{"plan", "--out", "plan.json"}, request...)...)
	saved := testbed.Decode[struct{ Clusters []plan.ClusterPlan }](c.Site, testbed.Run{Stdout: c.Sh("cat plan.json")})
	for _, step := range saved.Clusters[0].Steps {
		if step.When != plan.OnFailure {
			c.killAtSteps(c.hosts[0].Host, int(step.ID), int(step.ID))
		}
	}
	c.Expect(0, "apply", "plan.json", "--yes")
	c.says(c.Expect(0, "apply", "plan.json", "--yes"), "unchanged")
}

// Only Kubernetes 1.34 takes this value, which no check finds.
const only134 = `show-hidden-metrics-for-version: "1.33"`

func TestK0sUpgradeEndsAtASchedulerThatExits(t *testing.T) {
	t.Parallel()
	c := k0sSetup{release: "1.34", hasWorkers: true}.start(t, "node-1", "node-2", "node-3")
	for _, h := range c.hosts {
		h.setSchedulerFlags(only134)
	}
	c.run(0, "restart")
	said := c.Expect(6, append([]string{"run", "--yes", "--wait", "90s"}, c.upgradeTo("1.35")...)...)
	c.says(said, "kube-scheduler does not run", "muster run rollback")
	// The last host is never the first to be upgraded.
	c.expectRelease("1.34", c.hosts[2])
	c.run(0, "rollback", "--allow-data-loss")
	c.expectRelease("1.34", c.hosts...)
	c.finds()
}

func TestK0sUpgradeThatFailsToStart(t *testing.T) {
	t.Parallel()
	c := k0sSetup{release: "1.34"}.start(t, "node-1", "node-2", "node-3")
	first, target := c.hosts[0], c.versionOf("1.35")
	upgradeWith := func(exit int, binary string) testbed.Run {
		return c.Expect(exit, "run", "upgrade", "--yes", "--target-version", target, "--binary", binary)
	}
	// This k0s passes every check, and does otherwise for one command.
	wrapper := func(command, does string) string {
		c.Write("wrapper", fmt.Sprintf("#!/bin/sh\n[ \"$1\" != %s ] || { %s; }\nexec %s \"$@\"\n", command, does, c.k0sOf("1.35")))
		return "wrapper"
	}
	c.subtest("RefusedBeforeAnyStop", func() {
		c.startsBefore = c.allStarts()
		c.says(upgradeWith(5, c.k0sOf("1.34")), "binary-unfit", "needs k0s "+target)
		c.says(upgradeWith(5, wrapper("version", "echo v1.35.0+k0s.0; exit")), "it is k0s v1.35.0+k0s.0, not "+target)
		c.says(upgradeWith(5, wrapper("config", "echo 'Error: no such field' >&2; exit 1")), "does not accept /etc/k0s/k0s.yaml")
		c.says(upgradeWith(5, wrapper("sysinfo", "echo 'Kernel: 4.4 (rejected: too old)'; exit 1")), "Kernel: 4.4 (rejected: too old)")
		c.expectStarts(0, 0, 0)
	})
	c.subtest("BeforeItOpensTheData", func() {
		checkWrites := c.writeThroughAny(c.hosts...)
		said := upgradeWith(6, wrapper("controller", "echo 'Error: this build is broken' >&2; exit 1"))
		c.says(said, "this build is broken", "the old one runs again")
		checkWrites(first)
		c.expectRelease("1.34", c.hosts...)
		c.finds()
		c.says(c.Expect(0, "run", "rollback", "--yes", "--allow-data-loss"), "nothing to roll back")
	})
	c.subtest("AfterItHasOpenedTheData", func() {
		// etcd starts, and the API server does not.
		for _, h := range c.hosts {
			h.setAPIFlags(only134)
		}
		c.run(0, "restart")
		first.kubectl("create configmap before-the-backup")
		checkWrites := c.writeThroughAny(c.hosts...)
		c.says(upgradeWith(6, c.k0sOf("1.35")), "show-hidden-metrics-for-version", "may have written to the data", "muster run rollback")
		// The last host is never the first to be upgraded.
		checkWrites(c.hosts[2])
		c.run(0, "rollback", "--allow-data-loss")
		c.expectRelease("1.34", c.hosts...)
		first.kubectl("get configmap before-the-backup")
		c.finds()
	})
	c.subtest("LeftHalfDoneByAnotherTool", func() {
		for _, h := range c.hosts {
			h.configure(h.Address)
		}
		c.run(0, "restart")
		replace := "cp " + c.k0sOf("1.35") + " /usr/local/bin/k0s.new; mv /usr/local/bin/k0s.new /usr/local/bin/k0s"
		c.hosts[1].Sh("systemctl stop k0scontroller; " + replace)
		c.hosts[2].Sh(replace + "; touch /usr/local/bin/k0s.tmp.1")
		c.refuses(plan.RefusedBusy, c.upgradeTo("1.35")...)
		c.hosts[2].Sh("rm /usr/local/bin/k0s.tmp.1")
		c.startsBefore = c.allStarts()
		checkWrites := c.writeThroughAny(c.hosts...)
		c.run(0, c.upgradeTo("1.35")...)
		checkWrites(first)
		c.expectRelease("1.35", c.hosts...)
		c.expectStarts(1, 1, 1)
		c.hosts[2].Sh("/usr/local/bin/.k0s-v1.34*.muster-2* version | grep -F " + c.versionOf("1.34"))
		c.finds()
	})
}

func TestK0sUpgradeFromEtcd35To36(t *testing.T) {
	t.Parallel()
	c := k0sSetup{release: "1.33"}.start(t, "node-1", "node-2", "node-3")
	first := c.hosts[0]
	expectEtcd := func(line string) {
		c.t.Helper()
		for _, h := range c.hosts {
			h.await(h.etcdCommand("/v3/maintenance/status", "{}") + ` | grep '"version":"` + line + `'`)
		}
	}
	expectEtcd("3.5")
	c.subtest("DroppedFlag", func() {
		for _, h := range c.hosts {
			h.setEtcdFlags(`enable-v2: "false"`)
		}
		c.run(0, "restart")
		c.says(c.Expect(5, append([]string{"run", "--yes"}, c.upgradeTo("1.34")...)...), "would not know --enable-v2")

		// The rule is right: with it ignored, etcd 3.6 exits. It does so before it opens the data.
		inventory := c.Sh("cat fleet.yaml")
		c.Write("fleet.yaml", inventory+"\nignore: [{code: upgrade-blocked, reason: a test}]\n")
		c.says(c.Expect(6, append([]string{"run", "--yes"}, c.upgradeTo("1.34")...)...), "not defined: -enable-v2", "the old one runs again")
		c.Write("fleet.yaml", inventory)
		expectEtcd("3.5")
	})
	for _, h := range c.hosts {
		h.configure(h.Address)
	}
	c.subtest("Upgrade", func() {
		checkWrites := c.writeThroughAny(c.hosts...)
		c.run(0, c.upgradeTo("1.34")...)
		checkWrites(first)
		c.expectRelease("1.34", c.hosts...)
		expectEtcd("3.6")
		c.finds()
	})
	c.subtest("Rollback", func() {
		first.kubectl("create configmap after-the-backup")
		c.run(0, "rollback", "--allow-data-loss")
		c.expectRelease("1.33", c.hosts...)
		expectEtcd("3.5")
		first.Sh("! k0s kubectl get configmap after-the-backup")
		c.finds()
	})
}

func TestK0sUpgradeOfASingleNodeOnKine(t *testing.T) {
	t.Parallel()
	c := k0sSetup{release: "1.34", workers: true, single: true}.start(t, "node-1")
	host := c.hosts[0]
	host.deploy()
	c.Sh("cp image.tar app-amd64.tar")
	request := append(c.upgradeTo("1.35"), "--image-bundle", "app-amd64.tar", "--backups", "elsewhere")
	c.refuses(plan.RefusedOutage, request...)

	acknowledged, stop := host.writeThroughAPI("w")
	c.killAtEachStep(append(request, "--allow-outage")...)
	stop()
	host.hasWrites("w", acknowledged())
	c.expectRelease("1.35", host)
	host.Sh("cmp /var/lib/k0s/images/app-amd64.tar " + c.Path("image.tar"))
	host.awaitNodes("node-1")
	host.awaitPodOn("node-1")
	c.finds()

	host.kubectl("create configmap after-the-backup")
	c.refuses(plan.RefusedNoBackup, "rollback", "--allow-data-loss")
	c.run(0, "cleanup", "--older-than", "0")
	c.killAtEachStep("rollback", "--allow-data-loss", "--backups", "elsewhere", "--binary", c.k0sOf("1.34"))
	c.expectRelease("1.34", host)
	host.Sh("! k0s kubectl get configmap after-the-backup")
	host.awaitPodOn("node-1")
	c.finds()
}

// BenchmarkK0sUpgrade takes three controllers from 1.34 to 1.35, by muster and by the k0sctl that MUSTER_E2E_K0SCTL names.
// A rollback comes between two runs. Both upload the binary, and muster's backup is measured apart.
func BenchmarkK0sUpgrade(b *testing.B) {
	if os.Getenv("MUSTER_E2E_K0SCTL") == "" {
		b.Skip("set MUSTER_E2E_K0SCTL to a k0sctl")
	}
	c := k0sSetup{release: "1.34"}.start(b, "node-1", "node-2", "node-3")
	byK0sctl := c.k0sctlUpgrade(os.Getenv("MUSTER_E2E_K0SCTL"), "1.35")
	c.Expect(0, "backup", "--to", "before")
	var times [3][]sample
	timed := func(i int, run func()) {
		began := time.Now()
		run()
		times[i] = append(times[i], sample{wall: time.Since(began).Seconds()})
		b.Logf("%s: %.1f s", []string{"muster", "k0sctl", "backup"}[i], time.Since(began).Seconds())
	}
	for b.Loop() {
		timed(2, func() { c.Expect(0, "backup", "--to", "timed") })
		for i, upgrade := range []func(){func() { c.run(0, c.upgradeTo("1.35")...) }, byK0sctl} {
			timed(i, upgrade)
			c.expectRelease("1.35", c.hosts...)
			c.finds()
			c.run(0, "rollback", "--allow-data-loss", "--snapshot", c.Sh("ls before/*.gz"), "--binary", c.k0sOf("1.34"))
			c.expectClean()
		}
	}
	b.ReportMetric(0, "ns/op")
	for i, unit := range []string{"muster-s", "k0sctl-s", "backup-s"} {
		b.ReportMetric(median(times[i], func(m sample) float64 { return m.wall }), unit)
	}
}

// k0sctlUpgrade gives k0sctl the flags and the settings that the hosts have, and a binary to upload.
func (c *k0sCluster) k0sctlUpgrade(k0sctl, release string) func() {
	text := "apiVersion: k0sctl.k0sproject.io/v1beta1\nkind: Cluster\nmetadata: {name: edge}\nspec:\n  k0s:\n" +
		"    version: " + c.versionOf(release) + "\n    config: {spec: {telemetry: {enabled: false}}}\n  hosts:\n"
	for _, h := range c.hosts {
		text += fmt.Sprintf("  - {role: controller, ssh: {address: %s, user: ops, keyPath: %s}, privateAddress: %[1]s, dataDir: %[3]s,\n"+
			"     k0sBinaryPath: %s, installFlags: [\"%s\"]}\n",
			h.Address, c.Path("id"), h.dataDir, c.k0sOf(release), strings.Join(c.flags[1:], `", "`))
	}
	c.Write("k0sctl.yaml", text)
	return func() {
		c.Sh("HOME=$PWD SSH_KNOWN_HOSTS=known_hosts DISABLE_TELEMETRY=true DISABLE_UPGRADE_CHECK=true " +
			"timeout 300 " + k0sctl + " apply --config k0sctl.yaml 2>&1")
	}
}
