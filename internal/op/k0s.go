package op

import (
	"slices"

	"muster/cluster"
)

// K0s is a host's k0s program.
type K0s struct{ Binary, DataDir string }

// K0sOn returns the k0s that the probe of a host found.
func K0sOn(h *cluster.Host) K0s { return K0s{h.K0s.Binary, h.K0s.DataDir} }

// Argv is the command line for some of k0s's arguments.
func (k K0s) Argv(args ...string) Argv {
	return slices.Concat(Argv{k.Binary}, args, Argv{"--data-dir", k.DataDir})
}

// Kubectl is the one inside k0s.
func (k K0s) Kubectl() Kubectl {
	return Kubectl{Before: Argv{k.Binary, "kubectl"}, After: Argv{"--data-dir", k.DataDir}}
}

// Backup is a [Snapshot.Backup].
func (k K0s) Backup() Argv { return k.Argv("backup", "--save-path", "-") }

// Leave removes the member at a peer address with `k0s etcd leave`.
type Leave struct {
	K0s         K0s
	PeerAddress string
}

// Commands is empty without an address, since k0s would then remove its own member.
func (o Leave) Commands() []Argv {
	if o.PeerAddress == "" {
		return nil
	}
	return []Argv{o.K0s.Argv("etcd", "leave", "--peer-address", o.PeerAddress)}
}

// Seconds is short, since a leave that waited for quorum would fire whenever that came back.
func (Leave) Seconds() int { return 15 }

func (o Leave) Text() string { return inOrder(o.Commands()...) }

// A Route is a connection that a join will need.
type Route struct {
	From cluster.HostID
	URL  string
	// Listening is set if something must answer. Otherwise a refusal by the far
	// host will do: it shows that packets get there.
	Listening bool
}

// CheckJoin checks the room on the host's disk, its files, and each route from its own host.
// It is [Harmless], and any failure is [ErrBlocked].
type CheckJoin struct {
	DataDir string
	DBSize  int64
	Routes  []Route
	Files   PeerFiles
	// Prerequisites is nil for a host that has k0s.
	Prerequisites *Prerequisites
}

func (o CheckJoin) Text() string {
	text := describe("df on the data directory; a connection to each port, from each side; the files that the configuration names")
	if o.Prerequisites != nil {
		text += "; the programs and free ports that k0s needs"
	}
	return text
}

// AddTokenFile has the service read a join token from Path. It restarts nothing.
type AddTokenFile struct {
	Service Service
	Path    string
}

func (o AddTokenFile) Text() string {
	return describe("append --token-file=%s to the service's command line, keeping a copy", o.Path)
}

// SetHostname renames the host for good, after setting some paths aside.
type SetHostname struct {
	Name     string
	SetAside []string
	// CloudInit is set if cloud-init must be told to leave the name alone.
	CloudInit bool
}

// CloudInitDropIn sorts last in its folder, since a later file overrides an earlier one.
const CloudInitDropIn = "/etc/cloud/cloud.cfg.d/zz-muster-hostname.cfg"

// Argv is the command. Where it is missing or fails, hostops writes the files itself.
func (o SetHostname) Argv() Argv { return Argv{"hostnamectl", "set-hostname", o.Name} }

func (o SetHostname) Text() string {
	text := o.Argv().String()
	if o.CloudInit {
		text += " " + describe("and write preserve_hostname: true to %s", CloudInitDropIn)
	}
	if len(o.SetAside) > 0 {
		text += " " + describe("and set aside, if there: %s", Argv(o.SetAside))
	}
	return text
}

// Join tries the routes, hands the host its missing files and a token from the sponsor, and enables
// and starts k0s. A route or a file that fails is [ErrBlocked]. Any other failure before
// the start is [ErrDeclined], since no join has begun.
type Join struct {
	Service Service
	// Enabled is set if the service starts at boot already.
	Enabled             bool
	Hostname, TokenFile string
	Routes              []Route
	Files               PeerFiles
	Sponsor             cluster.HostID
	SponsorK0s          K0s
}

// CreateToken is the command on the sponsor. hostops adds the token's expiry.
func (o Join) CreateToken(more ...string) Argv {
	return o.SponsorK0s.Argv(append([]string{"token", "create", "--role=controller"}, more...)...)
}

func (o Join) Text() string {
	return inOrder(o.Service.Enable(), o.Service.Restart()) + " " +
		describe("with the output of `%s` on %s in %s, and a copy from there of any file that its configuration names and it lacks",
			o.CreateToken(), o.Sponsor, Argv{o.TokenFile})
}

// InvalidateToken ends the token that a [Join] made on this host for the named one.
type InvalidateToken struct {
	K0s      K0s
	Hostname string
}

// Argv is the command for a token's ID, which only the host knows.
func (o InvalidateToken) Argv(id string) Argv { return o.K0s.Argv("token", "invalidate", id) }

func (o InvalidateToken) Text() string { return o.Argv("ITS-ID").String() }

// ReplaceAddress writes New for Old in k0s's configuration and in its service. Each old file is kept beside the new one.
type ReplaceAddress struct {
	K0s      K0s
	Service  Service
	Config   string
	Old, New string
}

func (o ReplaceAddress) Text() string {
	return describe("replace %s by %s in %s and in %s", o.Old, o.New, Argv{o.Config}, Argv{o.Service.UnitFile()})
}
