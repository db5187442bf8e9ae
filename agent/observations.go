package agent

import (
	"errors"
	"slices"
	"time"

	"muster/cluster"
	"muster/inventory"
)

// Observations is one look at a fleet. It holds no secret, and gives the same
// findings and plans when read back on another machine.
type Observations struct {
	Header
	// Digest is set in a saved file only.
	Digest    Digest    `json:"digest,omitempty"`
	CreatedAt time.Time `json:"createdAt"`
	// Shard is set if this is one part of a fleet.
	Shard    Shard                 `json:"shard,omitzero"`
	Clusters []cluster.Observation `json:"clusters"`
}

// Select returns the observations of the selected clusters. It is an error if
// there are none.
func (o *Observations) Select(selection inventory.Selection) (*Observations, error) {
	match, err := selection.Compile()
	if err != nil {
		return nil, err
	}
	selected := *o
	selected.Clusters = slices.DeleteFunc(slices.Clone(o.Clusters), func(c cluster.Observation) bool {
		return !selects(match, &c)
	})
	if len(selected.Clusters) == 0 && len(o.Clusters) > 0 {
		return nil, errors.New("the selection matches no cluster of the saved observations; " +
			"`muster report --all` on the file lists them")
	}
	return &selected, nil
}

func selects(match inventory.Matcher, c *cluster.Observation) bool {
	hostLabels := make([]map[string]string, len(c.Hosts))
	for i := range c.Hosts {
		hostLabels[i] = c.Hosts[i].Labels
	}
	return match(string(c.Name), c.Labels, hostLabels...)
}
