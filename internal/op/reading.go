package op

import "muster/cluster"

// Needs is what must be observed for a step to be judged.
type Needs struct {
	// Hosts are probed in every observation, even if they have timed out before.
	Hosts []cluster.HostID
	// Validate are the hosts whose configuration is validated in any case.
	Validate []cluster.HostID
	// Served are the hosts that are asked which certificates they present.
	Served []cluster.HostID
	// Lock are the hosts that are locked even if they have no control plane, or come into reach only later.
	Lock []cluster.HostID
	// LockAll is set if the lock is held on every one of those, since there may be no majority to hold it on.
	LockAll bool
	// Stored and Setups ask for the hosts' [cluster.Stored] and [cluster.Setup], for this step only.
	Stored, Setups bool
	// Source asks for each host's [cluster.FileCheck], for this step only.
	Source *Source
	// Readiness is set if each host is asked whether its own API server is ready.
	Readiness bool
	// Paths is set if each member tries a new connection to its peers.
	Paths bool
	// Settings is set if each host's settings are read, with the files that they name.
	Settings bool
	// Management is set if the management cluster is read in any case.
	Management bool
	// HostMayBeUnlisted is set if the plan can do without the step's host.
	HostMayBeUnlisted bool
}

// Source is what a recover or a restore founds its cluster from, as far as the checks before the first stop need it.
type Source struct {
	// Snapshot is nil in recover. OwnFilesOnly is set if the plan gives the hosts no files of it.
	Snapshot     *cluster.Snapshot
	OwnFilesOnly bool
	// Founder is zero until there is a plan.
	Founder Founder
}

// Extras are the optional parts of a probe. The first two are about the whole
// cluster, so one host is enough to ask.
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
	// Served asks etcd and the API server which certificates they present.
	Served bool
	// Readiness asks the host's own API server whether it is ready, and for the host's Node.
	Readiness bool
	// Paths has a healthy member try a new connection to each peer.
	Paths bool
	// Settings reads the settings, and has the files hashed that they name.
	Settings bool
	// DryRun has the API server try a write, which it does not store.
	DryRun bool
}
