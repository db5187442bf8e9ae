package probe

import (
	"strings"
	"testing"

	"muster/cluster"
	"muster/hostops/internal/script/scripttest"
)

func TestAKillIsForMemoryOnlyIfSomethingShowsIt(t *testing.T) {
	const kernel = "Memory cgroup out of memory: Killed process 71 (etcd) total-vm:11kB"
	for _, c := range []struct{ name, output, want string }{
		{"kernel-kills", "[ 4990.1] " + kernel, "the kernel logs: Memory cgroup out of memory: Killed process 71 (etcd)"},
		{"kernel-kills", "[ 12.5] " + kernel, ""},
		{"kernel-kills", "[ 4990.1] " + strings.Replace(kernel, "etcd", "k0s", 1), ""},
		{"unit-kills", "oom_kill 3", "the cgroup of its service has oom_kill 3"},
		{"unit-kills", "oom_kill 0", ""},
		{"log", "k0scontroller.service: Failed with result 'oom-kill'.", "systemd logs: result 'oom-kill'"},
	} {
		h := cluster.Host{Vitals: cluster.Vitals{Exit: cluster.Exit{Program: "etcd", Line: "signal: killed"}}}
		readMemoryKill(&h, scripttest.Parse(scripttest.Frames("uptime", "5000.0 1", c.name, c.output), ""))
		if exit := h.Vitals.Exit; !exit.Killed || exit.ForMemory != c.want {
			t.Errorf("%q gives %+v", c.output, exit)
		}
	}
}
