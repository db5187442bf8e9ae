package e2e

import (
	"slices"
	"strings"
	"testing"

	"muster/internal/plan"
	"muster/internal/testbed"
)

// spare boots an empty machine, and lists it.
func (c *k0sCluster) spare(name string) *controller {
	h := &controller{c.Machine(name), c, "/var/lib/k0s"}
	c.hosts = append(c.hosts, h)
	c.list()
	return h
}

func (c *k0sCluster) list() {
	var addresses []string
	for _, h := range c.hosts {
		addresses = append(addresses, h.Address)
	}
	c.Inventory(addresses...)
}

// bringPrograms stands for those that an official k0s has inside it.
func (h *controller) bringPrograms() {
	h.Sh("ln -sf " + testbed.Dir() + "/k0s-bin/* /usr/local/bin/; rm /usr/local/bin/k0s")
}

// expectInstalled wants the host to vote, with its peers' binary and flags and its own address.
func (c *k0sCluster) expectInstalled(h *controller, voters int) {
	c.t.Helper()
	if own := h.memberIDs(); len(own) != voters {
		c.t.Errorf("the members are %v, want %d", own, voters)
	}
	h.Sh("cmp /usr/local/bin/k0s " + testbed.Dir() + "/k0s-bin/k0s; systemctl is-enabled k0scontroller; id etcd")
	h.Sh("! ls /var/tmp/muster-upload.*")
	h.Sh("grep 'peerAddress: " + h.Address + "' /etc/k0s/k0s.yaml; k0s kubectl get --raw /readyz")
	command := h.Sh("systemctl show -P ExecStart k0scontroller")
	for _, flag := range c.flags {
		if !strings.Contains(command, flag) {
			c.t.Errorf("%s is not in %s", flag, command)
		}
	}
}

func (c *k0sCluster) growsFromThreeControllersToFive() {
	first := c.hosts[0]
	// The peers have secrets, and a file that k0s does not hand on.
	const secret = "s3cr3t-Pa55"
	for _, h := range c.hosts {
		h.Write("/etc/k0s/audit.yaml", "apiVersion: audit.k8s.io/v1\nkind: Policy\nrules: [{level: None}]\n")
		h.Sh("sed -i 's#api: {#api: {extraArgs: {audit-policy-file: /etc/k0s/audit.yaml}, #' /etc/k0s/k0s.yaml")
		h.Sh("echo '  extensions: {helm: {repositories: [{name: r, url: \"https://charts.test\", password: " + secret + "}]}}' >>/etc/k0s/k0s.yaml")
		h.Sh(`sed -i '/^ExecStart/a Environment="PLANTED=` + secret + ` and more"' /etc/systemd/system/k0scontroller.service; systemctl daemon-reload`)
	}
	checkWrites := c.writeThroughAny(c.hosts...)

	fourth := c.spare("node-2")
	add := []string{"add-member", "--host", fourth.Address}
	c.refuses(plan.RefusedName, add...)
	add = append(add, "--hostname", "node-4")
	blocked := func(phrases ...string) {
		c.t.Helper()
		c.says(c.Expect(5, append([]string{"run", "--yes"}, add...)...), append(phrases, "join-blocked")...)
		fourth.Sh("test ! -e /usr/local/bin/k0s -a ! -e /etc/systemd/system/k0scontroller.service")
	}
	fourth.Sh("systemd-run --unit=squatter busybox httpd -f -p 6443")
	blocked("its port 6443 is in use")
	fourth.Sh("systemctl stop squatter; mv /usr/sbin/useradd /usr/sbin/adduser /root")
	fourth.bringPrograms()
	blocked("it has no program useradd")
	fourth.Sh("mv /root/useradd /root/adduser /usr/sbin; mkdir /var/lib/k0s; mount -t tmpfs -o size=20m tmpfs /var/lib/k0s")
	blocked("KiB free")
	fourth.Sh("umount /var/lib/k0s")
	fourth.Write("/etc/k0s/audit.yaml", "apiVersion: audit.k8s.io/v1\nkind: Policy\nrules: [{level: Request}]\n")
	blocked("its /etc/k0s/audit.yaml (spec.api --audit-policy-file) differs")
	fourth.Sh("rm /etc/k0s/audit.yaml")
	cut(fourth.Host, "tcp dport 2380")
	blocked(":2380 is blocked")
	heal(fourth.Host)

	c.says(c.Expect(0, append([]string{"plan", "--out", "plan.json"}, add...)...), "+ spec.api.address: "+fourth.Address)
	c.killAtSteps(fourth.Host, 1, 5)
	c.Expect(0, "apply", "plan.json", "--yes")
	c.expectInstalled(fourth, 4)
	fourth.Sh("grep None /etc/k0s/audit.yaml")
	fourth.Sh("grep " + secret + " /etc/k0s/k0s.yaml; tr '\\0' '\\n' </proc/$(systemctl show -P MainPID k0scontroller)/environ | grep -x 'PLANTED=" +
		secret + " and more'")

	// This one has another k0s, and its sudo wants a terminal. So does that of its peers.
	fifth := c.spare("node-5")
	fifth.bringPrograms()
	fifth.Write("/etc/k0s/audit.yaml", first.Sh("cat /etc/k0s/audit.yaml"))
	fifth.Write("/usr/local/bin/k0s", "#!/bin/sh\necho v1.29.9+k0s.0\n")
	for _, h := range c.hosts {
		h.Sh("chmod 750 /usr/local/bin/k0s; echo 'Defaults requiretty' >/etc/sudoers.d/tty")
	}
	c.Expect(0, "audit", "--fail-on", "critical", "--save", "seen.json")
	c.run(0, "add-member", "--host", "node-5")
	c.expectInstalled(fifth, 5)
	c.backUp()
	fifth.Sh("grep v1.29.9 /usr/local/bin/.k0s.muster-*")
	c.Sh("! grep -rs -e H4sI -e " + secret + " plan.json seen.json state")
	checkWrites(fifth)
	c.expectClean()
}

