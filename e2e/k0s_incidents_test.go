package e2e

import (
	"fmt"
	"strings"
	"testing"

	"muster/internal/plan"
)

// These stage incidents from public reports. Each must be blamed on its true cause, and be cured by the advice.

func (c *k0sCluster) incidentsWithCertificates() {
	first, second, third := c.hosts[0], c.hosts[1], c.hosts[2]
	c.expectClean()

	c.redateAll("-358 days", "+7 days")
	c.blames("cert-expiring", "etcd/server.crt", "in 6 days")
	checkWrites := second.write()
	c.followsNext(plan.RenewCerts)
	checkWrites()

	// Open connections keep quorum.
	c.redateAll("-366 days", "-1 day")
	c.blames("cert-expired")
	c.followsNext(plan.RenewCerts)

	// Now they are lost too.
	c.redateAll("-366 days", "-1 day")
	for _, h := range []*controller{second, third} {
		h.Sh("kill $(cat /run/k0s/etcd.pid); sleep 6")
	}
	c.blames("cert-expired")
	c.followsNext(plan.RenewCerts)

	// The clock was ahead at the last start. Without curl, the served dates come through a forward.
	second.redateEtcd("+30 days", "+395 days")
	second.Sh("mv /usr/bin/curl /usr/bin/curl.off")
	c.blames("cert-not-yet-valid", "node-2")
	c.followsNext(plan.RenewCerts)
	second.Sh("mv /usr/bin/curl.off /usr/bin/curl")

	ca := first.Sh("openssl req -x509 -new -key /var/lib/k0s/pki/etcd/ca.key -subj /CN=example-etcd-ca -days 3650 " +
		"-addext keyUsage=critical,keyCertSign,cRLSign")
	for _, h := range c.hosts {
		h.Sh("cd " + h.dataDir + "/pki; echo '" + ca + "' >etcd/ca.crt; rm etcd/server.* etcd/peer.* apiserver-etcd-client.*")
	}
	c.restartAll()
	c.finds()
	third.redateEtcd("-366 days", "-1 day")
	third.crash()
	third.Sh("systemctl start k0scontroller")
	c.blames("cert-expired", "node-3")
	c.followsNext(plan.RenewCerts)
	c.finds()
	if now := third.Sh("cat " + third.dataDir + "/pki/etcd/ca.crt"); now != ca {
		c.t.Error("the CA has changed")
	}
}

func (c *k0sCluster) incidentsWithSpace() {
	first, second := c.hosts[0], c.hosts[1]
	for _, h := range c.hosts {
		h.setEtcdFlags(`quota-backend-bytes: "33554432"`)
	}
	c.restartAll()
	c.finds()
	first.fill(80, 900_000)
	c.blames("etcd-alarm", "NOSPACE", "the quota is 32 MiB")
	c.says(c.Muster("audit"), "edge: k0s, refuses writes")
	c.followsNext(plan.Defrag)
	first.await("k0s kubectl create configmap written" + orExists)

	for _, h := range c.hosts {
		h.configure(h.Address)
	}
	second.crash()
	second.Sh("cd /var/lib/k0s; mv etcd old; mkdir etcd; mount -t tmpfs -o size=300m,mode=700 tmpfs etcd; cp -a old/. etcd/")
	c.restartAll()
	c.finds()
	second.Sh("dd if=/dev/zero of=/var/lib/k0s/etcd/filler bs=1M || true")
	c.blames("disk-low", "/var/lib/k0s/etcd has 0 B free")
	first.fill(25, 900_000)
	c.blames("disk-low", "no space left on device")
	c.advises("Free space on /var/lib/k0s/etcd")
	second.Sh("rm /var/lib/k0s/etcd/filler")
	c.Until(func() string {
		if d := c.audit(); *d.HealthyVoters != 3 {
			return fmt.Sprint(d.Findings)
		}
		return ""
	})

	// The data goes back to a disk with room, for the next part.
	second.crash()
	second.Sh("cd /var/lib/k0s; rm -r old; cp -a etcd old; umount --lazy etcd; rmdir etcd; mv old etcd")
	second.start()
}

