package op

import (
	"slices"

	"muster/cluster"
)

// UploadFolder is where a file that is sent to a host waits. Unlike /tmp, it is seldom in memory.
const UploadFolder = "/var/tmp"

// CopyBinary brings the host the k0s of a peer, by way of the operator's machine. The copy is put
// in place only if it has the peer's SHA-256 and runs there. A k0s that was there is kept beside it.
type CopyBinary struct {
	From                  cluster.HostID
	Source, Path, Version string
}

func (o CopyBinary) Text() string {
	return describe("copy %s from %s to %s, through the machine that runs muster; compare their SHA-256",
		Argv{o.Source}, o.From, Argv{o.Path})
}

// InstallService gives the host a peer's configuration, flags and environment, as the
// Adaptation changes them. It starts nothing.
//
// Those may hold secrets, so they are fetched from the peer at that moment. Shown is the same without them.
type InstallService struct {
	From cluster.HostID
	// Snapshot, if set, is the archive that stands for the peer.
	Snapshot *cluster.Snapshot
	Binary   string
	Adaptation
	Shown cluster.Setup
}

// Argv is the command for the peer's flags and its variables, each written as NAME=VALUE.
func (o InstallService) Argv(flags, environment []string) Argv {
	argv := slices.Concat(Argv{o.Binary, "install", "controller"}, o.Flags(flags))
	for _, variable := range environment {
		argv = append(argv, "--env="+variable)
	}
	return argv
}

func (o InstallService) Text() string {
	var environment []string
	for _, name := range o.Shown.Variables {
		environment = append(environment, name+"=AS-ON-THE-PEER")
	}
	return o.Argv(o.Shown.Flags, environment).String() + " " +
		describe("with %s as on %s, but for the changes shown", Argv{ConfigFileOf(o.Shown.Flags)}, o.From)
}

// Prerequisites are what [CheckJoin] wants of a host that is to be given k0s.
type Prerequisites struct {
	// Programs must be on the PATH. Where an entry is "a|b", either will do.
	Programs []string
	// Ports must be free, and Absent must not exist.
	Ports  []int
	Absent []string
	// BinarySize is 0 if no binary is copied.
	Binary     string
	BinarySize int64
}
