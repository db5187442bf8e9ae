// Package probe reads a host with one command. It holds what is the same on
// every distribution, and says what each distribution must supply.
package probe

import (
	"context"

	"muster/cluster"
	"muster/hostops/internal/script"
	"muster/internal/op"
	"muster/inventory"
)

// A Distribution is how one kind of control plane is found and read.
//
// One command must serve a host of any kind, so all distributions' scripts and
// inputs are sent together. Start the names of shell functions with Name.
type Distribution struct {
	Name      cluster.Distribution
	Detection Detection
	// Script defines the shell function NAME_probe, which runs as root. It may
	// use the scripts of this folder and etcd.ProbeScript.
	Script string
	// Read fills in the host from that function's answers, and sets its Distribution.
	Read func(*cluster.Host, script.Answers)
	// FollowUp, if set, asks a host what only the probe's answers could lead to, if the settings are wanted. It uses the same connection.
	FollowUp func(context.Context, *script.Session, *cluster.Host, script.Answers)
	// ReadListing reads what the Kubernetes API told the probe or the ListJob.
	ReadListing func(from cluster.HostID, found script.Answers) cluster.Listing
	// ListJob asks the API through a host that has been probed. It is nil if
	// there is nothing to ask.
	ListJob func(*cluster.Host) script.Job
	// Evidence gives the files of a support bundle, redacted, from a probe with $evidence set.
	Evidence func(script.Answers) map[string]string
	// Recheck is nil if only a whole probe shows whether a host has changed.
	Recheck func(*cluster.Host, script.Answers) Recheck
	// NewMemory is nil if Script needs no inputs of its own.
	NewMemory func(inventory.Host) Memory
}

// Detection names shell functions that test for a distribution. They must work
// without root, and should start no process. All but Installed are optional.
type Detection struct {
	// Script defines the functions.
	Script string
	// Installed succeeds if the distribution is set up on the host.
	Installed string
	// Traces succeeds on weaker evidence, such as a binary. It is tried when no
	// distribution is installed. It must also succeed where the inventory names
	// this distribution, or the host is taken to have none.
	Traces string
	// Programs succeeds on a host that has the distribution's programs, and is no node yet. It is tried last, and only
	// where [op.Needs.Expected] names the distribution.
	Programs string
	// Worker succeeds on a worker, which needs no further probe.
	Worker string
	// Running succeeds if an etcd on this host is the distribution's own.
	Running string
}

// Memory is what a distribution keeps from one probe of a host to the next.
type Memory interface {
	// Inputs are added to those of the next probe.
	Inputs(op.Needs) script.Inputs
	// Learn sees the result of a probe, and may complete it. It reports whether
	// the probe must be repeated, because its inputs have turned out wrong.
	Learn(*cluster.Host, script.Answers) (again bool)
}
