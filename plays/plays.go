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
