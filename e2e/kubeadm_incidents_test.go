package e2e

import (
	"muster/internal/plan"
)

// stageIncidents goes on with a healthy cluster, since making one takes minutes.
func (c *kubeadmCluster) stageIncidents() {
	second := c.nodes[1]
	const manifest = "/etc/kubernetes/manifests/etcd.yaml"
	second.Sh("cp " + manifest + " /root/good.yaml; sed 's/--snapshot-count/--no-such-flag/' /root/good.yaml >" + manifest)
	c.blames("config-invalid", "cp-2", "no-such-flag")
	c.advises(manifest)
	second.Sh("cp /root/good.yaml " + manifest)
	c.finds()

	for _, n := range c.nodes {
		for _, leaf := range []string{"etcd/server", "etcd/peer", "etcd/healthcheck-client"} {
			redate(n, "/etc/kubernetes/pki", leaf, "etcd/ca", "-366 days", "-1 day")
		}
	}
	c.blames("cert-expired")
	c.followsNext(plan.RenewCerts)
}

// patchDay takes one node through each way down. All three would add minutes, and the order is the same as on k0s.
func (c *kubeadmCluster) patchDay() {
	third := c.nodes[2]
	etcd := third.Sh("pgrep -x etcd")
	c.run(0, "restart", "--member", "cp-3")
	if third.Sh("pgrep -x etcd") == etcd {
		c.t.Error("etcd has not restarted")
	}

	stopped := `there "sh -c '! pgrep -x etcd && ! pgrep -x kube-apiserver && ! pgrep -x kubelet'"; `
	c.says(c.Expect(6, "run", "restart", "--member", "cp-3", "--yes", "--while-down", c.program(stopped+"exit 7")),
		"exit status 7", "start-controller on "+third.Address+" (cp-3): applied")

	boot := third.BootID()
	result := c.run(0, "reboot", "--allow-reboot", "--member", "cp-3", "--while-down", c.program(stopped+"touch patched"))
	c.Sh("test -e patched")
	if third.BootID() == boot || result.Steps[0].Outcome != plan.Applied {
		c.t.Errorf("it has not been drained and rebooted: %+v", result)
	}
	third.kubectl("get node cp-3 --no-headers | grep -v SchedulingDisabled")
	c.finds()
}

// wholeControlPlane stages on kubeadm what the tests of k0s's keys, paths and API servers do.
func (c *kubeadmCluster) wholeControlPlane() {
	first, second, third := c.nodes[0], c.nodes[1], c.nodes[2]
	const manifest = "/etc/kubernetes/manifests/kube-apiserver.yaml"

	second.Sh("mv /usr/bin/curl /usr/bin/curl.off")
	c.finds()
	second.Sh("mv /usr/bin/curl.off /usr/bin/curl; systemctl disable kubelet")
	c.blames("service-disabled", "cp-2")
	second.Sh("systemctl enable kubelet; echo '/srv/disk /var/lib/etcd none bind,nofail 0 0' >>/etc/fstab")
	c.blames("data-not-mounted", "cp-2", "/var/lib/etcd")
	second.Sh("sed -i /srv.disk/d /etc/fstab")

	cut(third.Host, "tcp dport 2380 iif eth0 tcp flags == syn")
	c.blames("peer-path-broken", "the port is blocked", third.Address+":2380")
	c.refuses(plan.RefusedPeerPath, "restart", "--member", "cp-3")
	heal(third.Host)

	first.Write("/tmp/dead.json", deadWebhook)
	first.kubectl("create -f /tmp/dead.json")
	c.blames("writes-rejected", "dead.example.com")
	first.kubectl("delete -f /tmp/dead.json")
	c.finds()

	third.Sh("pkill -STOP -x etcd")
	c.blames("etcd-hung", "cp-3")
	c.followsNext(plan.Restart)

	third.Sh("cp " + manifest + " /root/api.yaml; sed s,10.96.0.0/12,10.11.0.0/16, /root/api.yaml >" + manifest)
	c.blames("controllers-differ", "cp-3", "10.11.0.0/16 for kube-apiserver --service-cluster-ip-range")
	third.Sh("cp /root/api.yaml " + manifest)
	c.finds()

	// The first node's API server is not the latest to have started, so its controller manager's own start must count.
	const manager = "/etc/kubernetes/manifests/kube-controller-manager.yaml"
	first.Sh("cp " + manager + " /root/manager.yaml")
	first.Sh("sed '/--leader-elect=/a\\    - --node-cidr-mask-size=25' /root/manager.yaml >" + manager)
	c.takesForARollingChange("runs with 25 for kube-controller-manager --node-cidr-mask-size", "; cp-1 (")
	first.Sh("cp /root/manager.yaml " + manager)
	c.finds()

	second.Sh("cd /etc/kubernetes/pki; rm -r etcd/* apiserver-etcd-client.*; for c in etcd-ca etcd-server etcd-peer etcd-healthcheck-client " +
		"apiserver-etcd-client; do kubeadm init phase certs $c --config " + c.Path("kubeadm.yaml") + "; done; pkill -x etcd")
	c.blames("controllers-differ", "cp-2", "etcd CA", "has its data")
	c.followsNext(plan.SyncKeys)
	c.awaitMembers("cp-1", "cp-2", "cp-3")

	second.Sh(`cd /etc/kubernetes; for part in certificate:crt key:key; do
		sed -n "s/.*client-${part%:*}-data: //p" admin.conf | base64 -d >pki/old.${part#*:}; done`)
	redate(second, "/etc/kubernetes/pki", "old", "ca", "-358 days", "+7 days")
	second.Sh(`cd /etc/kubernetes; sed -i "s|client-certificate-data: .*|client-certificate-data: $(base64 -w0 pki/old.crt)|" admin.conf`)
	second.Write("/srv/kube-vip", "#!/bin/busybox sh\ntrap exit TERM\nwhile :; do sleep 1; done\n")
	second.Write("/etc/kubernetes/manifests/kube-vip.yaml", kubeVIPManifest)
	const awaitVIP = "timeout 120 sh -c 'until pgrep -ox kube-vip; do sleep 0.2; done'"
	before := second.Sh("chmod +x /srv/kube-vip; " + awaitVIP)
	c.blames("cert-expiring", "cp-2", "admin.conf")
	c.followsNext(plan.RenewCerts)
	if second.Sh(awaitVIP) == before {
		c.t.Error("kube-vip still has the old certificate")
	}
}

