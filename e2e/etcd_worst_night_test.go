package e2e

import (
	"fmt"
	"strings"
	"testing"

	"muster/agent"
	"muster/internal/plan"
	"muster/internal/testbed"
)

const markKey = "bWFyaw=="

// clusterIDs has an entry for each member that could take a write. It fails the test unless all are of the one real cluster.
func (c *plainCluster) clusterIDs() []string {
	c.t.Helper()
	return c.site.clusterIDs(c.hosts, func(h *testbed.Machine) string { return "curl " + c.tls + " " + c.url(h, 2379) }, markKey)
}

// loseData leaves the service to start again by itself, as it would after a new disk was mounted.
func loseData(h *testbed.Machine, dataDir string) {
	h.Sh("systemctl stop etcd; rm -r " + dataDir + "/member; systemctl start --no-block etcd")
}

func (c *plainCluster) expectNewCluster(oldID string) {
	c.t.Helper()
	c.expectMembers(3)
	if ids := c.clusterIDs(); len(ids) != 3 || ids[0] == oldID {
		c.t.Errorf("the cluster was %s, and is %q", oldID, ids)
	}
	c.finds()
}

// worstNight takes a cluster through rejoin, recover and restore. write stores a name, and stored lists all of them.
// beginWatch returns what fails the test unless a watch from that moment is told to list again.
func (c *plainCluster) worstNight(dataDir string, write func(name string), stored func() string, beginWatch func() func()) {
	first, second, third := c.hosts[0], c.hosts[1], c.hosts[2]
	onlyOne := func(plan.Step) { c.clusterIDs() }
	c.call("kv/put", `{"key":"`+markKey+`"}`)
	c.finds()
	write("in-the-backup")
	file := testbed.Decode[agent.Backups](c.Site, c.Expect(0, "backup", "--to", "backups", "-o", "json")).Clusters[0].File

	loseData(third, dataDir)
	c.advice("data-damaged")
	c.advises("muster run rejoin")
	c.Expect(0, "plan", "rejoin", "--member", "etcd3", "--out", "plan.json")
	c.killAtEveryStep(first.Host, onlyOne)
	c.finds()

	write("after-the-backup")
	checkWatch, oldID := beginWatch(), c.clusterIDs()[0]
	first.Sh("systemctl stop etcd")
	write("the-final-one")
	third.Sh("systemctl stop etcd; dd if=/dev/urandom of=" + dataDir + "/member/snap/db bs=4096 count=4 conv=notrunc; " +
		"systemctl start --no-block etcd")
	loseData(first, dataDir)
	c.advice("majority-lost")
	c.says(c.planWhenLeaderless(), "newest survivor etcd2")
	c.killAtEveryStep(second.Host, onlyOne)
	c.expectNewCluster(oldID)
	checkWatch()
	if got := stored(); !strings.Contains(got, "after-the-backup") || !strings.Contains(got, "the-final-one") {
		c.t.Errorf("a write is gone: %s", got)
	}

	checkWatch, oldID = beginWatch(), c.clusterIDs()[0]
	c.Expect(0, append([]string{"plan", "--out", "plan.json"}, restoreOf(file)...)...)
	c.killAtEveryStep(second.Host, onlyOne)
	c.expectNewCluster(oldID)
	checkWatch()
	if got := stored(); !strings.Contains(got, "in-the-backup") || strings.Contains(got, "after-the-backup") {
		c.t.Errorf("this is not the backup: %s", got)
	}

	for _, h := range c.hosts {
		h.Sh("systemctl stop etcd")
	}
	for _, h := range c.hosts {
		loseData(h, dataDir)
	}
	c.run(0, restoreOf(file)...)
	c.expectNewCluster(oldID)
	c.expectClean()
}

// An API server that muster does not restart must notice the new cluster by itself.
func TestDebiansEtcdRejoinsRecoversAndRestores(t *testing.T) {
	t.Parallel()
	c := newDebianEtcd(newSite(t))
	c.finds()
	var endpoints []string
	for _, h := range c.hosts {
		endpoints = append(endpoints, c.url(h, 2379))
	}
	a := newAPIOn(c.site, c.Host("api"), strings.Join(endpoints, ","))
	c.worstNight("/var/lib/etcd/default",
		func(name string) { a.await("create configmap " + name + orExists) },
		func() string { return a.kubectl("get --raw '/api/v1/namespaces/default/configmaps?resourceVersion=0'") },
		func() func() {
			check := c.beginWatch(a.kubectl)
			return func() {
				a.await("create configmap --dry-run=server probe")
				check(a.kubectl)
			}
		})

	// With passwords on, the members are as healthy as before.
	c.call("auth/user/add", `{"name":"root","password":"only-for-tests"}`)
	c.call("auth/role/add", `{"name":"root"}`)
	c.call("auth/user/grant", `{"user":"root","role":"root"}`)
	c.call("auth/enable", "{}")
	if d := c.finds(); *d.HealthyVoters != 3 {
		t.Errorf("got %+v", d)
	}
}

func TestAnEtcdWithTheDefaultSettingsTakesOnlyABackupThatIsShownToBeItsOwn(t *testing.T) {
	t.Parallel()
	s := newSite(t)
	h := s.Machine("etcd1")
	s.Inventory(h.Address)
	s.Sh("cp /usr/bin/etcd /lib/systemd/system/etcd.service .")
	h.Write("/etc/default/etcd", "ETCD_INITIAL_ADVERTISE_PEER_URLS=http://localhost:2380\n")
	h.Sh(fmt.Sprintf(`useradd --system etcd; install -d -m 700 -o etcd /var/lib/etcd
		cp %s /usr/bin; cp %s /lib/systemd/system; systemctl daemon-reload; systemctl enable --now etcd`, s.Path("etcd"), s.Path("etcd.service")))
	file := testbed.Decode[agent.Backups](s.Site, s.Expect(0, "backup", "--to", "backups", "-o", "json")).Clusters[0].File
	s.Sh("cp " + file + " bare.db")
	s.refuses(plan.RefusedSnapshotForeign, restoreOf("bare.db")...)
	s.run(0, restoreOf(file)...)
	h.Sh("systemctl stop etcd; mv /var/lib/etcd/default/member /root")
	s.run(0, restoreOf("bare.db")...)
}

func TestKubespraysEtcdRejoinsRecoversAndRestores(t *testing.T) {
	t.Parallel()
	c := newKubesprayEtcd(newSite(t))
	etcdctl := func(args string) string {
		return fmt.Sprintf("etcdctl --endpoints %s %s %s", c.url(c.hosts[1], 2379), strings.ReplaceAll(c.tls, etcdPKI, "pki"), args)
	}
	c.worstNight("/var/lib/etcd",
		func(name string) {
			c.Sh("for i in 1 2 3; do " + etcdctl("put /names/"+name+" 1") + " && exit; done; exit 1")
		},
		func() string { return c.Sh(etcdctl("get --prefix /names/")) },
		func() func() {
			revision := c.Sh(etcdctl("get mark -w fields") + ` | sed -n 's/^"Revision" : //p'`)
			return func() {
				c.Sh("timeout 5 " + etcdctl("watch --prefix /names/ --rev "+revision) + " 2>&1 | grep 'has been compacted'")
			}
		})
}
