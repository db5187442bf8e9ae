package agent

import (
	"cmp"
	"maps"
	"slices"
	"time"

	"muster/cluster"
	"muster/internal/plan"
	"muster/inventory"
)

type ignoreRule struct {
	match  inventory.Matcher
	code   plan.Code
	reason string
}

type ignoreRules []ignoreRule

// ignoresInForce leaves out the rules whose last day had passed at that time.
func ignoresInForce(listed []inventory.Ignore, at time.Time) (rules ignoreRules) {
	for _, rule := range listed {
		match, err := rule.Compile()
		if expired := !rule.Until.IsZero() && !at.Before(rule.Until.AddDate(0, 0, 1)); !expired && err == nil {
			rules = append(rules, ignoreRule{match, plan.Code(rule.Code), cmp.Or(rule.Reason, "no reason given")})
		}
	}
	return rules
}

// codesFor gives the codes that a rule accepts in the cluster, each with its reason.
func (rules ignoreRules) codesFor(obs *cluster.Observation) (ignored map[plan.Code]string) {
	for _, rule := range rules {
		if selects(rule.match, obs) {
			if ignored == nil {
				ignored = map[plan.Code]string{}
			}
			ignored[rule.code] = rule.reason
		}
	}
	return ignored
}

func acceptedIn(observations *Observations, listed []inventory.Ignore) map[cluster.Name][]plan.Code {
	rules := ignoresInForce(listed, observations.CreatedAt)
	accepted := map[cluster.Name][]plan.Code{}
	for i := range observations.Clusters {
		obs := &observations.Clusters[i]
		accepted[obs.Name] = slices.Sorted(maps.Keys(rules.codesFor(obs)))
	}
	return accepted
}
