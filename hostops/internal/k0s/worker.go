package k0s

import (
	"context"
	_ "embed"
	"strconv"
	"strings"
	"time"

	"muster/cluster"
	"muster/hostops/internal/probe"
	"muster/hostops/internal/script"
	"muster/inventory"
)

//go:embed worker.sh
var workerScript string

// ReadWorker reads what an upgrade demands of a worker. A host without the k0sworker service has no distribution.
// Its facts count all the same, since k0sctl installs it in the same run.
func ReadWorker(ctx context.Context, session *script.Session, listed inventory.Host) cluster.Host {
	found, failure := session.Read(ctx, script.Job{
		Inputs:     script.Inputs{"limit": strconv.Itoa(session.Dialer.CommandSeconds())},
		Privileged: probe.HelpersScript + pathsScript + kubeletScript + workerScript,
	})
	h := cluster.Host{ID: cluster.HostID(listed.ID()), Address: listed.Address, Worker: true, Failure: failure}
	if failure == nil {
		readWorker(&h, found)
	}
	return h
}

func readWorker(h *cluster.Host, found script.Answers) {
	words := strings.Fields(string(found["service-command"].Stdout))
	h.Hostname = found.Fact("hostname")
	h.Vitals.Time = time.Now().UTC().Truncate(time.Second)
	h.K0s = cluster.Controller{Workloads: true, Kubelet: readKubelet(found, words, config{}), Flags: flagNames(words, config{})}
	h.K0s.Kubelet.Profile = script.Printable(profileOf(words))
	h.Distribution = cluster.NoDistribution
	if found.Fact("service-init") != "" {
		h.Distribution = cluster.K0s
		h.K0s.DiskVersion = found.Fact("version")
	}
}
