package plays

import (
	"slices"

	"muster/cluster"
	"muster/internal/plan"
	"muster/plays/internal/engine"
	"muster/plays/internal/etcd"
)

// IsSteady reports whether a watch may recheck the cluster in place of auditing it.
// That takes a cluster which was seen whole and is at work. It may have a finding such as a mixed-case name or a certificate
// that ends soon, whose cure changes a file or a process. A Node or a firewall can be cured with no trace on a controller.
func IsSteady(obs *cluster.Observation) bool {
	s := distributions.StateOf(obs)
	isFault := func(f *engine.Found) bool {
		return !f.Check.Latent && f.Severity != plan.Info && f.Code != etcd.NoFaultTolerance
	}
	isInDoubt := func(h cluster.Host) bool {
		v := h.Vitals
		return v.API == cluster.NotReady || len(v.Stopped) > 0 || v.Node != nil && !v.Node.Ready || v.Locked ||
			slices.ContainsFunc(v.Paths, func(p cluster.PeerPath) bool { return p.State != cluster.PathOpen })
	}
	return len(s.Gaps()) == 0 && !slices.ContainsFunc(obs.Hosts, isInDoubt) && !slices.ContainsFunc(s.Findings(), isFault)
}
