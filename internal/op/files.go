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

// AsideFolder is within the data directory, since it may hold keys. It gets .muster-TIME added.
const AsideFolder = "files"

func (o RestoreFiles) Text() string {
	if o.Distribution == cluster.Kubeadm {
		return describe("write what the host lacks of the files of %s, with certificates for %s at %s; any that is replaced goes to %s",
			cmp.Or(o.From, "the archive"), Argv{o.Hostname}, Argv{o.PeerAddress}, Argv{o.KeepIn + "/" + AsideFolder + ".muster-TIME"})
	}
	return describe("write the archive's files where the host's differ; keep those in %s",
		Argv{o.KeepIn + "/" + AsideFolder + ".muster-TIME"})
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
