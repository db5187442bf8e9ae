package e2e

import (
	"bytes"
	"fmt"
	"os/exec"
	"slices"
	"strings"
	"testing"
	"time"
)

// A contender is one tool's way to do the job. check is given its output.
type contender struct {
	name, script string
	check        func(output string) bool
}

type sample struct{ wall, cpu, megabytes float64 }

// measure goes through GNU time, because a child's peak memory as Go reports
// it is never below that of the test process which started it.
func (s site) measure(c contender) (m sample) {
	s.t.Helper()
	var output bytes.Buffer
	command := exec.Command("time", "-q", "-f", "%U %S %M", "-o", "usage", "sh", "-c", "exec env "+c.script)
	command.Dir, command.Stdout, command.Stderr = s.Dir, &output, &output
	began := time.Now()
	_ = command.Run()
	m.wall = time.Since(began).Seconds()
	var user, system float64
	if _, err := fmt.Sscan(s.Sh("cat usage"), &user, &system, &m.megabytes); err != nil || !c.check(output.String()) {
		s.t.Fatalf("%s failed (%v): %s", c.name, err, output.Bytes()[max(0, output.Len()-4000):])
	}
	m.cpu, m.megabytes = user+system, m.megabytes*1024/1e6
	return m
}

// race runs the contenders in turn, round after round, so that each meets the
// same noise, and reports the medians.
func (s site) race(b *testing.B, hosts int, contenders ...contender) {
	b.Helper()
	samples := make([][]sample, len(contenders))
	for b.Loop() {
		for i, c := range contenders {
			samples[i] = append(samples[i], s.measure(c))
		}
	}
	b.ReportMetric(0, "ns/op")
	for i, c := range contenders {
		b.ReportMetric(median(samples[i], func(m sample) float64 { return m.wall }), c.name+"-s")
		b.ReportMetric(median(samples[i], func(m sample) float64 { return m.cpu })*1000/float64(hosts), c.name+"-cpu-ms/host")
		b.ReportMetric(median(samples[i], func(m sample) float64 { return m.megabytes }), c.name+"-MB")
	}
}

func median(samples []sample, of func(sample) float64) float64 {
	var values []float64
	for _, m := range samples {
		values = append(values, of(m))
	}
	slices.Sort(values)
	return values[len(values)/2]
}

func occurs(n int, text string) func(string) bool {
	return func(output string) bool { return strings.Count(output, text) == n }
}

func silent(output string) bool { return output == "" }

// fleetOf writes an inventory in clusters of the given size, and a plain list.
func (s site) fleetOf(addresses []string, size int) {
	inventory := []string{"apiVersion: muster/v1\nkind: Fleet\nclusters:"}
	for hosts := range slices.Chunk(addresses, size) {
		inventory = append(inventory, fmt.Sprintf("- {name: c%d, hosts: [%s]}", len(inventory), strings.Join(hosts, ", ")))
	}
	s.Write("fleet.yaml", strings.Join(inventory, "\n"))
	s.Write("hosts", strings.Join(addresses, "\n")+"\n")
}
