package e2e

import (
	"strings"
	"testing"

	"muster/internal/plan"
)

const names = " -o 'jsonpath={.items[*].metadata.name}'"

func TestOpenShiftDeadMasterIsReplacedFromACopyOfItsMachine(t *testing.T) {
	t.Parallel()
	c := newOpenShift(t, false)
	c.expectOneCommandEach("openshift")
	c.refuses(plan.RefusedLiveMember, "replace-member", "--member", "master-1")
	c.refuses(plan.RefusedWrongPlay, "remove-member", "--member", "master-1")

	const overrides = `{"other":1,"useUnsupportedUnsafeNonHANonProductionUnstableEtcd":false}`
	c.api.kubectl(`patch etcd cluster --type merge -p '{"spec":{"unsupportedConfigOverrides":` + overrides + `}}'`)
	c.kill()
	c.finds("member-ghost", plan.HostUnreachable)
	c.Expect(0, "plan", "replace-member", "--member", "master-1", "--out", "plan.json")
	c.killAtSteps(c.masters[0].Host, 1, 5)
	c.finds("quorum-guard-off", plan.HostUnreachable)
	// Without the copy, it is as if someone else had removed the member before the apply.
	c.Sh("rm */own/var/lib/muster/machines/edge-master-11.json")
	c.killAtSteps(c.masters[0].Host, 6, 12)

	applied := c.applying()
	c.api.expect("get machine edge-master-11 "+machineAPI+"-o 'jsonpath={.spec}{.status}'",
		`{"providerSpec":{"value":{"kind":"Cloud","size":"large"}}}`)
	c.provision("master-11")
	applied(0)
	c.expectMembers("master-0", "master-10", "master-11")
	c.api.expect("get machines "+machineAPI+names, "edge-master-0 edge-master-10 edge-master-11")
	c.api.expect("get nodes"+names, "master-0 master-10 master-11")
	c.expectSecretsOfMaster1Gone()
	c.expectOverrides(overrides)
	c.Sh("! grep -r -e made-up-key -e bWFkZS11cC1rZXk plan.json state")
}

func TestOpenShiftQuorumGuardIsPutBackAfterAFailureAndTheMachineSetReplaces(t *testing.T) {
	t.Parallel()
	c := newOpenShift(t, true)
	c.api.apply("apiVersion: machine.openshift.io/v1, kind: ControlPlaneMachineSet, metadata: {name: cluster, namespace: openshift-machine-api}, spec: {state: Active}")
	c.kill()
	c.finds("member-ghost", plan.HostUnreachable)
	c.api.apply(`apiVersion: machine.openshift.io/v1beta1, kind: Machine,
  metadata: {name: surge, namespace: openshift-machine-api, labels: {machine.openshift.io/cluster-api-machine-role: master}}`)
	c.refuses(plan.RefusedBusy, "replace-member", "--member", "master-1")
	c.api.kubectl("delete machine surge " + machineAPI)

	c.Expect(0, "plan", "replace-member", "--member", "master-1", "--out", "plan.json")
	c.api.allow("get, list, patch")
	c.says(c.applying()(6), "Forbidden")
	c.expectOverrides("")

	c.api.allow("get, list, patch, delete")
	applied := c.applying()
	c.api.await("get machines " + machineAPI + names + " | grep -x 'edge-master-0 edge-master-10'")
	c.provision("master-x")
	applied(0)
	c.expectMembers("master-0", "master-10", "master-x")
	c.expectOverrides("")
}

