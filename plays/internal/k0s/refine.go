package k0s

import (
	"fmt"
	"slices"

	"muster/cluster"
	"muster/plays/internal/engine"
	"muster/plays/internal/etcd"
	"muster/plays/internal/k0s/controller"
	"muster/plays/internal/k0s/upgrade"
)

func refineDown(s *engine.State, f *engine.Found) {
	if h := s.Host(f.Host); !h.Etcd.Running {
		f.Message = etcd.DescribeDown(starter.Program, h) + etcd.DescribeLastExit(h)
	}
}

// refineMixedCase keeps the finding critical only where k0s matches members by name.
// If an upgrade is ahead, only its versions count.
// Otherwise one controller with such a version, or with an unknown one, is enough.
func refineMixedCase(s *engine.State, f *engine.Found) {
	const byName = "matches members by name and cannot remove this one"
	hosts := s.Controllers()
	unmanaged := func(h *cluster.Host) bool { return h.K0s.KeepsNoMember() }
	affected := slices.IndexFunc(hosts, func(h *cluster.Host) bool { return !controller.ReleaseOn(h).MatchesByID() })
	ahead := upgrade.Stops(s)
	affectedStop := slices.IndexFunc(ahead, func(v controller.Version) bool { return !v.MatchesByID() })
	switch {
	case len(s.DataHosts) == 0 && slices.ContainsFunc(hosts, unmanaged):
		etcd.Harmless(f, "harmless, since k0s manages no etcd members here")
	case len(ahead) > 0 && affectedStop < 0:
		etcd.Harmless(f, "harmless on the target version, which matches members by ID")
	case len(ahead) == 1:
		f.Message += "; the target version " + byName
	case len(ahead) > 1:
		f.Message += fmt.Sprintf("; %s, on the way to the target, %s", controller.FormatVersion(ahead[affectedStop]), byName)
	case affected < 0:
		etcd.Harmless(f, "harmless, since this k0s matches members by ID")
	case controller.ReleaseOn(hosts[affected]).Known():
		f.Message += fmt.Sprintf("; k0s %s %s", controller.VersionOn(hosts[affected]), byName)
	default:
		f.Message += "; with the k0s version unknown (see --target-version), assume that it " + byName
	}
}
