package leave

import (
	"slices"

	"muster/cluster"
	"muster/internal/op"
	"muster/internal/plan"
	"muster/plays/internal/engine"
	"muster/plays/internal/etcd"
	"muster/plays/internal/k0s/objects"
	"muster/plays/internal/view"
)

// Removal is how k0s removes a member.
var Removal = etcd.Removal{
	Guard:   mayRemove,
	Grounds: objects.LeaveFault,
	Address: leaveAddress,
	Leave:   func(h *cluster.Host, address string) op.Op { return op.Leave{K0s: op.K0sOn(h), PeerAddress: address} },
	Backup:  func(h *cluster.Host) op.Argv { return op.K0sOn(h).Backup() },
}

func init() { Removal.AddTo(Part) }

func mayRemove(s *engine.State, step plan.Step, m *view.Member) plan.Decision {
	if d := etcd.NoUpgradeUnderWay(s); !d.Goes() {
		return d.Refusing("remove %s", m)
	}
	return etcd.RequireFinding(step, m, stillHolds(s, step, m))
}

func stillHolds(s *engine.State, step plan.Step, m *view.Member) bool {
	switch step.Finding {
	case plan.HostnameMixedCase:
		return view.MixedCase(m.Name) || m.Host != nil && view.MixedCase(view.NextName(m.Host))
	case objects.CorruptedRemoval, objects.LeavePending:
		// A pending leave may turn into a corrupted removal meanwhile.
		code := objects.Code(s, m)
		return code == step.Finding || code == objects.CorruptedRemoval
	default:
		return etcd.StillHolds(s, step, m)
	}
}

// leaveAddress returns the address by which `k0s etcd leave` finds m and no
// other member, or "" if there is none. That command builds a URL with a fixed
// scheme and port and compares it as a string; old releases get IPv6 wrong.
func leaveAddress(s *engine.State, m *view.Member) string {
	address := m.PeerAddress()
	url := cluster.DefaultPeerURL(address)
	shares := func(other *view.Member) bool { return other.ID != m.ID && slices.Contains(other.PeerURLs, url) }
	if url != m.PeerURL() || !view.ValidName(address) || s.First(shares) != nil {
		return ""
	}
	return address
}