func TestOpenShiftCrashLoopingMemberKeepsItsNodeAndMachine(t *testing.T) {
	t.Parallel()
	c := newOpenShift(t, false)
	sick := c.masters[2]
	sick.Sh("echo damage | tee /var/lib/etcd/member/wal/*.wal; pkill -9 -x etcd")
	c.finds(plan.MemberDown)
	// A plan is refused in the moment that etcd is up between two crashes.
	c.Until(func() string {
		run := c.Muster("plan", "replace-member", "--member", "master-1", "--out", "plan.json")
		if run.Exit == 0 {
			return ""
		}
		c.says(run, "runs but does not answer")
		return run.String()
	})
	c.killAtSteps(c.masters[0].Host, 1, 8)

	applied := c.applying()
	c.api.await("get etcd cluster -o yaml | grep 'forceRedeploymentReason: muster'")
	// The member's removal alone brings a revision, which is not the one to wait for.
	c.revise(8, "")
	c.Sh("sleep 8")
	c.api.expect("get etcd cluster -o 'jsonpath={.spec.unsupportedConfigOverrides.*}'", "true")
	c.revise(9, c.api.kubectl("get etcd cluster -o 'jsonpath={.spec.forceRedeploymentReason}'"))
	c.api.await("get etcd cluster -o 'jsonpath=[{.spec.unsupportedConfigOverrides}]' | grep -Fx '[]'")
	c.forget(sick)
	c.promote(c.join(sick))
	applied(0)
	c.finds()
	sick.Sh("ls /var/lib/etcd/member.muster-*/snap/db")
	c.api.expect("get nodes,machines "+machineAPI+names, "master-0 master-1 master-10 edge-master-0 edge-master-1 edge-master-10")
	c.expectSecretsOfMaster1Gone()
	c.expectOverrides("")
}

func TestOpenShiftMachineConfigDaemonIsUnstuck(t *testing.T) {
	t.Parallel()
	c := newOpenShift(t, false)
	worker, first := c.machine("worker-0"), c.masters[0]
	c.register(worker, "worker")
	c.list("distribution: openshift", "workers: ["+worker.Address+"]")
	for _, m := range append(c.masters, worker) {
		m.Write("/etc/chrony.conf", "server a\n")
		m.Sh("printf made-up-token >/etc/pull-secret; chmod 600 /etc/pull-secret")
	}

	c.annotate(worker, "desiredConfig-", "state=Degraded", `reason='machineconfig.machineconfiguration.openshift.io "" not found'`)
	c.finds("machine-config-desired-missing")
	c.refuses(plan.RefusedNoCure, "repair-machine-config")
	c.api.apply(`apiVersion: machineconfiguration.openshift.io/v1, kind: MachineConfig, metadata: {name: rendered-1}, spec: {config: {storage: {files: [
  {path: /etc/chrony.conf, contents: {source: "data:,server%20a%0A"}}, {path: /etc/pull-secret, mode: 384, contents: {source: "data:,made-up-token"}}]}}}`)
	worker.Sh("echo 'server b' >/etc/chrony.conf; echo edited >/etc/pull-secret")
	const onDisk = "/etc/machine-config-daemon/currentconfig"
	worker.Write(onDisk, `{"metadata": {"name": "rendered-2"}}`)
	c.says(c.Expect(5, "plan", "repair-machine-config"), "an update stopped halfway, with rendered-2 on its disk")
	worker.Write(onDisk, `{"metadata": {"name": "rendered-1"}}`)
	c.says(c.Muster("audit"), "machine-config-degraded", "/etc/chrony.conf has other content")
	review := c.Expect(0, "plan", "repair-machine-config", "--out", "plan.json")
	c.says(review, "-server b +server a", "may hold secrets", "No vendor procedure")
	if stored := c.Sh("cat plan.json") + review.String(); strings.Contains(stored, "made-up-token") || strings.Contains(stored, "+edited") {
		t.Errorf("a secret is in the plan:\n%s", stored)
	}
	c.killAtSteps(first.Host, 1, 4)
	applied := c.applying()
	c.api.await("get node worker-0 -o yaml | grep 'desiredConfig: rendered-1'")
	worker.Sh(`grep 'server a' /etc/chrony.conf; grep 'server b' /etc/.chrony.conf.muster-*; [ "$(stat -c %a /etc/pull-secret)$(cat /etc/pull-secret)" = 600made-up-token ]`)
	c.annotate(worker, "state=Done", "reason-")
	applied(0)

	// With no file to put back, no step runs on the worker. The apply must still look for a forcefile there.
	c.annotate(worker, "desiredConfig-", "state=Degraded", `reason='desiredConfig annotation not found'`)
	c.Expect(0, "plan", "repair-machine-config", "--out", "plan.json")
	worker.Sh("touch /run/machine-config-daemon-force")
	c.says(c.Expect(5, "apply", "plan.json", "--yes"), "has been given a forcefile")
	worker.Sh("rm /run/machine-config-daemon-force")
	applied = c.applying()
	c.api.await("get node worker-0 -o yaml | grep 'desiredConfig: rendered-1'")
	c.annotate(worker, "state=Done", "reason-")
	applied(0)

	c.annotate(worker, "state=Degraded", "desiredDrain=drain-rendered-1", "lastAppliedDrain=uncordon-rendered-1")
	c.says(c.Expect(5, "plan", "repair-machine-config", "--allow-reboot"), "drain-rendered-1", "PodDisruptionBudget")
	c.annotate(worker, "state=Done", "desiredDrain=uncordon-rendered-1")
	c.annotate(first, "desiredDrain=uncordon-rendered-1", "lastAppliedDrain=uncordon-rendered-1")

	// With no file to put back, only the forcefile is left, and it reboots a voter.
	c.annotate(first, "state=Degraded", "reason='unexpected on-disk state'")
	c.refuses(plan.RefusedReboot, "repair-machine-config")
	c.masters[1].Sh("mv /etc/kubernetes/manifests/etcd-pod.yaml /root")
	c.finds("machine-config-degraded", plan.MemberDown)
	c.refuses(plan.RefusedQuorum, "repair-machine-config", "--allow-reboot")
	c.masters[1].Sh("mv /root/etcd-pod.yaml /etc/kubernetes/manifests")
	c.finds("machine-config-degraded")
	c.Expect(0, "plan", "repair-machine-config", "--allow-reboot", "--out", "plan.json")
	c.killAtSteps(first.Host, 1, 2)
	applied = c.applying()
	c.annotate(first, "state=Working")
	first.Sh("rm /run/machine-config-daemon-force")
	first.powerOff()
	first.Sh("sleep 3; rm -rf /run/muster /run/sshd.pid; echo second >/run/boot_id; /usr/sbin/sshd")
	first.runEtcd("existing")
	c.annotate(first, "state=Done", "reason-")
	applied(0)
	first.Sh("[ ! -e /run/machine-config-daemon-force ]")
	c.finds()
}

