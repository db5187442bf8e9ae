package hostops

import (
	"context"
	"crypto/sha256"
	"encoding/hex"
	"fmt"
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
	// folders is from k0s's configuration, which only Go can parse. A probe needs
	// it where no running etcd shows its flags.
	folders etcdFolders
	// validated is the last verdict on k0s's configuration. Validating starts the
	// k0s binary, so it is repeated only if the file or the binary has changed.
	validated      cluster.ConfigCheck
	validatedInput [sha256.Size]byte
}

// Reader returns a reader for a host. An empty distribution is detected.
func (d *Dialer) Reader(host inventory.Host, distribution cluster.Distribution) *Reader {
	return &Reader{session: session{dialer: d, host: host}, distribution: distribution}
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
	// Validate runs `k0s config validate` even if nothing seems to have changed
	// since k0s started.
	Validate bool
	// EtcdOnly leaves out what k0s says of itself, which is what may be slow.
	EtcdOnly bool
}

// Probe reads the host with one command, within the dialer's timeout. What
// goes wrong is part of the result.
//
// A second command follows only if the first shows that it was told too little:
// a stopped etcd has its files in an unusual place, or the configuration has
// changed since this Reader last had it validated.
func (r *Reader) Probe(ctx context.Context, extras Extras) (cluster.Host, cluster.Listing) {
	host, found := r.probe(ctx, extras)
	if !extras.EtcdOnly && r.learnFrom(&host, found) {
		host, found = r.probe(ctx, extras)
		r.learnFrom(&host, found)
	}
	if host.Failure != nil {
		return host, cluster.Listing{}
	}
	return host, readListing(host, found)
}

// learnFrom keeps what later probes need, and reports whether this one lacked it.
func (r *Reader) learnFrom(host *cluster.Host, found answers) (again bool) {
	if host.Distribution != cluster.K0s {
		return false
	}
	if folders := configOnDisk(found).etcdFolders(); folders != r.folders {
		r.folders = folders
		again = !found.has("etcd-process")
	}
	input := sha256.Sum256(fmt.Append(found["config"].stdout, found.line("config-file", 0), " ", host.K0s.DiskVersion))
	switch check := host.K0s.Config; {
	case check.File != "" && (check.Problem == "" || check.Invalid):
		r.validated, r.validatedInput = check, input
	case r.validated.File == "":
	case input == r.validatedInput:
		host.K0s.Config = r.validated
	default:
		r.validated = cluster.ConfigCheck{}
		again = true
	}
	return again
}

func (r *Reader) whenToValidate(extras Extras) string {
	switch {
	case r.validated.File != "" || extras.Starting:
		return "never"
	case extras.Validate:
		return "always"
	}
	return "in-doubt"
}

func (r *Reader) probe(ctx context.Context, extras Extras) (cluster.Host, answers) {
	host := cluster.Host{
		ID: cluster.HostID(r.host.ID()), Address: r.host.Address, PrivateAddress: r.host.PrivateAddress, Labels: r.host.Labels,
		Worker: r.host.Worker,
	}
	in := inputs{
		"limit": strconv.Itoa(r.dialer.commandSeconds()), "distribution": string(r.distribution), "find_role": yes(r.host.MaybeWorker),
		"binary": r.host.Binary, "data_dir": r.host.DataDir, "cross_check": yes(extras.CrossCheck), "objects": "",
		"token_seconds": strconv.Itoa(int(tokenLife.Seconds())), "starting": yes(extras.Starting), "validate": r.whenToValidate(extras),
		"etcd_dir": r.folders.data, "wal_dir": r.folders.wal, "autopilot": autopilotPlans, "etcd_only": yes(extras.EtcdOnly),
		"origin_request": originRequest,
	}
	if extras.Objects {
		in["objects"] = cluster.KindEtcdMember.Path("")
	}
	began := time.Now()
	found, failure := r.run(ctx, r.dialer.options.Timeout, job{inputs: in, survey: surveyScript, privileged: probeScript})
	host.Hostname = found.line("hostname", 0)
	if host.Failure = failure; failure != nil {
		r.dialer.options.Logger.Debug("cannot read host", "host", host.ID, "cause", failure.Cause, "error", failure.Message)
		return host, found
	}
	readHost(&host, found)
	if found.has("key") {
		ctx, cancel := context.WithTimeout(ctx, max(time.Second, r.dialer.options.Timeout-time.Since(began)))
		defer cancel()
		r.probeByForward(ctx, &host.Etcd, found)
	}
	r.dialer.options.Logger.Debug("read host", "host", host.ID, "took", time.Since(began).Round(time.Millisecond))
	return host, found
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
	if h.Distribution == cluster.NoDistribution || h.Pod.ExternalEtcd {
		h.Unaudited = cluster.Distribution(found.line("unaudited", 0))
	}
	if boot := found.line("instance", 0); boot != "" {
		sum := sha256.Sum256(fmt.Append(nil, boot, " ", h.Hostname, h.Addresses[:min(1, len(h.Addresses))]))
		h.Instance = cluster.Instance(hex.EncodeToString(sum[:8]))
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
	script := map[cluster.Distribution]string{
		cluster.K0s:       `ask objects kube get --raw "$path" && ask autopilot kube get --raw "$autopilot"`,
		cluster.OpenShift: "list_platform",
	}[host.Distribution]
	if script == "" {
		return readListing(host, nil)
	}
	found, failure := r.run(ctx, r.dialer.options.Timeout, job{
		inputs:     inputsFor(host, 2*r.dialer.commandSeconds()).with(inputs{"path": cluster.KindEtcdMember.Path(""), "autopilot": autopilotPlans}),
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
