package agent

import (
	"cmp"
	"runtime"
	"slices"
	"strings"

	"golang.org/x/sync/errgroup"

	"muster/cluster"
	"muster/hostops"
	"muster/inventory"
)

// Listing is the document of kind Inventory: what would be contacted.
type Listing struct {
	Header
	Clusters []ListedCluster `json:"clusters"`
	// PassedOver lists the files in folders and globs that are no inventory.
	PassedOver []string `json:"passedOver,omitempty"`
}

// ListedCluster is a cluster in a Listing.
type ListedCluster struct {
	Name   string            `json:"name"`
	Labels map[string]string `json:"labels,omitempty"`
	Hosts  []ListedHost      `json:"hosts"`
	// Workers are contacted for their machine config on OpenShift, and for an upgrade's verdict on k0s.
	Workers []ListedHost `json:"workers,omitempty"`
}

// ListedHost is a controller in a Listing.
type ListedHost struct {
	Address   string              `json:"address"`
	Port      int                 `json:"port"`
	User      string              `json:"user"`
	Transport inventory.Transport `json:"transport"`
	// HostName is set if ssh_config has another dialled in place of Address.
	HostName string `json:"hostName,omitempty"`
	// KeyPath is the key that is offered first, if one is named.
	KeyPath string `json:"keyPath,omitempty"`
	// Proxied is set if a ProxyCommand of ssh_config makes the connection.
	Proxied bool `json:"proxied,omitempty"`
	// Error says why the host would not be contacted.
	Error string `json:"error,omitempty"`
	// Via lists the bastions by address, nearest to the operator first. Bastions has the login on each.
	Via      []string          `json:"via,omitempty"`
	Bastions []cluster.Login   `json:"bastions,omitempty"`
	DataDir  string            `json:"dataDir,omitempty"`
	Labels   map[string]string `json:"labels,omitempty"`
	// Reset is k0sctl's mark on a host that is to be wiped.
	Reset bool `json:"reset,omitempty"`
}

// NewListing describes a fleet with the logins that would really be used. It reads ssh_config, and contacts nobody.
func NewListing(fleet *inventory.Fleet, options hostops.Options) *Listing {
	dialer := hostops.NewDialer(options)
	defer dialer.Close()
	listing := &Listing{Header: header(KindInventory), PassedOver: fleet.PassedOver, Clusters: make([]ListedCluster, len(fleet.Clusters))}
	// Each host may take a run of `ssh -G`.
	var resolving errgroup.Group
	resolving.SetLimit(runtime.GOMAXPROCS(0))
	for i, c := range fleet.Clusters {
		resolving.Go(func() error {
			listing.Clusters[i] = listCluster(c, dialer)
			return nil
		})
	}
	_ = resolving.Wait()
	return listing
}

func listCluster(c inventory.Cluster, dialer *hostops.Dialer) ListedCluster {
	listed := ListedCluster{Name: c.Name, Labels: c.Labels, Hosts: make([]ListedHost, 0, len(c.Hosts))}
	for _, h := range slices.Concat(c.Hosts, c.Workers) {
		host := ListedHost{
			Address: h.Address, Port: cmp.Or(h.Port, 22), User: cmp.Or(h.User, "root"), Transport: h.Transport,
			KeyPath: h.KeyPath, DataDir: h.DataDir, Labels: h.Labels, Reset: h.Reset,
		}
		for b := h.Bastion; b != nil; b = b.Bastion {
			host.Via = slices.Insert(host.Via, 0, b.ID())
		}
		if h.Mistake != nil {
			host.Error = h.Mistake.Error()
		} else if h.Transport != inventory.Localhost {
			host.applySSHConfig(h.Connection, dialer)
		}
		if h.Worker {
			listed.Workers = append(listed.Workers, host)
		} else {
			listed.Hosts = append(listed.Hosts, host)
		}
	}
	return listed
}

func (host *ListedHost) applySSHConfig(c inventory.Connection, dialer *hostops.Dialer) {
	logins, err := dialer.Logins(c)
	if err != nil {
		host.Error = err.Error()
		return
	}
	own := logins[len(logins)-1]
	host.Port = own.Port
	host.User = own.User
	host.KeyPath = own.KeyPath
	host.Proxied = own.Proxied
	if !strings.EqualFold(own.HostName, host.Address) {
		host.HostName = own.HostName
	}
	host.Via = nil
	for _, bastion := range logins[:len(logins)-1] {
		host.Bastions = append(host.Bastions, bastion)
		host.Via = append(host.Via, inventory.Connection{Address: bastion.Address, Port: bastion.Port}.ID())
	}
}
