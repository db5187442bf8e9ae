package e2e

import (
	"fmt"
	"regexp"
	"slices"
	"strings"
	"testing"

	"muster/internal/plan"
)

var ofOthers = regexp.MustCompile(`(?i)other members|the others|peers|three|further controllers|majority is`)

// speaksOfOneController wants no advice that is meant for a cluster of several.
func (s site) speaksOfOneController() {
	s.t.Helper()
	for _, f := range s.audit().Findings {
		if ofOthers.MatchString(f.Remedy) {
			s.t.Errorf("%s advises: %s", f.Code, f.Remedy)
		}
	}
}

// move gives the host another address, as a new lease does.
func (h *controller) move() (old string) {
	c := h.cluster
	old = h.Address
	h.Address = old[:strings.LastIndex(old, ".")] + "." + fmt.Sprint(200+len(c.Sh("cat known_hosts"))%50)
	c.Sh(fmt.Sprintf("sed -n 's/^%s /%s /p' known_hosts >>known_hosts", old, h.Address))
	h.Sh(fmt.Sprintf("ip addr del %s/16 dev eth0; ip addr add %s/16 dev eth0; ip route add default via 10.99.0.1", old, h.Address))
	c.Inventory(h.Address)
	return old
}

func TestK0sOnlyMemberKeepsItsData(t *testing.T) {
	t.Parallel()
	c := k0sSetup{workers: true}.start(t, "Node-1")
	h := c.hosts[0]
	h.kubectl("create configmap precious")
	ids := h.memberIDs()
	isWell := func(name string) {
		c.t.Helper()
		d := c.finds()
		h.kubectl("get configmap precious")
		h.kubectl("wait --timeout=0s --for=condition=Ready node/" + name)
		if m := d.Members[0]; m.Name != name || !strings.Contains(m.PeerURL, h.Address) || !slices.Equal(h.memberIDs(), ids) ||
			severityOf(d, plan.HostnameMixedCase) != "" {
			c.t.Errorf("the audit is %+v", d)
		}
		c.speaksOfOneController()
	}
	c.subtest("MixedCase", func() {
		c.speaksOfOneController()
		c.refuses(plan.RefusedOutage, "rejoin", "--finding", "hostname-mixed-case")
		c.killsAndResumes("rejoin", "--finding", "hostname-mixed-case", "--allow-outage")
		isWell("node-1")
	})
	c.subtest("HostnameIsSetBack", func() {
		h.Sh("hostnamectl set-hostname localhost-7")
		c.finds("hostname-drift")
		c.startsBefore = c.allStarts()
		c.followsNext(plan.Rejoin)
		c.expectStarts(0)
		isWell("node-1")
	})
	c.subtest("NewHostname", func() {
		h.Sh("hostnamectl set-hostname shop-7")
		c.killsAndResumes("rejoin", "--member", h.Address, "--allow-outage")
		isWell("shop-7")
	})
	c.subtest("NewAddressWhileItRuns", func() {
		h.move()
		c.followsRemedy("peer-address-drift")
		isWell("shop-7")
	})
	c.subtest("NewAddressAtBoot", func() {
		h.crash()
		old := h.move()
		h.Sh("systemctl start k0scontroller")
		c.advice("address-gone")
		c.speaksOfOneController()
		c.killsAndResumes(strings.Fields(c.advice("address-gone").Command)[2:]...)
		isWell("shop-7")
		h.Sh("! grep -F " + old + ", /etc/k0s/k0s.yaml")
	})
	c.subtest("Stopped", func() {
		h.Sh("systemctl stop k0scontroller")
		c.speaksOfOneController()
		c.followsNext(plan.RestoreQuorum)
	})
	c.subtest("Damaged", func() {
		c.backUp()
		h.restart("dd if=/dev/zero of=/var/lib/k0s/etcd/member/snap/db bs=4096 count=2 conv=notrunc")
		c.advice("data-damaged")
		c.speaksOfOneController()
		c.followsRemedy("data-damaged", "--backups", "backups")
		ids = h.memberIDs()
		h.await("k0s kubectl wait --timeout=5s --for=condition=Ready node/shop-7")
		isWell("shop-7")
	})
}
