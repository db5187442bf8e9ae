package e2e

import (
	"fmt"
	"os/exec"
	"slices"
	"strings"
	"testing"

	"muster/internal/plan"
)

func TestK0sKeepsEverySoundVoter(t *testing.T) {
	t.Parallel()
	shareK0s(t,
		part{"EtcdCAMadeAnew", (*k0sCluster).etcdCAIsMadeAnew},
		part{"DiskNotMounted", (*k0sCluster).dataDiskIsNotMounted},
		part{"OtherBinary", (*k0sCluster).noPlayStartsAnotherVersion})
}

func TestK0sControllersAgree(t *testing.T) {
	t.Parallel()
	shareK0s(t,
		part{"Healthy", (*k0sCluster).staysQuietWhileAllIsWell},
		part{"ServiceNetwork", (*k0sCluster).serviceNetworkDiffers},
		part{"KeyForSecrets", (*k0sCluster).keyForSecretsDiffers})
}

func (c *k0sCluster) etcdCAIsMadeAnew() {
	first, second := c.hosts[0], c.hosts[1]
	members := first.memberIDs()
	second.restart("rm /var/lib/k0s/pki/etcd/ca.key")
	c.blames("controllers-differ", "node-2", "etcd CA", "has its data")
	c.Expect(5, "run", "rejoin", "--member", "node-2", "--yes")
	c.followsNext(plan.SyncKeys)
	if now := second.memberIDs(); !slices.Equal(now, members) {
		c.t.Errorf("the members were %v, and are %v", members, now)
	}
	second.Sh("test -s /var/lib/k0s/files.muster-*/var/lib/k0s/pki/etcd/ca.key || find /var/lib/k0s/files.muster-* -name ca.key | grep .")

	// This key differs on disk only, and would bite at the next start.
	second.Sh("cd /var/lib/k0s/pki; openssl genrsa -traditional -out sa.key 2048; openssl rsa -in sa.key -pubout -out sa.pub")
	c.blames("controllers-differ", "node-2", "service account tokens")
	c.Expect(5, "run", "restart", "--member", "node-2", "--yes")
	c.followsNext(plan.SyncKeys)
	if own, peers := second.Sh("cat /var/lib/k0s/pki/sa.key"), first.Sh("cat /var/lib/k0s/pki/sa.key"); own != peers {
		c.t.Error("node-2 has kept its own key for tokens")
	}
}

// unmountData leaves the host as after a boot without its data disk.
func (h *controller) unmountData() {
	h.restart(fmt.Sprintf("mv %s /srv/disk; mkdir %[1]s; echo '/srv/disk %[1]s none bind,nofail 0 0' >>/etc/fstab", h.dataDir))
}

func (c *k0sCluster) dataDiskIsNotMounted() {
	first, second, third := c.hosts[0], c.hosts[1], c.hosts[2]
	members := first.memberIDs()
	second.unmountData()
	c.blames("data-not-mounted", "node-2", "/etc/fstab lists /var/lib/k0s")
	c.advises("run `mount /var/lib/k0s`")
	c.refuses(plan.RefusedNotMounted, "rejoin", "--member", "node-2")

	third.unmountData()
	c.Until(func() string {
		d := c.audit()
		if len(d.Findings) < 2 || d.Findings[0].Code != "data-not-mounted" || d.Findings[1].Code != "data-not-mounted" ||
			strings.Contains(fmt.Sprint(d.Findings), "majority-lost") {
			return fmt.Sprint(d.Findings)
		}
		return ""
	})
	c.Expect(5, "run", "recover", "--cluster", "edge", "--allow-data-loss", "--yes")
	for _, h := range []*controller{second, third} {
		h.Sh("systemctl stop k0scontroller; mount " + h.dataDir + "; systemctl restart k0scontroller")
	}
	c.finds()
	if now := first.memberIDs(); !slices.Equal(now, members) {
		c.t.Errorf("the members were %v, and are %v", members, now)
	}
}

func (c *k0sCluster) noPlayStartsAnotherVersion() {
	third := c.hosts[2]
	third.Sh("cp --remove-destination " + c.laterK0s(">"+c.version.String()) + " /usr/local/bin/k0s")
	c.refuses(plan.RefusedVersionSkew, "restart", "--member", "node-3")
	third.crash()
	c.refuses(plan.RefusedVersionSkew, "restore-quorum")
	c.expectStarts(0, 0, 0)
}

// newFindings are those that a starting or stopping controller could be mistaken for.
var newFindings = []plan.Code{
	"controllers-differ", "service-disabled", "data-not-mounted", "peer-path-broken", "api-not-ready", "writes-rejected", "etcd-hung",
	"join-stuck", "node-not-ready",
}

// auditsQuietlyDuring audits again and again until the command has ended, and once more.
func (c *k0sCluster) auditsQuietlyDuring(command *exec.Cmd) {
	c.t.Helper()
	ended := make(chan error, 1)
	go func() { ended <- command.Run() }()
	for audits, last := 1, false; !last; audits++ {
		select {
		case err := <-ended:
			if last = true; err != nil {
				c.t.Errorf("%s: %v", command, err)
			}
			c.t.Logf("%d audits", audits)
		default:
		}
		for _, f := range c.audit().Findings {
			if slices.Contains(newFindings, f.Code) {
				c.t.Errorf("a healthy cluster has %s: %s", f.Code, f.Message)
			}
		}
	}
}

