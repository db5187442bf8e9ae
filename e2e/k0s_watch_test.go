package e2e

import (
	"fmt"
	"strconv"
	"syscall"
	"testing"
	"time"
)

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
