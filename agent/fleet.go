package agent

import (
	"cmp"
	"errors"
	"fmt"
	"slices"

	"muster/inventory"
	"muster/plays"
)

// LoadFleet is [inventory.Load], and also checks the names of plays and of
// finding codes, which that package does not know.
func LoadFleet(paths []string, options inventory.Options) (*inventory.Fleet, error) {
	fleet, err := inventory.Load(paths, options)
	if err != nil {
		return nil, err
	}
	var errs []error
	mistake := func(at inventory.Position, cause, fix string) {
		errs = append(errs, &inventory.Error{Position: at, Cause: cause, Fix: fix})
	}
	for _, p := range fleet.Plays {
		if err := requestOf(p).Check(); err != nil {
			mistake(p.Source, err.Error(), "correct this play")
		} else if _, err := fleet.Select(p.Selection); err != nil {
			mistake(p.Source, "this play selects no cluster", "correct its cluster: or select:")
		}
	}
	for _, rule := range fleet.Ignores {
		if _, known := plays.Explain(plays.Code(rule.Code)); !known {
			mistake(rule.Source, fmt.Sprintf("there is no finding %q", rule.Code), "`muster explain` lists the codes")
		}
	}
	if len(errs) > 0 {
		return nil, errors.Join(errs...)
	}
	return fleet, nil
}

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
