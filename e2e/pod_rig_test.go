package e2e

import (
	_ "embed"
	"fmt"
	"slices"
	"strings"

	"muster/internal/testbed"
)

//go:embed testdata/kubelet
var kubelet string

// A podCluster is real etcd, laid out on its hosts as kubeadm or OpenShift lays it out.
type podCluster struct {
	site
	layout  layout
	masters []*master
}

// A layout gives the paths of a distribution. NAME stands for the host's name.
type layout struct {
	manifest, ca, cert string
	// install is a script that leaves the distribution's other traces.
	install string
}

type master struct {
	*testbed.Host
	cluster *podCluster
}

func newPodCluster(s site, l layout, names ...string) *podCluster {
	s.t.Helper()
	c := &podCluster{site: s, layout: l}
	for _, name := range names {
		c.masters = append(c.masters, c.machine(name))
	}
	// One certificate serves every host that the site may come to have.
	s.Sh(`subnet=` + c.masters[0].Address + `; new='openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -days 365'
		$new -subj /CN=etcd-ca -keyout ca.key -out ca.crt
		$new -subj /CN=etcd -keyout etcd.key -out etcd.crt -CA ca.crt -CAkey ca.key -addext basicConstraints=CA:FALSE \
			-addext "subjectAltName=IP:127.0.0.1$(seq -s '' -f ",IP:${subnet%.*}.%g" 11 30)"`)
	for _, m := range c.masters {
		m.runEtcd("new")
	}
	c.masters[0].etcdctl("endpoint health")
	return c
}

func (c *podCluster) machine(name string) *master {
	m := &master{c.Host(name).Serve("LogLevel VERBOSE"), c}
	m.Sh(c.layout.install)
	return m
}

func (m *master) peerURL() string { return "https://" + m.Address + ":2380" }

func (m *master) cert() string { return strings.ReplaceAll(m.cluster.layout.cert, "NAME", m.Name) }

func (m *master) runEtcd(state string) {
	c := m.cluster
	m.Sh(fmt.Sprintf("cd %s; install -D ca.crt %s; install -D etcd.crt %s.crt; install -m 600 etcd.key %[3]s.key",
		c.Dir, c.layout.ca, m.cert()))
	var peers []string
	for _, peer := range c.masters {
		peers = append(peers, peer.Name+"="+peer.peerURL())
	}
	flags := []string{
		"name=" + m.Name, "data-dir=/var/lib/etcd", "initial-cluster=" + strings.Join(peers, ","), "initial-cluster-state=" + state,
		"initial-advertise-peer-urls=" + m.peerURL(), "listen-peer-urls=" + m.peerURL(),
		"advertise-client-urls=https://" + m.Address + ":2379", "listen-client-urls=https://127.0.0.1:2379,https://" + m.Address + ":2379",
	}
	for _, side := range []string{"", "peer-"} {
		flags = append(flags, side+"client-cert-auth=true", side+"trusted-ca-file="+c.layout.ca,
			side+"cert-file="+m.cert()+".crt", side+"key-file="+m.cert()+".key")
	}
	m.Write(c.layout.manifest, "kind: Pod\nspec:\n  containers:\n  - command:\n    - etcd\n    - --"+strings.Join(flags, "\n    - --")+"\n")
	m.Write("/usr/bin/kubelet", kubelet)
	m.Sh("pgrep -x kubelet || setsid -f kubelet </dev/null >/dev/null 2>&1")
}

// etcdctl tries until it succeeds, since etcd declines changes for a while after each.
func (m *master) etcdctl(args string) (out string) {
	m.cluster.t.Helper()
	m.cluster.Until(func() string {
		var err error
		if out, err = m.Try(fmt.Sprintf("etcdctl --endpoints https://127.0.0.1:2379 --cacert %s --cert %s.crt --key %[2]s.key %s",
			m.cluster.layout.ca, m.cert(), args)); err != nil {
			return err.Error()
		}
		return ""
	})
	return out
}

// join adds the machine as a learner and starts it, and returns its ID.
func (c *podCluster) join(m *master) string {
	c.t.Helper()
	added := c.masters[0].etcdctl(fmt.Sprintf("member add %s --learner --peer-urls %s", m.Name, m.peerURL()))
	c.masters = append(c.masters, m)
	m.runEtcd("existing")
	return strings.Fields(added)[1]
}

func (c *podCluster) promote(id string) { c.masters[0].etcdctl("member promote " + id) }

// forget is for a machine whose member has been removed.
func (c *podCluster) forget(m *master) {
	c.masters = slices.DeleteFunc(slices.Clone(c.masters), func(other *master) bool { return other == m })
}

func (m *master) powerOff() { m.Sh("pkill -x kubelet; pkill -9 -x etcd || true; pkill sshd") }

// expectMembers asks etcd directly, so that the test does not rely on muster's word.
func (c *podCluster) expectMembers(want ...string) {
	c.t.Helper()
	var got []string
	for line := range strings.Lines(c.masters[0].etcdctl("member list")) {
		fields := strings.Split(strings.TrimSpace(line), ", ")
		got = append(got, fields[2]+map[string]string{"true": " (learner)"}[fields[5]])
	}
	if slices.Sort(got); !slices.Equal(got, want) {
		c.t.Errorf("the members are %q, want %q", got, want)
	}
}

// list writes the inventory. Each extra line belongs to the cluster.
func (c *podCluster) list(extra ...string) {
	var addresses []string
	for _, m := range c.masters {
		addresses = append(addresses, m.Address)
	}
	c.Inventory(strings.Join(append([]string{strings.Join(addresses, "\n  - ")}, extra...), "\n  "))
}

// expectOneCommandEach audits a healthy cluster, and counts what sshd was asked to run.
func (c *podCluster) expectOneCommandEach(distribution string) {
	c.t.Helper()
	c.finds()
	c.Sh("truncate -s 0 */own/var/log/sshd.log")
	c.says(c.Expect(0, "audit", "--all"), distribution)
	for _, m := range c.masters {
		if n := m.Sh("grep -ac 'Starting session' /var/log/sshd.log"); n != "1" {
			c.t.Errorf("an audit ran %s commands on %s", n, m.Name)
		}
	}
}
