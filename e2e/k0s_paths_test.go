package e2e

import (
	"fmt"
	"strings"
	"testing"

	"muster/internal/plan"
)

func TestK0sWouldComeBack(t *testing.T) {
	t.Parallel()
	shareK0s(t,
		part{"Disabled", (*k0sCluster).serviceIsDisabled},
		part{"Firewall", (*k0sCluster).firewallAdmitsOnlyOpenConnections},
		part{"LargePackets", (*k0sCluster).largePacketsAreLost},
		part{"NameAndTLS", (*k0sCluster).nameDoesNotResolveAndTLSIsRefused},
		part{"JoinPort", (*k0sCluster).joinPortIsBlocked})
}

func (c *k0sCluster) serviceIsDisabled() {
	second := c.hosts[1]
	second.Sh("systemctl disable k0scontroller")
	c.blames("service-disabled", "node-2")
	c.advises("systemctl enable k0scontroller")
	second.Sh("systemctl enable k0scontroller")
}

func (c *k0sCluster) firewallAdmitsOnlyOpenConnections() {
	third := c.hosts[2]
	cut(third.Host, "tcp dport != 22 iif eth0 tcp flags == syn")
	c.blames("peer-path-broken", "the port is blocked", third.Address+":2380", "open connections still work")
	c.advises("Let new connections from every controller reach " + third.Address + ":2380")
	c.refuses(plan.RefusedPeerPath, "restart")
	c.refuses(plan.RefusedPeerPath, "reboot", "--allow-reboot", "--member", "node-3")
	c.refuses(plan.RefusedPeerPath, "rejoin", "--member", "node-3")
	c.expectStarts(0, 0, 0)
	heal(third.Host)
}

func (c *k0sCluster) largePacketsAreLost() {
	first, second, third := c.hosts[0], c.hosts[1], c.hosts[2]
	const large = " meta length gt 1400"
	cut(second.Host, "ip saddr "+first.Address+large, "ip saddr "+third.Address+large)
	cut(first.Host, "ip saddr "+second.Address+large)
	cut(third.Host, "ip saddr "+second.Address+large)
	first.fill(3, 20_000)
	c.blames("peer-path-broken", "small packets pass", "large ones are lost")
	c.advises("Lower the MTU")
	for _, h := range c.hosts {
		// A veth passes several segments on as one packet, which the firewall would still drop.
		h.Sh("ip link set eth0 mtu 1400 gso_max_segs 1")
	}
	c.finds()
	for _, h := range c.hosts {
		heal(h.Host)
		h.Sh("ip link set eth0 mtu 1500 gso_max_segs 65535")
	}
}

func (c *k0sCluster) nameDoesNotResolveAndTLSIsRefused() {
	first, third := c.hosts[0], c.hosts[2]
	id := third.Sh(third.statusScript() + "echo $own")
	moveTo := func(address string) {
		first.Sh(first.etcdCommand("/v3/cluster/member/update", fmt.Sprintf(`{"ID":%q,"peerURLs":["https://%s:2380"]}`, id, address)))
	}
	moveTo("node-3.test")
	c.blames("peer-path-broken", "the name node-3.test does not resolve")
	c.advises("Make node-3.test resolve on every controller")
	moveTo(third.Address)
	c.finds()

	// etcd reads its certificate at each handshake. This one is from the right CA, and for another host.
	third.Sh("cd " + third.dataDir + `/pki/etcd; cp -p peer.crt /root/peer.crt
		openssl req -x509 -key peer.key -CA ca.crt -CAkey ca.key -subj /CN=elsewhere -days 300 -addext basicConstraints=CA:FALSE \
			-addext subjectAltName=IP:10.99.0.99 -out peer.crt`)
	c.blames("peer-path-broken", "TLS is refused from node-3", "10.99.0.99")
	c.advises("Give node-3")
	third.Sh("cp -p /root/peer.crt " + third.dataDir + "/pki/etcd/peer.crt")
}

func (c *k0sCluster) joinPortIsBlocked() {
	first, third := c.hosts[0], c.hosts[2]
	c.run(0, "remove-member", "--member", "node-3")
	cut(first.Host, "iif eth0 tcp dport 9443")
	third.Write("/etc/k0s/token", first.Sh("k0s token create --role=controller --expiry=1h"))
	third.Sh("rm -r " + third.dataDir + "; systemctl enable --now k0scontroller")
	c.blames("join-stuck", "node-3", "is trying to join by https://"+first.Address+":9443", "blocked")
	c.advises("k0s then joins by itself")
	heal(first.Host)
	c.Until(func() string {
		if d := c.audit(); *d.HealthyVoters != 3 {
			return fmt.Sprint(d.Findings)
		}
		return ""
	})
}

func TestK0sJoinsFromANetworkThatItsPeerCannotReach(t *testing.T) {
	t.Parallel()
	c := newK0s(t, "node-1")
	if c.byID {
		t.Skip("this k0s joins as a learner, which costs no quorum")
	}
	first, second := c.hosts[0], c.spare("node-2")
	first.kubectl("create configmap before")
	second.Write("/etc/k0s/token", first.Sh("k0s token create --role=controller --expiry=1h"))
	second.install("--token-file=/etc/k0s/token")
	second.configure("10.98.0.12")
	second.Sh("ip addr add 10.98.0.12/24 dev eth0; systemctl start k0scontroller")
	c.blames("peer-path-broken", "from node-1", "10.98.0.12")
	c.advises("The data on " + first.Address + " is sound")

	_, command, _ := strings.Cut(c.advice("peer-path-broken").Remedy, "run `muster run ")
	command, _, _ = strings.Cut(command, "`")
	second.crash()
	second.configure(second.Address)
	c.run(0, strings.Fields(command)...)
	c.expectWhole(2, second)
	c.expectOnEach("get configmap before -o name", "configmap/before")
}

func TestK0sIsRestoredByItselfAtAnotherAddress(t *testing.T) {
	t.Parallel()
	c := newK0s(t, "node-1")
	first, second := c.hosts[0], c.spare("node-2")
	first.Sh("k0s backup --save-path /root")
	c.Sh(fmt.Sprintf("ssh -F ssh_config %s 'sudo sh -c \"cat /root/k0s_backup*\"' | ssh -F ssh_config %s 'cat >/tmp/backup.tgz'",
		first.Address, second.Address))
	first.PowerOff()
	second.install()
	second.Sh("cd /root; k0s restore --config-out restored.yaml /tmp/backup.tgz; systemctl enable --now k0scontroller")
	c.Inventory(second.Address)
	c.blames("peer-address-drift", "etcd knows it at https://"+first.Address+":2380")
	c.Expect(0, append(strings.Fields(c.next())[1:], "--yes")...)
	list := second.Sh(second.etcdCommand("/v3/cluster/member/list", "{}"))
	if members := decodeMembers(t, list); members[0].PeerURLs[0] != "https://"+second.Address+":2380" {
		t.Errorf("the members are %v", members)
	}
	// The old host's object came with the backup.
	c.run(0, "repair-cr", "--allow-outage")
	c.finds()
}
