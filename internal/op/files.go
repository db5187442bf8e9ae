package op

import (
	"cmp"
	"slices"

	"muster/cluster"
)

// RestoreFiles gives a host an archive's configuration, the files which that names, and its manifests, keys and images.
// It replaces only what differs, and keeps the old files in [AsideFolder]. Any failure before the first change is [ErrBlocked].
//
// The same value says what to check before anything stops.
type RestoreFiles struct {
	// Snapshot is nil in a check for recover.
	Snapshot     *cluster.Snapshot
	Distribution cluster.Distribution
	K0s          K0s
	// KeepIn is the data directory that gets the [AsideFolder].
	KeepIn string
	// Installed is set if the host has a service. Otherwise it will get the archive's.
	Installed bool
	// KeepsPKI is set if the host has the cluster's PKI. Otherwise it will get all of the archive's, or a peer's.
	KeepsPKI bool
	// OwnOnly is set in a check for a plan that gives the host no files.
	OwnOnly bool
	Adaptation
	// Addresses are all that the host has. They and From are set on kubeadm only.
	Addresses []string
	// From, if set, is a peer whose files take the place of the archive's.
	From cluster.HostID
}

// AsideFolder keeps the files that were replaced, and gets .muster-TIME added.
// It is within the data directory, since they may be keys.
const AsideFolder = "files"

// asideIn shows the [AsideFolder] of a data directory in a plan.
func asideIn(dataDir string) Argv { return Argv{dataDir + "/" + AsideFolder + ".muster-TIME"} }

func (o RestoreFiles) Text() string {
	if o.Distribution == cluster.Kubeadm {
		return describe("write what the host lacks of the files of %s, with certificates for %s at %s; any that is replaced goes to %s",
			cmp.Or(o.From, "the archive"), Argv{o.Hostname}, Argv{o.PeerAddress}, asideIn(o.KeepIn))
	}
	return describe("write the archive's files where the host's differ; keep those in %s", asideIn(o.KeepIn))
}

// PeerFiles says how a joining host gets the files that its configuration names. Each that it lacks is copied from a peer.
// Its keys for Secrets must be the peer's.
type PeerFiles struct {
	From                 cluster.HostID
	FromDataDir, DataDir string
	// PeerAddress is the joining host's.
	PeerAddress string
	// AllEqual is set if every other file that all controllers share must be the peer's too.
	AllEqual bool
	// Manifests is set if the host also gets the peer's folders of manifests that it lacks.
	Manifests bool
}

// SetAside renames files and folders where they are, in order. It deletes
// nothing, and passes over what is not there.
type SetAside struct{ Paths []string }

func (o SetAside) Text() string {
	if len(o.Paths) == 0 {
		return describe("nothing, unless a failed join has left data by then")
	}
	return describe("renamed, with .muster-TIME added: %s", Argv(o.Paths))
}

// DeleteLeftovers deletes files and folders for good.
type DeleteLeftovers struct{ Paths []string }

func (o DeleteLeftovers) Commands() []Argv {
	if len(o.Paths) == 0 {
		return nil
	}
	return []Argv{slices.Concat(Argv{"rm", "-rf", "--"}, o.Paths)}
}

// Seconds allows for gigabytes on a slow disk.
func (DeleteLeftovers) Seconds() int { return 300 }

func (o DeleteLeftovers) Text() string { return inOrder(o.Commands()...) }
