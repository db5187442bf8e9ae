package e2e

import (
	"fmt"
	"strings"
	"testing"
)

// pathTo gives a late patch release of each line, from the cluster's own up to that one.
func (c *k0sCluster) pathTo(minor uint64) string {
	var path []string
	for m := c.version.Minor(); m <= minor; m++ {
		path = append(path, fmt.Sprintf("v1.%d.99", m))
	}
	return "--target-version=" + strings.Join(path, ",")
}

func TestK0sUpgradeVerdictsAgreeWithWhatTheNextReleaseDoes(t *testing.T) {
	t.Parallel()
	c := k0sSetup{workers: true}.start(t, "node-1")
	host := c.hosts[0]
	verdict := func(status int, target string, texts ...string) {
		t.Helper()
		c.says(c.Expect(status, "audit", "--fail-on=critical", target), texts...)
	}
	c.finds()
	verdict(0, "--target-version="+c.version.String(), "1 of 1 ready", "runs the target version already")
	verdict(0, "--target-version=v1.30.0", "1 of 1 ready", "past the target")
	verdict(0, c.pathTo(c.version.Minor()), "1 of 1 ready")
	verdict(3, fmt.Sprintf("--target-version=v1.%d.0", c.version.Minor()+2), "0 of 1 ready", "one minor version at a time")

	if c.is("<1.34") {
		host.Sh("sed -i 's|peerAddress|extraArgs: {enable-v2: \"false\"}, peerAddress|' /etc/k0s/k0s.yaml")
		verdict(3, c.pathTo(34), "would not know --enable-v2")
		host.configure(host.Address)
	}
	c.subtest("OnTheWayTo1.36", c.verdictsOnTheWayTo136)
}

func (c *k0sCluster) verdictsOnTheWayTo136() {
	if c.is(">=1.35") {
		c.t.Skip("this needs a cluster of k0s 1.34 or older")
	}
	c.says(c.Expect(0, "audit", "--fail-on=critical", c.pathTo(34)), "1 of 1 ready")

	// The tests' own drop-in has version 2 on these releases.
	said := c.Expect(3, "audit", "--fail-on=critical", "-o", "json", c.pathTo(36))
	c.says(said, "testbed.toml has version = 2")
	c.subtest("AgainstItsOwnChecks", func() {
		host := c.hosts[0]
		later := c.laterK0s(">=1.36")
		rejected := func() string { return strings.ToLower(host.Sh(later + " sysinfo 2>&1 | grep -i rejected || true")) }
		before := rejected()
		if !strings.Contains(before, "containerd") || strings.Contains(before, "cgroup") != strings.Contains(said.Stdout, "reject cgroup v1") {
			c.t.Errorf("k0s rejects:\n%s\nmuster says:\n%s", before, said.Stdout)
		}
		host.Sh("sed -i 's/version = 2/version = 3/; s/grpc.v1.cri/cri.v1.runtime/' /etc/k0s/containerd.d/testbed.toml")
		said = c.Expect(0, "audit", "--fail-on=never", "-o", "json", c.pathTo(36))
		if after := rejected(); strings.Contains(after, "containerd") || strings.Contains(said.Stdout, "testbed.toml") {
			c.t.Errorf("k0s still rejects:\n%s\nmuster says:\n%s", after, said.Stdout)
		}
	})
}