// TestOpenShiftBackupHasWhatItsRestoreScriptNeeds looks for the two files as cluster-restore.sh does.
func TestOpenShiftBackupHasWhatItsRestoreScriptNeeds(t *testing.T) {
	t.Parallel()
	c := newOpenShift(t, false)
	c.finds()
	c.says(c.Expect(4, "backup", "--to", "backups"), "kube-apiserver-pod.yaml", "counts as no backup")
	for _, m := range c.masters {
		for _, pod := range []string{"kube-apiserver", "kube-controller-manager", "kube-scheduler", "etcd"} {
			m.Write(podResources+"/"+pod+"-pod-6/"+pod+"-pod.yaml", "an older revision")
			m.Write(podResources+"/"+pod+"-pod-7/"+pod+"-pod.yaml", "the present revision")
			m.Sh("echo '# " + podResources + "/" + pod + "-pod-7' >>/etc/kubernetes/manifests/" + pod + "-pod.yaml")
		}
		m.Write(podResources+"/kube-apiserver-pod-7/secrets/encryption-config/encryption-config", `{"resources": []}`)
	}
	c.Sh("rm -r backups")
	c.Expect(0, "backup", "--to", "backups")
	c.drill()
	c.Sh(`mkdir unpacked restored; tar -C unpacked -xzf backups/*.tar.gz; etcdctl snapshot status unpacked/snapshot*.db
		tar -C restored -xzf unpacked/static_kuberesources*.tar.gz static-pod-resources; cd restored/static-pod-resources
		[ "$(echo *)" = 'etcd-pod-7 kube-apiserver-pod-7 kube-controller-manager-pod-7 kube-scheduler-pod-7' ]
		ls etcd-pod-7/etcd-pod.yaml kube-apiserver-pod-7/secrets/encryption-config/encryption-config`)
}
