// Package source has what the readers of all inventory formats share: the fleet that they fill in, files and
// YAML values that know their line, and SSH logins. Package inventory gives the fleet's types their public names.
package source

import (
	"fmt"
	"net"
	"strconv"
	"time"
)

// Fleet is everything that a set of inventory files describes.
type Fleet struct {
	Clusters []Cluster
	Plays    []Play
	Ignores  []Ignore
	// PassedOver lists the files in folders and globs that are not inventories.
	PassedOver []string
	// Warnings say what was read and not used as written.
	Warnings []string
}

// Position is a place in a file. Line is 0 where the whole file is meant.
type Position struct {
	File string
	Line int
}

func (p Position) String() string {
	if p.Line == 0 {
		return p.File
	}
	return fmt.Sprintf("%s:%d", p.File, p.Line)
}

// Error is a mistake in an inventory.
type Error struct {
	Position
	Cause, Fix string
}

func (e *Error) Error() string { return fmt.Sprintf("%s: %s; %s", e.Position, e.Cause, e.Fix) }

// Cluster is one control plane.
type Cluster struct {
	// Name is unique in the fleet.
	Name   string
	Labels map[string]string
	// Distribution is empty if it is to be detected on the hosts.
	Distribution string
	// MKE3 is set by the files that describe MKE 3 clusters.
	MKE3 bool
	// MKE4 is set if mkectl manages the cluster, and keeps its own record of the nodes.
	MKE4 bool
	// Management is set if Cluster API manages the cluster.
	Management  *Management
	AllowOutage bool
	// Hosts are the controllers, and then any under `workers:`.
	Hosts []Host
	// Workers are those of a k0sctl, MKE 4 or Ansible file. They are contacted only for an upgrade.
	Workers []Host
	// VersionAt is where a k0sctl file has the version of k0s, or would have it.
	VersionAt Position
	Source    Position
	Format    Format
}

// Management says where Cluster API keeps a cluster's Machines.
type Management struct {
	// Kubeconfig and Context are kubectl's own defaults where empty.
	Kubeconfig, Context string
	// Namespace and Name are those of the Cluster resource.
	Namespace, Name string
}

// A Format is the tool whose file lists a cluster. If two list the same controllers, the earlier one here wins.
type Format int

// The formats.
const (
	NativeFormat Format = iota
	MKEFormat
	K0sctlFormat
	LaunchpadFormat
	KubeOneFormat
	AnsibleFormat
	ListFormat
)

// Host is a controller, unless Worker is set.
type Host struct {
	Connection
	Labels map[string]string
	// MaybeWorker is set if the file gives no role, which must then be detected on the host.
	MaybeWorker bool
	// Worker is set on a node that is listed for its machine config, or for an upgrade.
	Worker bool
	// Mistake is set on one of [Cluster.Workers] whose entry cannot be used.
	Mistake *Error
	// Reset is k0sctl's mark on a host to be wiped. It may still be a member.
	Reset bool
	// PrivateAddress, DataDir and Binary are used only if they cannot be detected on the host.
	PrivateAddress, DataDir, Binary string
	Source                          Position
}

// Transport is the means of reaching a host.
type Transport string

// The transports, named as their keys in an inventory.
const (
	SSH       Transport = "ssh"
	OpenSSH   Transport = "openSSH"
	Localhost Transport = "localhost"
)

// Connection is how to log in. What is left empty comes from ssh_config.
type Connection struct {
	Transport Transport
	Address   string
	Port      int
	User      string
	KeyPath   string
	// HostKey, in authorized_keys form, is trusted instead of known_hosts.
	HostKey string
	Bastion *Connection
	// AsOperator is set on a bastion from ProxyJump or ProxyCommand. If nothing names
	// its user, that is the operator's own, as for ssh, and not root.
	AsOperator bool
	// NeedsProxy is set if the file has a ProxyCommand, which muster does not run.
	// The host is then contacted only if ssh_config gives a route to it.
	NeedsProxy bool
	// ConfigPath and Options are for the OpenSSH transport.
	ConfigPath string
	Options    map[string]string
}

// ID names the host without its credentials: the address, with the port
// unless that is 22.
func (c Connection) ID() string {
	if c.Port == 0 || c.Port == 22 {
		return c.Address
	}
	return net.JoinHostPort(c.Address, strconv.Itoa(c.Port))
}

// Play is an entry under `plays:`.
type Play struct {
	Play string
	Selection
	// Member is a hexadecimal ID.
	Member                    string
	AllowRemoval, AllowOutage bool
	Source                    Position
}

// Ignore is an entry under `ignore:`. It changes an audit's exit status and
// never a guard.
type Ignore struct {
	Code string
	Selection
	// Until is the last day on which the rule holds; zero for no end.
	Until  time.Time
	Reason string
	Source Position
}
