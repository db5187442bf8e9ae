package e2e

import (
	_ "embed"
	"encoding/json"
	"fmt"
	"os"
	"slices"
	"strconv"
	"strings"
	"testing"

	"muster/cluster"
	"muster/internal/testbed"
)

//go:embed testdata/systemctl
var systemctl string

// Only etcd and the API server run. Telemetry and the update probe are off,
// and there is no route out in any case.
const k0sFlags = "--config=/etc/k0s/k0s.yaml --iptables-mode=nft --disable-components=autopilot,coredns,csr-approver,endpoint-reconciler," +
	"helm,konnectivity-server,kube-controller-manager,kube-proxy,kube-scheduler,metrics-server,network-provider,node-role," +
	"update-prober,windows-node,worker-config"

// A k0sCluster is real k0s controllers. The last has its own data directory.
type k0sCluster struct {
	site
	hosts []*controller
	// byID is set if this k0s has the fix for mixed-case names.
	byID bool
}

type controller struct {
	*testbed.Host
	cluster *k0sCluster
	dataDir string
}

func newK0s(tb testing.TB, names ...string) *k0sCluster {
	tb.Helper()
	bin := os.Getenv("MUSTER_E2E_BIN")
	if bin == "" {
		tb.Skip("set MUSTER_E2E_BIN to a folder with k0s, etcd and kube-apiserver, and run as root on Linux")
	}
	c := &k0sCluster{site: newSite(tb)}
	// The hosts have their own /root and /tmp, so the binaries move to where all see them.
	c.Sh(fmt.Sprintf("[ -e ../k0s-bin ] || cp -rL %q ../k0s-bin", bin))
	var addresses []string
	for i, name := range names {
		h := &controller{c.Host(name).Serve(), c, "/var/lib/k0s"}
		if i == len(names)-1 && i > 0 {
			h.dataDir = "/srv/k0s-data"
		}
		c.hosts, addresses = append(c.hosts, h), append(addresses, h.Address)
		h.install()
	}
	c.Inventory(addresses...)
	c.hosts[0].start()
	for _, h := range c.hosts[1:] {
		h.join(c.hosts[0])
	}
	c.byID = strings.Contains(c.hosts[0].kubectl("get etcdmembers -o json"), "shutdown-on-leave") &&
		!slices.ContainsFunc([]string{"v1.34.", "v1.35.1+", "v1.35.2+", "v1.35.3+", "v1.35.4+"}, func(old string) bool {
			return strings.HasPrefix(c.hosts[0].Sh("k0s version"), old)
		})
	return c
}

func (h *controller) install() {
	h.Sh("ln -sf " + testbed.Dir() + "/k0s-bin/* /usr/local/bin/; for u in etcd kube-apiserver; do id $u || useradd -l -r $u; done")
	h.Write("/usr/bin/systemctl", systemctl)
	h.configure(h.Address)
	h.Write("/etc/systemd/system/k0scontroller.service",
		fmt.Sprintf("[Service]\nExecStart=/usr/local/bin/k0s controller %s --data-dir=%s\n", k0sFlags, h.dataDir))
}

func (h *controller) configure(peerAddress string) {
	h.Write("/etc/k0s/k0s.yaml", fmt.Sprintf(`apiVersion: k0s.k0sproject.io/v1beta1
kind: ClusterConfig
spec:
  api: {address: %s, sans: [%[1]s]}
  storage: {type: etcd, etcd: {peerAddress: %s}}
  telemetry: {enabled: false}
`, h.Address, peerAddress))
}

func (h *controller) start() {
	h.Sh("systemctl enable k0scontroller; systemctl start k0scontroller")
	h.await(`k0s status && k0s kubectl --request-timeout=5s get etcdmember "$(hostname | tr A-Z a-z)" -o json | grep '"True"'`)
}

func (h *controller) await(script string) {
	h.cluster.t.Helper()
	h.cluster.Until(func() string {
		if _, err := h.Try(script); err != nil {
			return err.Error() + h.Sh("tail -n 5 /var/log/k0s.log")
		}
		return ""
	})
}

