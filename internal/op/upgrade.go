package op

import (
	"fmt"
	"path"
	"regexp"
	"strings"

	"muster/cluster"
)

// An Asset is a file that goes from the operator's machine to hosts: a k0s binary, or a bundle of images.
type Asset struct {
	Name   string `json:"name"`
	SHA256 string `json:"sha256"`
	Size   int64  `json:"size,string"`
	// Version is set on a binary. Arch is in Go's words, such as amd64, and is empty for a file that does not show one.
	Version string `json:"version,omitempty"`
	Arch    string `json:"arch,omitempty"`
	// Path is set on a file that the operator has named, and URL on one that is downloaded. The URL has no password.
	Path string `json:"path,omitempty"`
	URL  string `json:"url,omitempty"`
	// Problem is why a download has failed. No plan has such an asset.
	Problem string `json:"-"`
}

func (a Asset) String() string { return fmt.Sprintf("%s (SHA-256 %s)", a.Name, a.SHA256) }

// StagedBinary is where a version waits until it replaces the binary. It lies in the same folder, so that a rename does that.
func StagedBinary(binary, version string) string { return besideBinary(binary, version) + "new" }

// KeptBinary is the start of the name under which a replaced version is kept. The time follows.
func KeptBinary(binary, version string) string { return besideBinary(binary, version) }

func besideBinary(binary, version string) string {
	return path.Join(path.Dir(binary), fmt.Sprintf(".%s-%s.muster-", path.Base(binary), version))
}

var (
	keptName   = regexp.MustCompile(`^-(v[\w.+-]+)\.muster-\d`)
	stagedName = regexp.MustCompile(`^-(v[\w.+-]+)\.muster-new$`)
)

// KeptVersion returns the version of a file that is named by [KeptBinary], or "" for any other.
func KeptVersion(binary, file string) string { return versionIn(keptName, binary, file) }

// StagedVersion is the same for [StagedBinary].
func StagedVersion(binary, file string) string { return versionIn(stagedName, binary, file) }

func versionIn(name *regexp.Regexp, binary, file string) string {
	rest, isBeside := strings.CutPrefix(file, path.Join(path.Dir(binary), "."+path.Base(binary)))
	if match := name.FindStringSubmatch(rest); isBeside && match != nil {
		return match[1]
	}
	return ""
}

// TakeBackup does what `muster backup` does, and changes no host. Anything but a proven backup is [ErrBlocked].
type TakeBackup struct {
	// Place is a folder or a bucket. It is empty for the folder under --state-dir.
	Place     string
	EncryptTo []string
	Plaintext bool
	// UpgradeTo is written into the backup's record, for rollback. It is empty for an upgrade that is half done.
	UpgradeTo string
}

func (o TakeBackup) Text() string {
	if o.Place == "" {
		return describe("on the machine that runs muster: a backup, to the folder backups under --state-dir")
	}
	return describe("on the machine that runs muster: a backup, to %s", Argv{o.Place})
}

// StageBinary uploads a k0s to the host's [StagedBinary]. It stays there only if it has the SHA-256, runs, and is of that version.
// It is [Harmless], and any failure is [ErrBlocked].
type StageBinary struct {
	Asset  Asset
	Staged string
	// InPlace is the service's binary, if that may be the same file. A host that was left stopped then waits for no upload.
	InPlace string
}

func (o StageBinary) Text() string {
	return describe("send %s to %s, and ask it for its version", o.Asset, Argv{o.Staged})
}

// PlaceBundle uploads a bundle of images to the folder that k0s imports them from. It replaces no file there.
// It is [Harmless], and any failure is [ErrBlocked].
type PlaceBundle struct {
	Asset   Asset
	DataDir string
}

func (o PlaceBundle) Text() string {
	return describe("send %s to %s", o.Asset, Argv{path.Join(o.DataDir, "images")})
}

