package e2e

import (
	"encoding/base64"
	"fmt"
	"strings"
	"testing"

	"muster/internal/plan"
)

func TestK0sServes(t *testing.T) {
	t.Parallel()
	shareK0s(t,
		part{"Webhook", (*k0sCluster).webhookRejectsWrites},
		part{"Frozen", (*k0sCluster).etcdIsFrozen},
		part{"Killed", (*k0sCluster).etcdIsKilled},
		part{"Kubeconfig", (*k0sCluster).kubeconfigHasExpired},
		part{"Bloat", (*k0sCluster).liveObjectsFillTheQuota})
}

func TestK0sWithASchedulerThatExits(t *testing.T) {
	t.Parallel()
	c := k0sSetup{hasWorkers: true}.start(t, "node-1")
	only := c.hosts[0]
	c.finds()
	only.setSchedulerFlags(`no-such-flag: "1"`)
	only.restart("true")
	c.blames("component-down", "kube-scheduler does not run on node-1", "unknown flag: --no-such-flag")
	c.advises("muster run restart")
	only.configure(only.Address)
	c.run(0, "restart", "--allow-outage")
	c.finds()
}

func (h *controller) setSchedulerFlags(flags string) {
	h.Sh("echo '  scheduler: {extraArgs: {" + flags + "}}' >>/etc/k0s/k0s.yaml")
}

// deadWebhook rejects every write, since nobody serves it.
const deadWebhook = `{"apiVersion": "admissionregistration.k8s.io/v1", "kind": "ValidatingWebhookConfiguration",
"metadata": {"name": "dead"},
"webhooks": [{"name": "dead.example.com", "admissionReviewVersions": ["v1"], "sideEffects": "None", "failurePolicy": "Fail",
"clientConfig": {"url": "https://127.0.0.1:1/"},
"rules": [{"apiGroups": ["*"], "apiVersions": ["*"], "operations": ["CREATE", "UPDATE"], "resources": ["*"]}]}]}`

func (c *k0sCluster) webhookRejectsWrites() {
	first := c.hosts[0]
	objects := func() string { return first.kubectl("get configmaps,leases -A -o name") }
	before := objects()
	c.finds()
	if after := objects(); after != before {
		c.t.Errorf("an audit has changed\n%s\nto\n%s", before, after)
	}
	first.Write("/tmp/dead.json", deadWebhook)
	first.kubectl("create -f /tmp/dead.json")
	c.blames("writes-rejected", "etcd is well", "dead.example.com")
	c.advises("Mend the webhook dead.example.com")
	first.kubectl("delete -f /tmp/dead.json")
}

func (c *k0sCluster) etcdIsFrozen() {
	c.hosts[2].Sh("kill -STOP $(cat /run/k0s/etcd.pid)")
	c.blames("etcd-hung", "node-3", "stopped by a signal")
	c.followsNext(plan.Restart)
}

func (c *k0sCluster) etcdIsKilled() {
	second := c.hosts[1]
	second.Sh("systemd-run --unit=reaper sh -c 'while sleep 1; do pkill -KILL -x etcd; done'")
	c.blames("start-failing", "node-2", "SIGKILL", "neither the kernel nor systemd shows a kill for memory")
	c.advises("Find what sends the signal")
	second.Sh("systemctl stop reaper")
	c.finds()

	// The limit is the service's own, so nothing else is short of memory.
	// With cgroup v1, a machine's systemd sets no limits, and a loop puts etcd into the cgroup that systemd would make.
	second.Write("/tmp/starve", `#!/bin/sh
[ ! -e /sys/fs/cgroup/cgroup.controllers ] || exec systemctl set-property --runtime k0scontroller MemoryMax=24M
group=/sys/fs/cgroup/memory/system.slice/k0scontroller.service
mkdir -p $group; echo 2M >$group/memory.limit_in_bytes; pkill -KILL -x etcd
while sleep 0.02; do pgrep -x etcd >$group/cgroup.procs; done 2>/dev/null
`)
	second.Sh("systemd-run --unit=starve --remain-after-exit /tmp/starve")
	c.blames("start-failing", "node-2", "lack of memory")
	c.advises("memory")
	second.restart("systemctl stop starve; systemctl set-property --runtime k0scontroller MemoryMax=infinity")
}

func (c *k0sCluster) kubeconfigHasExpired() {
	second := c.hosts[1]
	second.Sh("cd /var/lib/k0s/pki; cp scheduler.crt old.crt; cp scheduler.key old.key")
	redate(second, "/var/lib/k0s/pki", "old", "ca", "-366 days", "-1 day")
	second.Sh(`cd /var/lib/k0s/pki; sed -i "s|client-certificate-data: .*|client-certificate-data: $(base64 -w0 old.crt)|" scheduler.conf`)
	c.blames("cert-expired", "node-2", "scheduler.conf")
	c.followsNext(plan.RenewCerts)
}

func (c *k0sCluster) liveObjectsFillTheQuota() {
	first := c.hosts[0]
	for _, h := range c.hosts {
		h.setEtcdFlags(`quota-backend-bytes: "33554432"`)
	}
	c.restartAll()
	c.finds()
	const reports = "/registry/example.com/reports/default/"
	put := strings.Replace(first.etcdCommand("/v3/kv/put", "BODY"), "'BODY'", "@/tmp/put.json", 1)
	first.Sh(`value=$(head -c 300000 /dev/urandom | base64 -w0)
		for i in $(seq 200); do
			printf '{"key":"%s","value":"%s"}' "$(printf ` + reports + `r$i | base64 -w0)" "$value" >/tmp/put.json
			` + put + ` >/dev/null || break
		done`)
	c.blames("etcd-alarm", "NOSPACE", "reports.example.com take about")
	c.advises("a defragmentation alone would free little. Delete")

	encode := base64.StdEncoding.EncodeToString
	all := fmt.Sprintf(`{"key":%q,"range_end":%q}`, encode([]byte(reports)), encode([]byte(reports+"~")))
	first.Sh(first.etcdCommand("/v3/kv/deleterange", all))
	c.Until(func() string {
		return strings.TrimPrefix(c.advice("etcd-alarm").Command+".", "muster run defrag --cluster edge.")
	})
	c.followsNext(plan.Defrag)
	first.await("k0s kubectl create configmap written" + orExists)
}
