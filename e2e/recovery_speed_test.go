package e2e

import (
	"fmt"
	"os/exec"
	"regexp"
	"strconv"
	"strings"
	"testing"
	"time"

	"muster/internal/testbed"
)

// recoverScript takes the steps of recover up to the start, with no guard.
func (h *controller) recoverScript(etcdutl string) string {
	return fmt.Sprintf(`systemctl stop k0scontroller; systemctl disable k0scontroller
		cd %[1]s/etcd; rm -rf copy new; mkdir copy; cp -a member copy; cd copy
		PATH=%[1]s/bin:$PATH etcd --data-dir=. --force-new-cluster --heartbeat-interval=20 --election-timeout=200 \
			--listen-peer-urls=unix://peer:0 --listen-client-urls=unix://client:0 --advertise-client-urls=unix://client:0 >log 2>&1 &
		until grep -qs 'ready to serve client' log; do sleep 0.1; done
		kill $!; wait; cd ..
		%[2]s snapshot restore copy/member/snap/db --skip-hash-check --data-dir new --name %[3]s --initial-cluster %[3]s=https://%[4]s:2380 \
			--initial-advertise-peer-urls https://%[4]s:2380 --initial-cluster-token t$(date +%%s) --bump-revision 1000000000 --mark-compacted 2>&1
		mv member old$(date +%%s); mv new/member .; rm -r copy new; sync
		systemctl enable k0scontroller; systemctl start k0scontroller
		`, h.dataDir, etcdutl, h.object(), h.Address) + h.awaitScript()
}

// BenchmarkK0sRecover makes three controllers whole after two have lost their data, by muster and by a script.
func BenchmarkK0sRecover(b *testing.B) {
	c := newK0s(b, "node-1", "node-2", "node-3")
	survivor, lost := c.hosts[0], c.hosts[1:]
	etcdutl := c.share("etcdutl")[0]
	byScript := func() {
		for _, h := range lost {
			c.byHand(h, "systemctl stop k0scontroller; systemctl disable k0scontroller")
		}
		c.byHand(survivor, survivor.recoverScript(etcdutl))
		for _, h := range lost {
			token := c.Sh("ssh -F ssh_config " + survivor.Address + " sudo k0s token create --role=controller --expiry=10m")
			c.byHand(h, "echo "+token+" >/etc/k0s/token; systemctl enable k0scontroller; systemctl start k0scontroller\n"+h.awaitScript())
		}
	}
	var times [2][]sample
	for b.Loop() {
		for i, whole := range []func(){func() { c.run(0, "recover", "--allow-data-loss") }, byScript} {
			for _, h := range lost {
				h.crash()
				h.Sh("rm -r " + h.dataDir)
			}
			c.planWhenLeaderless()
			began := time.Now()
			whole()
			times[i] = append(times[i], sample{wall: time.Since(began).Seconds()})
			b.Logf("%s: %.1f s", []string{"muster", "script"}[i], time.Since(began).Seconds())
			c.expectWhole(3, survivor)
		}
	}
	b.ReportMetric(0, "ns/op")
	for i, unit := range []string{"muster-s", "script-s"} {
		b.ReportMetric(median(times[i], func(m sample) float64 { return m.wall }), unit)
	}
}

var heapAtCollection = regexp.MustCompile(`(\d+)->(\d+)->\d+ MB`)

// peakHeap runs muster, and reads from the collector's trace how large the heap has been.
// The resident size would count the pages of the database, which bbolt maps.
func (s site) peakHeap(command *exec.Cmd) (megabytes, seconds float64) {
	s.t.Helper()
	command.Env = append(command.Environ(), "GODEBUG=gctrace=1")
	run := s.Finish(command)
	if run.Exit != 0 {
		s.t.Fatal(heapAtCollection.ReplaceAllString(run.Stdout, ""))
	}
	for _, match := range heapAtCollection.FindAllStringSubmatch(run.Stderr, -1) {
		mebibytes, _ := strconv.ParseFloat(match[2], 64)
		megabytes = max(megabytes, mebibytes*(1<<20)/1e6)
	}
	return megabytes, run.Took.Seconds()
}

// BenchmarkK0sLargeDatabase backs up, drills and restores one controller with 2 GB of random values.
func BenchmarkK0sLargeDatabase(b *testing.B) {
	c := newK0s(b, "node-1")
	h := c.hosts[0]
	h.growTo2GB("head -c 1000000 /dev/urandom")
	for b.Loop() {
		c.Sh("rm -rf backups")
		heap, seconds := c.peakHeap(c.Command("backup", "--to", "backups"))
		b.ReportMetric(heap, "backup-heap-MB")
		b.ReportMetric(seconds, "backup-s")
		heap, seconds = c.peakHeap(exec.Command(testbed.Muster(), "backups", "verify", c.Path("backups")))
		b.ReportMetric(heap, "drill-heap-MB")
		b.ReportMetric(seconds, "drill-s")
		heap, seconds = c.peakHeap(c.Command("run", "restore", "--yes", "--allow-data-loss", "--snapshot", c.Sh("ls backups/*.gz")))
		b.ReportMetric(heap, "restore-heap-MB")
		b.ReportMetric(seconds, "restore-s")
	}
	size, _ := strconv.ParseFloat(h.Sh("stat -c %s "+h.dataDir+"/etcd/member/snap/db"), 64)
	b.ReportMetric(size/1e6, "database-MB")
	b.ReportMetric(0, "ns/op")
}

// growTo2GB takes a command that prints a megabyte.
func (h *controller) growTo2GB(value string) {
	h.setEtcdFlags(`quota-backend-bytes: "8589934592"`)
	h.cluster.restartAll()
	h.cluster.finds()
	put := strings.Replace(h.etcdCommand("/v3/kv/put", "BODY"), "'BODY'", "@-", 1)
	h.Sh(`for i in $(seq 2000); do
		{ printf '{"key":"%s","value":"' $(printf /filler/$i | base64); ` + value + ` | base64 -w0; echo '"}'; } | ` + put + ` >/dev/null
	done`)
}
