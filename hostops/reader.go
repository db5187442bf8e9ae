package hostops

import (
	"context"
	"strconv"
	"time"

	"muster/cluster"
	"muster/inventory"
)

// Reader looks at one host and changes nothing there. It connects at first use
// and again after Close. It is not safe for concurrent use.
type Reader struct {
	session
	distribution cluster.Distribution
}

// Reader returns a reader for a host. An empty distribution is detected.
func (d *Dialer) Reader(host inventory.Host, distribution cluster.Distribution) *Reader {
	return &Reader{session{dialer: d, host: host}, distribution}
}

// Close drops the connection.
func (r *Reader) Close() { r.close() }

// Extras are what a probe does only when told: the first two, on one host on behalf of all.
type Extras struct {
	// Objects asks the Kubernetes API, if this member is healthy.
	Objects bool
	// CrossCheck runs `k0s etcd member-list`.
	CrossCheck bool
	// Starting first gives k0s a few seconds to come up, if it has not.
	Starting bool
}

// Probe reads the host with one command, within the dialer's timeout. What
// goes wrong is part of the result.
func (r *Reader) Probe(ctx context.Context, extras Extras) (cluster.Host, cluster.Listing) {
	host := cluster.Host{
		ID: cluster.HostID(r.host.ID()), Address: r.host.Address, PrivateAddress: r.host.PrivateAddress, Labels: r.host.Labels,
		Worker: r.host.Worker,
	}
	in := inputs{
		"limit": strconv.Itoa(r.dialer.commandSeconds()), "distribution": string(r.distribution), "find_role": yes(r.host.MaybeWorker),
		"binary": r.host.Binary, "data_dir": r.host.DataDir, "cross_check": yes(extras.CrossCheck), "objects": "",
		"token_seconds": strconv.Itoa(int(tokenLife.Seconds())), "starting": yes(extras.Starting),
	}
	if extras.Objects {
		in["objects"] = cluster.KindEtcdMember.Path("")
	}
	began := time.Now()
	found, failure := r.run(ctx, r.dialer.options.Timeout, job{inputs: in, survey: surveyScript, privileged: probeScript})
	host.Hostname = found.line("hostname", 0)
	if host.Failure = failure; failure != nil {
		r.dialer.options.Logger.Debug("cannot read host", "host", host.ID, "cause", failure.Cause, "error", failure.Message)
		return host, cluster.Listing{}
	}
	readHost(&host, found)
	if found.has("key") {
		ctx, cancel := context.WithTimeout(ctx, max(time.Second, r.dialer.options.Timeout-time.Since(began)))
		defer cancel()
		r.probeByForward(ctx, &host.Etcd, found)
	}
	r.dialer.options.Logger.Debug("read host", "host", host.ID, "took", time.Since(began).Round(time.Millisecond))
	return host, readListing(host, found)
}

func readHost(h *cluster.Host, found answers) {
	h.Distribution, h.Worker = cluster.NoDistribution, h.Worker || found.has("worker")
	switch {
	case found.has("k0s"):
		readK0s(h, found)
	case found.has("kubeadm"):
		readKubeadm(h, found)
	case found.has("openshift"):
		readOpenShift(h, found)
	}
}

func readListing(host cluster.Host, found answers) cluster.Listing {
	switch host.Distribution {
	case cluster.Kubeadm:
		return cluster.Listing{From: host.ID, Unsupported: true}
	case cluster.OpenShift:
		return readPlatform(host.ID, found)
	default:
		return readObjects(host.ID, found)
	}
}

// Objects asks the Kubernetes API through a host that has been probed.
func (r *Reader) Objects(ctx context.Context, host cluster.Host) cluster.Listing {
	script := map[cluster.Distribution]string{cluster.K0s: `ask objects kube get --raw "$path"`, cluster.OpenShift: "list_platform"}[host.Distribution]
	if script == "" {
		return readListing(host, nil)
	}
	found, failure := r.run(ctx, r.dialer.options.Timeout, job{
		inputs:     inputsFor(host, 2*r.dialer.commandSeconds()).with(inputs{"path": cluster.KindEtcdMember.Path("")}),
		privileged: kubeScript + script,
	})
	if failure != nil {
		return cluster.Listing{Problem: failure.Message}
	}
	return readListing(host, found)
}

// inputsFor gives a script the paths that the probe found on the host.
func inputsFor(host cluster.Host, seconds int) inputs {
	return inputs{
		"limit": strconv.Itoa(seconds), "binary": host.K0s.Binary, "data_dir": host.K0s.DataDir, "kubeconfig": host.Pod.Kubeconfig,
		"endpoint": host.Etcd.Endpoint, "ca_file": host.Etcd.CAFile, "cert_file": host.Etcd.CertFile, "key_file": host.Etcd.KeyFile,
	}
}
