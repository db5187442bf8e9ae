package agent

import (
	"errors"
	"fmt"
	"slices"

	"muster/internal/plan"
	"muster/inventory"
)

// RequestsFor returns what to plan, and the part of the fleet that it is about.
// If the command line names no play, those are the plays that the inventory lists.
func RequestsFor(given plan.Request, fleet *inventory.Fleet) ([]plan.Request, *inventory.Fleet, error) {
	if given.Play != "" {
		return []plan.Request{given}, fleet, given.Check()
	}
	var requests []plan.Request
	concerned := map[string]bool{}
	for _, listed := range fleet.Plays {
		requests = append(requests, requestOf(listed))
		if selected, err := fleet.Select(listed.Selection); err == nil {
			for _, c := range selected.Clusters {
				concerned[c.Name] = true
			}
		}
	}
	narrowed := *fleet
	narrowed.Clusters = slices.DeleteFunc(slices.Clone(fleet.Clusters), func(c inventory.Cluster) bool { return !concerned[c.Name] })
	switch err := given.AddTo(requests); {
	case err != nil:
		return nil, nil, err
	case len(requests) == 0:
		return nil, nil, fmt.Errorf("name a play, such as %s; it can be left out only if the inventory lists plays", plan.RepairCR)
	case len(narrowed.Clusters) == 0:
		return nil, nil, errors.New("none of the inventory's plays is for a selected cluster; name a play, or widen the selection")
	}
	return requests, &narrowed, nil
}

func requestOf(p inventory.Play) plan.Request {
	return plan.Request{
		Play: plan.Play(p.Play), Listed: true, Clusters: p.Clusters, Labels: p.Labels,
		MemberArg: p.Member, AllowOutage: p.AllowOutage, AllowRemoval: p.AllowRemoval,
	}
}
