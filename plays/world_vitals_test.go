package plays

import (
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/dustin/go-humanize"

	"muster/cluster"
)

const day = 24 * time.Hour

var worldTime = time.Date(2030, 6, 1, 12, 0, 0, 0, time.UTC)

// examine gives a host the vitals of a healthy one. Without this event, a world's observation has none.
func (n *node) examine() {
	v := &n.host.Vitals
	*v = cluster.Vitals{
		Time: worldTime, Offset: &cluster.ClockOffset{AtMost: 50 * time.Millisecond}, Process: cluster.EtcdProcess{Start: "first"},
		FileSystems: []cluster.FileSystem{{Mount: "/var", Size: 100 << 30, Free: 50 << 30, Inodes: 1e6, FreeInodes: 9e5}},
	}
	for file, use := range map[string]cluster.CertUse{
		"etcd/ca": cluster.CertCA, "etcd/peer": cluster.CertEtcdPeer, "server": cluster.CertAPIServer,
	} {
		v.Certificates = append(v.Certificates, cluster.Certificate{
			File: "/pki/" + file + ".crt", Use: use, NotBefore: worldTime.Add(-400 * day), NotAfter: worldTime.Add(300 * day),
			Issuer: "etcd-ca", Renewable: use != cluster.CertCA,
		})
	}
	slices.SortFunc(v.Certificates, func(a, b cluster.Certificate) int { return strings.Compare(a.File, b.File) })
	n.database = cluster.Status{Version: "3.6.7", DBSize: 20 << 20, DBSizeInUse: 19 << 20, DBQuota: 2 << 30, Revision: 500}
}

// happenToVitals applies "VERB HOST VALUE...". The host may be "all".
func (w *world) happenToVitals(t *testing.T, words []string) bool {
	t.Helper()
	if words[0] == "autopilot-moved" {
		w.autopilotMoved = worldTime.Add(-span(t, words[1]))
		return true
	}
	known := false
	for _, n := range w.nodes {
		if event := n.vitalEvents(t, words[2:])[words[0]]; event != nil && (words[1] == "all" || words[1] == string(n.host.ID)) {
			event()
			known = true
		}
	}
	return known
}