func (h *controller) join(sponsor *controller) {
	h.Write("/etc/k0s/token", sponsor.Sh("k0s token create --role=controller --expiry=1h"))
	h.Sh(`sed -i '/token-file/!s|^ExecStart=.*|& --token-file=/etc/k0s/token|' /etc/systemd/system/k0scontroller.service`)
	h.start()
}

func (h *controller) kubectl(args string) string {
	return h.Sh("k0s kubectl --request-timeout=20s " + args)
}

func (h *controller) object() string { return strings.ToLower(h.Sh("hostname")) }

func (h *controller) makeStale() {
	h.kubectl("patch etcdmember " + h.object() + ` --subresource=status --type=json -p '[{"op":"replace","path":"/status/conditions/0/status","value":"False"}]'`)
}

func (h *controller) dropStatus() {
	h.kubectl("patch etcdmember " + h.object() + ` --subresource=status --type=json -p '[{"op":"remove","path":"/status"}]'`)
}

func (h *controller) askToLeave(name string) {
	h.kubectl("patch etcdmember " + name + ` --type=merge -p '{"spec":{"leave":true}}'`)
}

func (h *controller) etcdCommand(path, body string) string {
	return fmt.Sprintf("curl -fsS -m 10 --cacert %[1]s/etcd/ca.crt --cert %[1]s/apiserver-etcd-client.crt --key %[1]s/apiserver-etcd-client.key https://127.0.0.1:2379%s -d '%s'",
		h.dataDir+"/pki", path, body)
}

// memberIDs asks etcd directly, so that muster is not its own witness.
func (h *controller) memberIDs() []cluster.MemberID {
	var list struct {
		Members []struct {
			ID uint64 `json:"ID,string"`
		} `json:"members"`
	}
	command := h.etcdCommand("/v3/cluster/member/list", `{"linearizable":true}`)
	h.await(command)
	if err := json.Unmarshal([]byte(h.Sh(command)), &list); err != nil {
		h.cluster.t.Fatal(err)
	}
	var ids []cluster.MemberID
	for _, m := range list.Members {
		ids = append(ids, cluster.MemberID(m.ID))
	}
	return slices.Sorted(slices.Values(ids))
}

// starts counts the starts of each host's service.
func (c *k0sCluster) starts() []int {
	var counts []int
	for _, h := range c.hosts {
		n, _ := strconv.Atoi(h.Sh("grep -c start /var/log/unit.log"))
		counts = append(counts, n)
	}
	return counts
}

// write keeps writing through h. What it returns stops that, and fails the
// test if a write that was acknowledged is gone.
func (h *controller) write() (check func()) {
	put := strings.Replace(h.etcdCommand("/v3/kv/put", "BODY"), "'BODY'", `"{\"key\":\"$(printf /e2e/%04d $n | base64)\"}"`, 1)
	h.Write("/tmp/writer", "#!/bin/sh\nn=0\nuntil [ -e /tmp/enough ]; do n=$((n+1)); "+put+" && printf /e2e/%04d $n | base64 >>/tmp/acknowledged; sleep 0.3; done\n")
	h.Sh("rm -f /tmp/enough /tmp/acknowledged; setsid -f /tmp/writer </dev/null >/dev/null 2>&1")
	return func() {
		h.cluster.t.Helper()
		acknowledged := strings.Fields(h.Sh("touch /tmp/enough; cat /tmp/acknowledged"))
		// The range is /e2e/ up to /e2e0.
		stored := h.Sh(h.etcdCommand("/v3/kv/range", `{"key":"L2UyZS8=","range_end":"L2UyZTA="}`))
		if lost := slices.IndexFunc(acknowledged,
			func(key string) bool { return !strings.Contains(stored, key) }); lost >= 0 || len(acknowledged) == 0 {
			h.cluster.t.Errorf("of %d acknowledged writes, number %d is lost", len(acknowledged), lost)
		}
	}
}