// losesItsPods breaks the other static pods, while etcd stays well.
func (c *kubeadmCluster) losesItsPods() {
	second := c.nodes[1]
	const scheduler, api = "/etc/kubernetes/manifests/kube-scheduler.yaml", "/etc/kubernetes/manifests/kube-apiserver.yaml"
	second.Sh("mv " + scheduler + " /root/scheduler.yaml")
	c.blames("config-invalid", "cp-2", scheduler)
	second.Sh("sed 's/--leader-elect=/--no-such-flag=/' /root/scheduler.yaml >" + scheduler)
	c.blames("component-down", "kube-scheduler", "cp-2")
	second.Sh("cp /root/scheduler.yaml " + scheduler + "; mv /usr/bin/kubectl /root")
	c.finds()
	c.Expect(0, "audit", "--fail-on", "critical")

	second.Sh("mv /usr/bin/curl /root")
	c.says(c.Expect(4, "audit", "--fail-on", "critical"), "no kubectl")
	second.Sh("mv /root/curl /usr/bin; cp " + api + " /root/api.yaml; sed 's/--allow-privileged=/--no-such-flag=/' /root/api.yaml >" + api)
	c.advice("api-not-ready")
	second.Sh("cp /root/api.yaml " + api + "; mv /root/kubectl /usr/bin")
	c.finds()
}

const (
	etcdManifest = "/etc/kubernetes/manifests/etcd.yaml"
	stopEtcdPod  = `systemctl stop kubelet; for id in $(ctr -n k8s.io containers ls -q 'labels."io.kubernetes.container.name"==etcd'); do
		ctr -n k8s.io tasks rm -f $id || true; done; `
)

// wouldFoundWithoutItsMount follows the finding's cure, and then starts the first node without its disk.
func (c *kubeadmCluster) wouldFoundWithoutItsMount() {
	first := c.nodes[0]
	first.Sh(stopEtcdPod + "mv /var/lib/etcd /run/disk; mkdir /var/lib/etcd; mount --bind /run/disk /var/lib/etcd; systemctl start kubelet")
	c.finds("would-found-cluster")
	c.says(c.Expect(5, "plan", "reboot", "--member", "cp-1", "--allow-reboot", "--allow-outage"), "--initial-cluster-state=existing")
	first.Sh(stopEtcdPod + `sed -i '/--initial-cluster=/a\    - --initial-cluster-state=existing' ` + etcdManifest + `
		umount /var/lib/etcd; systemctl start kubelet
		until [ -d /var/lib/etcd/member ]; do sleep 0.2; done; sleep 3; [ ! -e /var/lib/etcd/member/wal ]`)
	first.Sh(stopEtcdPod + "mount --bind /run/disk /var/lib/etcd; systemctl start kubelet")
	c.finds()
}

// hasEtcdsVolumeElsewhere leaves the manifest as a restore by hand often does.
func (c *kubeadmCluster) hasEtcdsVolumeElsewhere() {
	second := c.nodes[1]
	second.Sh(stopEtcdPod + "mv /var/lib/etcd /srv/restored; sed -i 's| path: /var/lib/etcd$| path: /srv/restored|' " + etcdManifest)
	c.advice(plan.MemberDown)
	second.Sh("systemctl start kubelet")
	c.finds()
	c.says(c.Expect(5, "plan", "rejoin", "--member", "cp-2", "--allow-outage"), "mountPath", "/srv/restored")
	c.run(0, "restart", "--member", "cp-2", "--allow-outage")
	c.finds()
}

// kubeVIPManifest runs a stand-in, which mounts admin.conf as kube-vip does. That reads the file only at its start.
const kubeVIPManifest = `apiVersion: v1
kind: Pod
metadata: {name: kube-vip, namespace: kube-system}
spec: {hostNetwork: true,
  containers: [{name: kube-vip, image: "` + sandboxImage + `", command: [/kube-vip],
    volumeMounts: [{name: program, mountPath: /kube-vip}, {name: config, mountPath: /etc/kubernetes/admin.conf}]}],
  volumes: [{name: program, hostPath: {path: /srv/kube-vip}}, {name: config, hostPath: {path: /etc/kubernetes/admin.conf}}]}
`