func (c *k0sCluster) auditsWithOneLogin() {
	c.t.Helper()
	const logins = "journalctl --sync; journalctl -q -t sshd -g ^Accepted | wc -l"
	for _, h := range c.hosts {
		h.Sh("(" + logins + ") >/tmp/logins")
	}
	c.Expect(0, "audit")
	for _, h := range c.hosts {
		if n := h.Sh("echo $(($(" + logins + ") - $(cat /tmp/logins)))"); n != "1" {
			c.t.Errorf("an audit has logged in to %s %s times", h.Name, n)
		}
	}
}

func (c *k0sCluster) staysQuietWhileAllIsWell() {
	if d := c.finds(); len(d.NotChecked) > 0 {
		c.t.Errorf("not checked: %q", d.NotChecked)
	}
	// The log's level and path are each host's own. The time of events is the cluster's, and changes on one host after another.
	for i, h := range c.hosts {
		h.setEtcdFlags(fmt.Sprintf(`snapshot-count: "%d"`, 5000+i))
		h.setAPIFlags(fmt.Sprintf(`v: "%d", audit-log-path: /tmp/audit-%d.log, service-node-port-range: 30000-31000`, i, i))
	}
	c.says(c.Expect(0, "plan", "restart"), "makes these changes on disk live", "service-node-port-range goes from none to 30000-31000")
	c.auditsQuietlyDuring(c.Command("run", "restart", "--yes"))
	c.finds()

	// Another tool restarts one controller after another, and takes no lock.
	for _, h := range c.hosts {
		h.Sh("sed -i s/30000-31000/30000-32000/ /etc/k0s/k0s.yaml")
	}
	for _, h := range c.hosts {
		c.auditsQuietlyDuring(h.Command("systemctl restart k0scontroller; " + h.awaitScript()))
	}

	c.restartAll()
	c.auditsQuietlyDuring(c.hosts[0].Command(c.hosts[0].awaitScript()))
	c.changesHostByHost()
}

// takesForARollingChange waits until the odd host is shown, and the audit passes all the same.
func (s site) takesForARollingChange(phrases ...string) {
	s.t.Helper()
	s.blames("controllers-differ", append(phrases, "taken for a rolling change")...)
	s.Expect(0, "audit")
}

func (c *k0sCluster) changesHostByHost() {
	const edit = "sed -i s/30000-32000/30000-32500/ /etc/k0s/k0s.yaml"
	for i, odd := range []string{"node-1 ", "node-3 "} {
		c.hosts[i].restart(edit)
		c.takesForARollingChange(odd, "30000-32500")
	}
	c.hosts[2].restart(edit)
	c.finds()
}

func (c *k0sCluster) serviceNetworkDiffers() {
	third := c.hosts[2]
	third.Sh(`echo '  network: {serviceCIDR: 10.11.0.0/16}' >>/etc/k0s/k0s.yaml`)
	c.blames("controllers-differ", "node-3", "would start with 10.11.0.0/16 for spec.network.serviceCIDR")
	c.says(c.Expect(0, "plan", "restart"), "spec.network.serviceCIDR goes from 10.96.0.0/12 to 10.11.0.0/16")
	third.restart("true")
	c.blames("controllers-differ", "node-3", "runs with 10.11.0.0/16 for spec.network.serviceCIDR")
	c.advises("Make it as on its peers, in /etc/k0s/k0s.yaml on node-3")
	third.Sh("sed -i /serviceCIDR/d /etc/k0s/k0s.yaml")
	c.followsNext(plan.Restart)
}

func (c *k0sCluster) keyForSecretsDiffers() {
	third := c.hosts[2]
	c.encrypt()
	c.auditsWithOneLogin()

	c.Expect(0, "plan", "restart", "--member", "node-3", "--out", "plan.json")
	third.Sh("mv " + third.keyFile() + " /root/key")
	c.says(c.Expect(5, "apply", "plan.json", "--yes"), "put that file there first")
	third.Sh("mv /root/key " + third.keyFile())

	third.putKey(wrongKey)
	c.blames("controllers-differ", "node-3", "encryption-provider-config")
	third.restart("true")
	c.finds("controllers-differ", "api-not-ready")
	c.blames("controllers-differ", "node-3", "encryption-provider-config")
	c.advises("Replace no key")
	c.says(c.Expect(3, "audit", "--save", "seen.json"), "/readyz fails informer-sync")
	c.Expect(5, "run", "sync-keys", "--member", "node-3", "--yes")
	third.Sh("grep -q " + wrongKey + " " + third.keyFile())
	for _, secret := range []string{third.keyFile(), third.dataDir + "/pki/ca.key"} {
		c.Sh("! grep -e " + wrongKey + " -e " + third.Sh("sha256sum <"+secret+" | cut -c1-12") + " seen.json")
	}

	// A key that is missing replaces none.
	third.restart("rm " + third.keyFile())
	c.blames("controllers-differ", "node-3", "a file that is missing")
	c.followsNext(plan.SyncKeys)
	c.expectSecret()
}
