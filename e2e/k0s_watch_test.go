package e2e

import (
	"fmt"
	"strconv"
	"syscall"
	"testing"
	"time"
)

func (c *k0sCluster) watchSeesEachChange() {
	h := c.hosts[1]
	c.watchSeesACutAndAFreeze(h.Host)
	w := c.startWatch("--interval", "1s", "--audit-every", "1000")
	defer w.stop()
	for _, fault := range []struct{ code, spoil, mend string }{
		{"service-disabled", "systemctl disable k0scontroller", "systemctl enable k0scontroller"},
		{"hostname-drift", "hostname other", "hostname node-2"},
		{"config-invalid", "cp /etc/k0s/k0s.yaml /root; echo '  network: {provider: nonsense}' >>/etc/k0s/k0s.yaml", "cp /root/k0s.yaml /etc/k0s"},
	} {
		w.shows(fault.code, 1, func() { h.Sh(fault.spoil) })
		h.Sh(fault.mend)
	}
	w.shows("cr-status-stale", 2, h.makeStale)
	c.run(0, "repair-cr")
	w.shows("learner-stuck", 2, func() {
		h.Sh(h.etcdCommand("/v3/cluster/member/add", `{"isLearner":true,"peerURLs":["https://`+h.Address+`:2390"]}`))
	})
	c.run(0, "remove-learner", "--settle", "1s")
	w.awaitRecheck()
}

// BenchmarkK0sWatch reads the process's own metrics after 50, 250 and 500 rounds.
// In between, it must repair an object that goes stale.
func BenchmarkK0sWatch(b *testing.B) {
	c := newK0s(b, "node-1", "node-2", "node-3")
	metric := func(name string) float64 {
		value, _ := strconv.ParseFloat(c.Sh("curl -s 127.0.0.1:9797/metrics | sed -n 's/^"+name+" //p'"), 64)
		return value
	}
	for b.Loop() {
		watch := c.Command("watch", "--interval", "10ms", "--repair", "repair-cr", "--repair-interval", "0s")
		if err := watch.Start(); err != nil {
			b.Fatal(err)
		}
		for _, round := range []float64{50, 250, 500} {
			for metric("muster_watch_rounds_total") < round {
				time.Sleep(time.Second)
			}
			b.ReportMetric(metric("process_resident_memory_bytes")/1e6, fmt.Sprint("MB@", round))
			b.ReportMetric(metric("process_open_fds"), fmt.Sprint("fds@", round))
			b.ReportMetric(metric("go_goroutines"), fmt.Sprint("goroutines@", round))
			if round == 250 {
				c.hosts[2].makeStale()
			}
		}
		repairs := metric(`muster_watch_repairs_total{outcome="applied"}`)
		if watch.Process.Signal(syscall.SIGTERM) != nil || watch.Wait() != nil || repairs != 1 {
			b.Errorf("%v repairs, and %v", repairs, watch.ProcessState)
		}
		c.finds()
	}
	b.ReportMetric(0, "ns/op")
}
