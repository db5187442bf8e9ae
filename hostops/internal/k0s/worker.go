package k0s

import (
	"context"
	_ "embed"
	"encoding/base64"
	"encoding/json"
	"strconv"
	"strings"
	"time"

	"muster/cluster"
	"muster/hostops/internal/etcd"
	"muster/hostops/internal/probe"
	"muster/hostops/internal/rebuild"
	"muster/hostops/internal/script"
	"muster/inventory"
)

//go:embed worker.sh
var workerScript string

// ReadWorker reads what an upgrade needs to know of a worker. A host without the k0sworker service has no distribution.
// Its facts count for the verdict all the same, since k0sctl installs it in the same run.
func ReadWorker(ctx context.Context, session *script.Session, listed inventory.Host) cluster.Host {
	sent := time.Now()
	found, failure := session.Read(ctx, script.Job{
		Inputs: probe.WorkerInputs().With(script.Inputs{
			"limit": strconv.Itoa(session.Dialer.CommandSeconds()), "data_record": dataRecord,
		}),
		Privileged: probe.WorkerScript + pathsScript + kubeletScript + vitalsScript + rebuild.UntouchedScript + workerScript + "worker_probe",
	})
	h := cluster.Host{ID: cluster.HostID(listed.ID()), Address: listed.Address, Worker: true, Failure: failure}
	if failure == nil {
		readWorker(&h, found, probe.Trip{Sent: sent, Back: time.Now()})
	}
	return h
}

func readWorker(h *cluster.Host, found script.Answers, trip probe.Trip) {
	words := strings.Fields(string(found["service-command"].Stdout))
	h.Hostname = found.Fact("hostname")
	h.Service = readService(found)
	probe.ReadWorker(h, found, trip)
	h.K0s = cluster.Controller{Workloads: true, Kubelet: readKubelet(found, words, config{}), Flags: flagNames(words, config{})}
	h.K0s.FeatureGates = featureGates(words, config{})
	h.K0s.Kubelet.Profile = script.Printable(profileOf(words))
	h.Distribution = cluster.NoDistribution
	if h.Service.Init == "" {
		return
	}
	h.Distribution = cluster.K0s
	h.Setup = &cluster.Setup{Arch: found.Fact("arch")}
	// A CA that cannot be read stays unknown, and such a worker is not changed.
	_, encoded, _ := strings.Cut(string(found["kubelet-ca"].Stdout), ": ")
	ca, _ := base64.StdEncoding.DecodeString(encoded)
	h.Setup.Keys.CA, _ = etcd.Fingerprints(ca)
	h.Vitals.Exit = readExit(h, found)
	k := &h.K0s
	k.Binary, k.DataDir, k.NodeName = found.Fact("k0s-binary"), found.Fact("k0s-data-dir"), nodeNameIn(words)
	k.DiskVersion, k.Untouched = found.Fact("version"), found.Has("untouched")
	// A status that cannot be read leaves the version unknown.
	var running status
	out, _ := found.Output("k0s-status")
	_ = json.Unmarshal(out, &running)
	if k.Version = script.Printable(running.Version); found.Has("same-binary") {
		k.Version = k.DiskVersion
	}
}
