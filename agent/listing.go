package agent

import (
	"cmp"
	"slices"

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
	// Workers are the OpenShift nodes that are contacted for their machine config.
	Workers []ListedHost `json:"workers,omitempty"`
}

// ListedHost is a controller in a Listing. Where the inventory gives no port or
// user, they are 22 and root here, and ssh_config may still say otherwise.
type ListedHost struct {
	Address   string              `json:"address"`
	Port      int                 `json:"port"`
	User      string              `json:"user"`
	Transport inventory.Transport `json:"transport"`
	// Via lists the bastions, nearest to the operator first.
	Via     []string          `json:"via,omitempty"`
	DataDir string            `json:"dataDir,omitempty"`
	Labels  map[string]string `json:"labels,omitempty"`
	// Reset is k0sctl's mark on a host that is to be wiped.
	Reset bool `json:"reset,omitempty"`
}

// NewListing describes a fleet without its credentials.
func NewListing(fleet *inventory.Fleet) *Listing {
	listing := &Listing{Header: header(KindInventory), PassedOver: fleet.PassedOver}
	for _, c := range fleet.Clusters {
		listed := ListedCluster{Name: c.Name, Labels: c.Labels}
		for _, h := range c.Hosts {
			host := ListedHost{
				Address: h.Address, Port: cmp.Or(h.Port, 22), User: cmp.Or(h.User, "root"), Transport: h.Transport,
				DataDir: h.DataDir, Labels: h.Labels, Reset: h.Reset,
			}
			for b := h.Bastion; b != nil; b = b.Bastion {
				host.Via = slices.Insert(host.Via, 0, b.ID())
			}
			if h.Worker {
				listed.Workers = append(listed.Workers, host)
			} else {
				listed.Hosts = append(listed.Hosts, host)
			}
		}
		listing.Clusters = append(listing.Clusters, listed)
	}
	return listing
}
