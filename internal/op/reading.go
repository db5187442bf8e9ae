package op

import (
	"cmp"
	"slices"

	"muster/cluster"
)

// Needs says what to read of a cluster, beside what every probe reads. The zero value adds nothing.
// A play, a step and an audit each have their needs, and the same value is passed on down to the probe of each host.
type Needs struct {
	// Acting is the host of the current step.
	Acting cluster.HostID
	// Hosts are probed even if they have timed out before. RetryAll says the same of every locked host.
	// Such a host is otherwise left out, since it would cost each observation a whole timeout.
	Hosts    []cluster.HostID
	RetryAll bool
	// HostMayBeUnlisted is set if the plan can do without the step's host.
	HostMayBeUnlisted bool

	// Lock are the hosts that are locked even if they have no control plane, or come into reach only later.
	Lock []cluster.HostID
	// LockAll is set if the lock must be held on every one of those, since there may be no majority to hold it on.
	LockAll bool

	// The next group is part of a host's probe.

	// ObjectsFrom is the one host that asks the Kubernetes API for the objects, if its member is healthy.
	// With CrossCheck, it also runs `k0s etcd member-list`.
	ObjectsFrom cluster.HostID
	CrossCheck  bool
	// Validate are the hosts that run `k0s config validate` even if nothing seems to have changed since k0s started.
	Validate []cluster.HostID
	// Served are the hosts whose etcd and API server are asked which certificates they present.
	Served []cluster.HostID
	// Readiness asks each host's own API server whether it is ready, and for the host's Node.
	Readiness bool
	// Paths has each healthy member try a new connection to each peer.
	Paths bool
	// Settings reads each host's settings, and has the files hashed that they name.
	Settings bool
	// DryRun has each API server try a write, which it does not store.
	DryRun bool
	// Starting first gives k0s a few seconds to come up, if it has not.
	Starting bool
	// Expected has a host without a control plane read as one of that distribution, if it has the programs.
	Expected *cluster.Expected
	// EtcdOnly leaves out what k0s says of itself, which is what may be slow.
	EtcdOnly bool
	// Recheck has each reader keep what it needs in order to tell later whether its host has changed.
	Recheck bool

	// Each of the rest takes a further command.

	// Stored asks for each host's [cluster.Stored]. StoredInDoubt does so only where the cluster has no quorum or two sides.
	Stored, StoredInDoubt bool
	// Setups asks for each host's [cluster.Setup].
	Setups bool
	// Source asks for each host's [cluster.FileCheck].
	Source *Source
	// Rejections reads the log of each etcd that has turned a peer away.
	Rejections bool
	// Management reads the management cluster, even if no member is joining.
	Management bool
	// Deep watches each healthy member's disk for ten seconds, and has it hash its whole database.
	Deep bool
	// Upgrade reads the listed workers, the Nodes, and the requests to deprecated APIs.
	Upgrade bool
	// LeavesWorkers has Upgrade read no worker.
	LeavesWorkers bool
	// Workers are the listed workers that are read even without Upgrade.
	Workers []cluster.HostID
}

// With returns what satisfies both needs.
func (n Needs) With(other Needs) Needs {
	return Needs{
		Acting:            cmp.Or(n.Acting, other.Acting),
		Hosts:             slices.Concat(n.Hosts, other.Hosts),
		RetryAll:          n.RetryAll || other.RetryAll,
		HostMayBeUnlisted: n.HostMayBeUnlisted || other.HostMayBeUnlisted,
		Lock:              slices.Concat(n.Lock, other.Lock),
		LockAll:           n.LockAll || other.LockAll,
		ObjectsFrom:       cmp.Or(n.ObjectsFrom, other.ObjectsFrom),
		CrossCheck:        n.CrossCheck || other.CrossCheck,
		Validate:          slices.Concat(n.Validate, other.Validate),
		Served:            slices.Concat(n.Served, other.Served),
		Readiness:         n.Readiness || other.Readiness,
		Paths:             n.Paths || other.Paths,
		Settings:          n.Settings || other.Settings,
		DryRun:            n.DryRun || other.DryRun,
		Starting:          n.Starting || other.Starting,
		Expected:          cmp.Or(n.Expected, other.Expected),
		EtcdOnly:          n.EtcdOnly && other.EtcdOnly,
		Recheck:           n.Recheck || other.Recheck,
		Stored:            n.Stored || other.Stored,
		StoredInDoubt:     n.StoredInDoubt || other.StoredInDoubt,
		Setups:            n.Setups || other.Setups,
		Source:            cmp.Or(n.Source, other.Source),
		Rejections:        n.Rejections || other.Rejections,
		Management:        n.Management || other.Management,
		Deep:              n.Deep || other.Deep,
		Upgrade:           n.Upgrade || other.Upgrade,
		LeavesWorkers:     n.LeavesWorkers || other.LeavesWorkers,
		Workers:           slices.Concat(n.Workers, other.Workers),
	}
}

// SettingsOf reports whether a host's settings are read.
// A configuration is valid only with the files that it names, and one may have gone since the plan was made.
func (n Needs) SettingsOf(id cluster.HostID) bool {
	return n.Settings || slices.Contains(n.Validate, id)
}

// ReliesOn reports whether the current step counts on a host's vote, or acts there.
func (n Needs) ReliesOn(h *cluster.Host) bool {
	return h.Etcd.Linearizable || h.ID == n.Acting && h.Failure == nil
}

// Source is what a recover or a restore makes its new cluster from, as far as the checks before the first stop need it.
type Source struct {
	// Snapshot is nil in recover. OwnFilesOnly is set if the plan gives the hosts no files of it.
	Snapshot     *cluster.Snapshot
	OwnFilesOnly bool
	// Founder is zero until there is a plan.
	Founder Founder
}