// CheckBinary has a k0s that is not in place yet validate the host's configuration, and check its system.
// It is [Harmless], and any failure is [ErrBlocked].
type CheckBinary struct {
	// Candidate is the k0s that is checked, and Binary the one that the service runs.
	Candidate, Binary, Version string
	// Config is empty on a worker, and on a controller with k0s's defaults.
	Config, DataDir    string
	Controller, Worker bool
	// SkipsPreflight is set if the service starts whatever the checks of the system say.
	SkipsPreflight bool
	// Replaced are the containerd drop-ins that the candidate will not meet, since [SwapBinary] exchanges them.
	Replaced []string
}

// Validate is the command for the configuration.
func (o CheckBinary) Validate() Argv {
	return Argv{o.Candidate, "config", "validate", "--config", o.Config}
}

// Sysinfo is the command for the system, as the given k0s checks it.
func (o CheckBinary) Sysinfo(k0s string) Argv {
	return Argv{k0s, "sysinfo", fmt.Sprint("--controller=", o.Controller), fmt.Sprint("--worker=", o.Worker), "--data-dir=" + o.DataDir}
}

func (o CheckBinary) Text() string {
	var commands []Argv
	if o.Config != "" {
		commands = append(commands, o.Validate())
	}
	if !o.SkipsPreflight {
		commands = append(commands, o.Sysinfo(o.Candidate))
	}
	return inOrder(append([]Argv{{o.Candidate, "version"}}, commands...)...)
}

// DropInFolder has containerd's drop-ins. k0s reads only the files there whose names end in .toml.
const DropInFolder = "/etc/k0s/containerd.d"

// The endings of a drop-in that is not in use: NAME.toml.v3 waits for containerd 2, and NAME.toml.v2 is the file that it has replaced.
const (
	OldDropIn  = ".v2"
	NextDropIn = ".v3"
)

// SwapBinary stops the service, puts another k0s in place, and starts it again. It leaves the service's definition as it is.
// One script does all of that, and goes on if the connection is lost.
type SwapBinary struct {
	Service Service
	// Running is set if the service must be stopped first, and StaysStopped if it is not to be started.
	Running, StaysStopped bool
	// Source takes the place of Binary. It is empty if that has happened. SHA256 is empty for a binary that was kept on the host.
	Source, Binary, SHA256 string
	// Config, if set, is validated by Source before anything stops.
	Config string

	// Outdated are kept binaries of versions that the host has gone back from. They would pass for signs of how far it has come.
	Outdated []string

	// In an upgrade, the old binary gets the name Keep with the time added. It is taken from Process if it is no longer on disk.
	Keep    string
	Process cluster.StartID
	// KeepsOnlyLast deletes the binaries that earlier upgrades have kept.
	KeepsOnlyLast bool
	// Data are files that the new k0s cannot use without changing them. The host records them as they are before its start.
	Data []string

	// On the way back, the newer binary gets the name Restage, so that another try needs no upload.
	Restage string
	// OnlyIfUntouched leaves the binary as it is, unless the recorded data is still unchanged once the service has stopped.
	OnlyIfUntouched bool

	// Each drop-in whose name ends in DropInsIn is put in place. The file that it replaces gets the ending DropInsOut.
	DropInsIn, DropInsOut string
}

func (o SwapBinary) Text() string {
	var commands []Argv
	if !o.StaysStopped {
		commands = append(commands, o.Service.Stop())
	}
	if o.Source != "" {
		commands = append(commands, Argv{"mv", o.Source, o.Binary})
	}
	if !o.StaysStopped {
		commands = append(commands, o.Service.Restart())
	}
	var remarks []string
	if o.Keep != "" {
		remarks = append(remarks, "the old binary is kept as "+Argv{o.Keep + "TIME"}.String())
	}
	if o.DropInsIn != "" {
		remarks = append(remarks, fmt.Sprintf("each %s/NAME.toml%s takes the place of NAME.toml", DropInFolder, o.DropInsIn))
	}
	if len(remarks) == 0 {
		return inOrder(commands...)
	}
	return inOrder(commands...) + " " + describe("%s", strings.Join(remarks, "; "))
}