func TestK0sReplacesDeadControllersAndRejoinsOneThatWasReset(t *testing.T) {
	t.Parallel()
	c := newK0s(t, "node-1", "node-2", "node-3")
	first, second, third := c.hosts[0], c.hosts[1], c.hosts[2]
	checkWrites := c.writeThroughAny(c.hosts...)

	// Another machine takes the place, and the name, of the one that is off.
	dead := third.memberIDs()
	successor := c.spare("node-3")
	successor.bringPrograms()
	c.refuses(plan.RefusedLiveMember, "replace-member", "--member", third.Address)
	third.PowerOff()
	c.Until(func() string {
		if run := c.Muster("plan", "replace-member", "--member", third.Address, "--out", "plan.json"); run.Exit != 0 {
			return run.String()
		}
		return ""
	})
	c.Expect(0, "apply", "plan.json", "--yes")
	c.expectInstalled(successor, 3)
	if slices.Equal(successor.memberIDs(), dead) {
		t.Error("the members are as they were")
	}
	c.hosts = []*controller{first, second, successor}
	c.list()
	c.finds()

	// The founder is rebuilt at its address, with a new host key.
	first.PowerOff()
	first.EmptyDisk()
	first.PowerOn()
	first.bringPrograms()
	first.Sh("cd /etc/ssh; mkdir old; mv ssh_host_* old; ssh-keygen -q -t ed25519 -N '' -f ssh_host_ed25519_key; systemctl restart ssh")
	c.says(c.Expect(5, "run", "replace-member", "--member", "node-1", "--yes", "--accept-new-host-keys"), "ssh-keygen -R")
	first.Sh("cd /etc/ssh; mv old/* .; systemctl restart ssh")
	c.says(c.Expect(5, "run", "add-member", "--host", first.Address, "--yes"), "muster run replace-member")
	c.run(0, "replace-member", "--member", "node-1")
	c.expectInstalled(first, 3)
	c.finds()

	second.Sh("systemctl stop k0scontroller; k0s reset")
	c.run(0, "rejoin", "--member", "node-2")
	c.expectInstalled(second, 3)
	c.finds()

	// A removal says how to undo it.
	c.says(c.Expect(0, "run", "remove-member", "--member", "node-3", "--yes"), "a replacement is due", "--host "+successor.Address)
	c.run(0, "add-member", "--host", successor.Address)
	c.expectInstalled(successor, 3)
	checkWrites(successor)
	c.expectClean()
}
