// Package plays decides. It turns an observation into findings ([Criteria.Diagnose]),
// an observation and a request into steps or refusals ([PlanCluster]), and
// says of each step, on fresh facts, whether it may run ([Judge]) and whether
// it has worked ([Confirm]).
//
// Every function is pure: no context, clock, logger or I/O. Planning calls
// Judge on the state that each step would leave, so a guard is written once
// and holds both when a plan is made and when it is applied.
//
// This package is the way into the packages under internal, and lists the distributions.
// docs/architecture.md says where to add what.
package plays

import (
	"muster/cluster"
	"muster/internal/plan"
	"muster/plays/internal/engine"
	"muster/plays/internal/k0s"
	"muster/plays/internal/kubeadm"
	"muster/plays/internal/openshift"
	"muster/plays/internal/plain"
)

// distributions lists every distribution. The first is also used for hosts with no control plane.
var distributions = engine.Distributions{
	k0s.Distribution(),
	kubeadm.Distribution(),
	openshift.Distribution(),
	plain.Distribution(),
}

// DistributionsWith names the distributions that have a play. all is set if none lacks it.
func DistributionsWith(play plan.Play) (names []cluster.Distribution, all bool) {
	for _, d := range distributions {
		if d.Plays[play] != nil {
			names = append(names, d.Name)
		}
	}
	return names, len(names) == len(distributions)
}
