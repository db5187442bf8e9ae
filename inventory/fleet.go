// Package inventory turns files into a fleet of clusters, hosts and plays. It
// reads muster's own format strictly, and k0sctl, MKE, Launchpad, KubeOne and
// Ansible files leniently. It uses no network and runs nothing.
package inventory

import "muster/inventory/internal/source"

// These are declared in package source, since the reader of Ansible files needs them too.
type (
	// Fleet is everything that a set of inventory files describes.
	Fleet = source.Fleet
	// Cluster is one control plane.
	Cluster = source.Cluster
	// Management says where Cluster API keeps a cluster's Machines.
	Management = source.Management
	// Host is a controller or a worker.
	Host = source.Host
	// Connection is how to log in to a host.
	Connection = source.Connection
	// Transport is the means of reaching a host.
	Transport = source.Transport
	// Play is an entry under `plays:`.
	Play = source.Play
	// Ignore is an entry under `ignore:`.
	Ignore = source.Ignore
	// Selection picks clusters.
	Selection = source.Selection
	// Matcher reports whether a cluster is selected.
	Matcher = source.Matcher
	// Options adjusts Load.
	Options = source.Options
	// Error is a mistake in an inventory.
	Error = source.Error
	// Position is a place in a file.
	Position = source.Position
)

// The transports, named as their keys in an inventory.
const (
	SSH       = source.SSH
	OpenSSH   = source.OpenSSH
	Localhost = source.Localhost
)