func (n *node) vitalEvents(t *testing.T, values []string) map[string]func() {
	t.Helper()
	v := &n.host.Vitals
	// A certificate is named by a part of its file. Without one, every leaf is meant.
	eachCert := func(edit func(*cluster.Certificate)) func() {
		return func() {
			for i, c := range v.Certificates {
				if values[1] == "" && c.Use != cluster.CertCA || values[1] != "" && strings.Contains(c.File, values[1]) {
					edit(&v.Certificates[i])
				}
			}
		}
	}
	deep := func() *cluster.Deep {
		if v.Deep == nil {
			v.Deep = &cluster.Deep{Seconds: 10, Hash: cluster.Hash{Revision: 500, Sum: 1}}
		}
		return v.Deep
	}
	exit := func(repeated bool) func() {
		return func() {
			v.Exit = cluster.Exit{Program: values[0], Line: strings.TrimSpace(strings.Join(values[1:], " ")), Repeated: repeated}
			n.crashing = values[0] != "kube-apiserver"
		}
	}
	return map[string]func(){
		"examine": n.examine,
		"leftover": func() {
			age := span(t, values[0])
			n.host.Leftovers = nil
			for _, path := range strings.Fields(strings.Join(values[1:], " ")) {
				leftover := cluster.Leftover{Path: path, Size: 80 << 20, Time: worldTime.Add(-age), AgeSeconds: int64(age.Seconds())}
				n.host.Leftovers = append(n.host.Leftovers, leftover)
			}
		},
		"certs-end":   eachCert(func(c *cluster.Certificate) { c.NotAfter = worldTime.Add(span(t, values[0])) }),
		"certs-begin": eachCert(func(c *cluster.Certificate) { c.NotBefore = worldTime.Add(span(t, values[0])) }),
		"issuer":      eachCert(func(c *cluster.Certificate) { c.Issuer, c.Renewable = values[0], values[0] != "outside" }),
		"serve":       eachCert(func(c *cluster.Certificate) { c.ServedUntil = c.NotAfter }),
		"no-key":      eachCert(func(c *cluster.Certificate) { c.KeyMissing = true }),
		"old-certs":   func() { v.OldCertsLoaded = true },
		"new-pods":    func() { v.Process.Start += "+" },
		"unaskable":   func() { n.host.Etcd.Access, n.host.Etcd.Problem = cluster.AccessNone, "certificate has expired" },
		"askable":     func() { n.host.Etcd.Access, n.host.Etcd.Problem = cluster.AccessCurl, "" },
		"clock": func() {
			v.Offset = &cluster.ClockOffset{AtLeast: span(t, values[0]), AtMost: span(t, values[1])}
			v.Time = worldTime.Add(v.Offset.AtLeast)
		},
		"exits":      exit(true),
		"exits-once": exit(false),
		"free":       func() { v.FileSystems[0].Free = size(t, values[0]) },
		"inodes":     func() { v.FileSystems[0].FreeInodes = size(t, values[0]) },
		"no-df":      func() { v.FileSystems, v.NotChecked = nil, []string{"free space, since `df` did not work"} },
		"database":   func() { n.database.DBSize, n.database.DBSizeInUse = size(t, values[0]), size(t, values[1]) },
		"contents": func() {
			n.host.Etcd.Contents = &cluster.Contents{Live: size(t, values[0]), Largest: []cluster.KindSize{
				{Resource: "reports.example.com", Bytes: size(t, values[1]), Objects: 7000},
				{Bytes: 150 << 20},
				{Resource: "pods", Bytes: 1 << 20, Objects: 90},
			}}
		},
		"compacted":   func() { n.database.CompactRevision = n.database.Revision },
		"etcd":        func() { n.database.Version = values[0] },
		"etcd-flag":   func() { n.host.K0s.EtcdFlags = append(n.host.K0s.EtcdFlags, values[0]) },
		"cgroups":     func() { n.host.K0s.Workloads, n.host.K0s.Kubelet.Cgroups = true, number(t, values[0]) },
		"allows-v1":   func() { n.host.K0s.Kubelet.AllowsCgroupV1 = true },
		"skips-check": func() { n.host.K0s.Kubelet.SkipsPreflight = true },
		"drop-in":     func() { n.host.K0s.Kubelet.OldDropIns = []string{values[0] + " has version = 2"} },
		"proxy":       func() { v.Process.Proxy, v.Process.NoProxy = "proxy:3128", values[0] },
		"http-proxy":  func() { v.Process.HTTPProxy, v.Process.NoProxy = "plain:3128", values[0] },
		"forced-by":   func() { v.ForcedBy = values[0] },
		"runs-forced": func() { v.Process.Forced = true },
		"defrags":     func() { v.Defragmenting, v.DefragService = values[0] == "", values[0] },
		"deep":        func() { deep() },
		"fsync":       func() { deep().Fsync, deep().Elections = span(t, values[0]), number(t, values[1]) },
		"hash":        func() { deep().Hash.Sum = uint32(number(t, values[0])) },
		"hash-from":   func() { deep().Hash.CompactRevision = size(t, values[0]) },
		"hash-fails":  func() { deep().Hash.Problem = "timed out" },
		"lacks":       func() { deep().Hash = cluster.Hash{Revision: 500, Missing: true} },
	}
}

func span(t *testing.T, text string) time.Duration {
	t.Helper()
	if days, err := strconv.Atoi(strings.TrimSuffix(text, "d")); err == nil {
		return time.Duration(days) * day
	}
	d, err := time.ParseDuration(text)
	if err != nil {
		t.Fatal(err)
	}
	return d
}

func size(t *testing.T, text string) int64 {
	t.Helper()
	n, err := humanize.ParseBytes(text)
	if err != nil {
		t.Fatal(err)
	}
	return int64(n)
}
