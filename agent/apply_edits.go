package agent

import (
	"slices"

	"muster/internal/plan"
)

// withSteps returns a copy of the plan in which each step has been edited.
// The copy is shallow, so edit must replace what a step points to, and not write to it.
func (p *Plan) withSteps(edit func(*plan.Step) error) (*Plan, error) {
	edited := *p
	edited.Clusters = slices.Clone(p.Clusters)
	for i := range edited.Clusters {
		c := &edited.Clusters[i]
		c.Steps = slices.Clone(c.Steps)
		for k := range c.Steps {
			if err := edit(&c.Steps[k]); err != nil {
				return nil, err
			}
		}
	}
	return &edited, nil
}

// withHops is [Plan.withSteps] for the steps of an upgrade or a rollback.
func (p *Plan) withHops(edit func(*plan.Hop) error) (*Plan, error) {
	return p.withSteps(func(step *plan.Step) error {
		if step.Upgrade == nil {
			return nil
		}
		step.Upgrade = new(*step.Upgrade)
		return edit(step.Upgrade)
	})
}

// withTime puts the plan's time into a cluster's rolling steps. It tells this plan's records on a host from another plan's.
func (p *Plan) withTime(planned plan.ClusterPlan) plan.ClusterPlan {
	planned.Steps = slices.Clone(planned.Steps)
	for k := range planned.Steps {
		if step := &planned.Steps[k]; step.Rolling != nil {
			step.Rolling = new(*step.Rolling)
			step.Rolling.PlanMade = p.CreatedAt
		}
	}
	return planned
}
