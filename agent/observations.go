package agent

import (
	"errors"
	"fmt"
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
func (o *Observations) Select(selection inventory.Selection) (_ *Observations, err error) {
	selected := *o
	selected.Clusters, err = selectSaved(selection, o.Clusters, selects)
	return &selected, err
}

// selectSaved picks from the observations of a saved file, or from their diagnoses.
func selectSaved[C cluster.Observation | diagnosedCluster](
	selection inventory.Selection, clusters []C, fits func(inventory.Matcher, *C) bool,
) ([]C, error) {
	match, err := selection.Compile()
	if err != nil {
		return nil, err
	}
	for _, name := range selection.Excluded {
		// A mistyped name would let its cluster into a plan.
		one, _ := inventory.Selection{Clusters: []string{name}}.Compile()
		if !slices.ContainsFunc(clusters, func(c C) bool { return fits(one, &c) }) {
			return nil, fmt.Errorf("--exclude %q matches no saved cluster; `muster report --all` on the file lists them", name)
		}
	}
	selected := slices.DeleteFunc(slices.Clone(clusters), func(c C) bool { return !fits(match, &c) })
	if len(selected) == 0 && len(clusters) > 0 {
		return nil, errors.New("the selection matches no cluster of the saved observations; " +
			"`muster report --all` on the file lists them")
	}
	return selected, nil
}

func selects(match inventory.Matcher, c *cluster.Observation) bool {
	hostLabels := make([]map[string]string, len(c.Hosts))
	for i := range c.Hosts {
		hostLabels[i] = c.Hosts[i].Labels
	}
	return match(string(c.Name), c.Labels, hostLabels...)
}

func selectsDiagnosed(match inventory.Matcher, c *diagnosedCluster) bool {
	hostLabels := make([]map[string]string, len(c.Hosts))
	for i := range c.Hosts {
		hostLabels[i] = c.Hosts[i].Labels
	}
	return match(string(c.Name), c.Labels, hostLabels...)
}
