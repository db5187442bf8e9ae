package probe

import (
	"fmt"
	"path"
	"regexp"
	"strconv"
	"strings"
	"time"

	"muster/cluster"
	"muster/hostops/internal/logs"
	"muster/hostops/internal/script"
)

var (
	bySIGKILL  = regexp.MustCompile(`signal: killed|status=9/KILL`)
	kernelKill = regexp.MustCompile(`(?m)^(?:\[ *([\d.]+)\])?.*?((?:Memory cgroup out|Out) of memory.*?)?(Killed process \d+ \(([\w-]+)\))`)
	bySystemd  = regexp.MustCompile(`(?m)(A process of this unit has been killed by the OOM killer|systemd-oomd killed .*|result 'oom-kill')`)
)

// recentKill is longer than the five minutes that a kubelet may wait between two starts.
const recentKill = 10 * time.Minute

// readMemoryKill says whether the program that has last ended was killed, and whether for memory.
// A pod's log does not show a kill, so there the kernel's line is the only sign.
func readMemoryKill(h *cluster.Host, found script.Answers) {
	exit := &h.Vitals.Exit
	if exit.Line == "" && h.Pod.Manifest != "" && !h.Etcd.Running && killedByKernel(found, "etcd") != "" {
		*exit = cluster.Exit{Program: "etcd", Line: "signal: killed", Repeated: path.Base(found.Fact("log-file")) != "0.log"}
	}
	if exit.Killed = bySIGKILL.MatchString(exit.Line); !exit.Killed {
		return
	}
	kills, _ := strconv.Atoi(strings.TrimPrefix(found.Fact("unit-kills"), "oom_kill "))
	switch kernel, systemd := killedByKernel(found, exit.Program), bySystemd.Find(found["log"].Stdout); {
	case kernel != "":
		exit.ForMemory = "the kernel logs: " + kernel
	case kills > 0:
		exit.ForMemory = fmt.Sprint("the cgroup of its service has oom_kill ", kills)
	case systemd != nil:
		exit.ForMemory = "systemd logs: " + logs.Quote(string(systemd))
	}
}

func killedByKernel(found script.Answers, program string) (line string) {
	for _, match := range kernelKill.FindAllStringSubmatch(string(found["kernel-kills"].Stdout), -1) {
		at, undated := time.ParseDuration(match[1] + "s")
		if match[4] == program && (undated != nil || uptime(found, "uptime")-at < recentKill) {
			line = script.Printable(match[2] + match[3])
		}
	}
	return line
}