func TestK0sIncidentsThatKeepItFromStarting(t *testing.T) {
	t.Parallel()
	c := newK0s(t, "node-1", "node-2", "node-3")
	first, second, third := c.hosts[0], c.hosts[1], c.hosts[2]

	for flags, line := range map[string]string{
		`listen-peer-urls: "https://fd77::12:2380"`: "listen-peer-urls", `no-such-flag: x`: "no-such-flag",
	} {
		second.setEtcdFlags(flags)
		second.restart("true")
		c.blames("config-invalid", line)
		c.advises("Correct that flag of etcd on node-2")
	}
	// The wait is an hour, so only the failure can end it in time.
	c.says(c.Expect(6, "run", "restore-quorum", "--yes", "--wait", "1h"), "the start has failed: etcd on node-2")

	second.setEtcdFlags(`heartbeat-interval: "900"`)
	second.restart("true")
	c.Until(func() string {
		if f := c.audit().Findings; len(f) == 0 || !strings.Contains(f[0].Message, "heartbeat-interval") {
			return fmt.Sprint(f)
		}
		return ""
	})

	second.configure(second.Address)
	second.restart("sed -i 's/type: etcd/type: etdc/' /etc/k0s/k0s.yaml")
	c.blames("config-invalid", "etdc")
	c.advises("Correct /etc/k0s/k0s.yaml on node-2")

	second.configure(second.Address)
	second.restart("systemd-run --unit=squatter /usr/sbin/sshd -D -p 2380 -o PidFile=none; sleep 1")
	c.blames("port-in-use", "2380")
	second.Sh("systemctl stop squatter")
	c.finds()

	// The database is older than the raft snapshot.
	const db = "/var/lib/k0s/etcd/member/snap/db"
	second.setEtcdFlags(`snapshot-count: "20"`)
	second.restart("cp -p " + db + " /root/db.old")
	c.finds()
	first.fill(60, 10)
	second.restart("cp -p /root/db.old " + db)
	c.blames("data-damaged", "snapshot")
	const everyWAL = "for f in /var/lib/k0s/etcd/member/wal/*.wal; do "
	for _, damage := range []string{
		"head -c 8192 /dev/urandom | dd of=" + db + " conv=notrunc",
		"cp -p /root/db.old " + db + "; truncate -s 16K " + db,
		"cp -p /root/db.old " + db + "; " + everyWAL + "head -c 64 /dev/urandom | dd of=$f bs=1 seek=3000 conv=notrunc; done",
	} {
		second.restart(damage)
		c.blames("data-damaged")
	}
	// Random bytes mostly fail the CRC. These two spoil the first record's encoding, and then its length.
	second.restart(everyWAL + `printf '\017' | dd of=$f bs=1 seek=8 conv=notrunc; done`)
	c.blames("data-damaged", "wireType = 7 for field Type")
	second.restart(everyWAL + `printf '\177' | dd of=$f bs=1 seek=5 conv=notrunc; done`)
	c.blames("data-damaged", "cannot use none as id")
	c.followsNext(plan.Rejoin)

	old, moved := third.Address, strings.TrimSuffix(third.Address, "13")+"23"
	c.Sh(fmt.Sprintf("sed -n 's/^%s /%s /p' known_hosts >>known_hosts", old, moved))
	third.restart(fmt.Sprintf("ip addr del %s/16 dev eth0; ip addr add %s/16 dev eth0; ip route add default via 10.99.0.1", old, moved))
	c.Inventory(first.Address, second.Address, moved)
	c.blames("address-gone", old, moved)
	c.advises("Give " + old + " back")
	third.Sh("sed -i s/" + old + "/" + moved + "/g /etc/k0s/k0s.yaml")
	c.followsNext(plan.Rejoin)
}

func (c *k0sCluster) incidentsWithProxiesVersionsAndDivergedData() {
	first, third := c.hosts[0], c.hosts[2]
	const dropIn = "/etc/systemd/system/k0scontroller.service.d/proxy.conf"
	for _, h := range c.hosts {
		h.Write(dropIn, "[Service]\nEnvironment=HTTPS_PROXY=http://ops:PLANTED@10.99.0.1:3128 NO_PROXY=localhost,127.0.0.1\n")
	}
	c.restartAll()
	c.blames("peer-proxy", "10.99.0.1:3128", third.Address)
	c.advises("to NO_PROXY")
	c.Expect(3, "audit", "--bundle", "bundle.tar.gz")
	c.Sh("tar -xzOf bundle.tar.gz >all; grep -q component=etcd all; grep -q NO_PROXY=localhost all; ! grep PLANTED all")
	for _, h := range c.hosts {
		h.Sh("sed -i 's|127.0.0.1|&,10.99.0.0/16|' " + dropIn)
	}
	c.restartAll()
	c.finds()
	c.Expect(0, "audit", "--deep", "--fail-on", "critical")

	// One value is changed behind etcd's back, and keeps its length.
	first.kubectl("create configmap precious --from-literal=key=AAAAAAAAAAAAAAAA")
	third.await("grep -q AAAAAAAAAAAAAAAA " + third.dataDir + "/etcd/member/snap/db")
	third.crash()
	third.Sh("sed -i s/AAAAAAAAAAAAAAAA/BBBBBBBBBBBBBBBB/g " + third.dataDir + "/etcd/member/snap/db")
	third.start()
	c.finds()
	c.says(c.Expect(3, "audit", "--deep"), "CRITICAL data-diverged", "(node-3)", "Next: muster run rejoin")

	c.subtest("AnUpgradeThatHasStoppedHalfway", func() {
		later := c.laterK0s(">" + c.version.String())
		third.crash()
		third.Sh("cp --remove-destination " + later + " /usr/local/bin/k0s")
		third.start()
		c.blames("version-skew", "on "+third.Address)
		c.advises("Upgrade " + first.Address)
	})
}
