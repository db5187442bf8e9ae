package k0s

import (
	"slices"

	"muster/cluster"
	"muster/internal/op"
	"muster/internal/plan"
	"muster/plays/internal/engine"
	"muster/plays/internal/etcd"
	"muster/plays/internal/view"
)

var removal = etcd.Removal{
	Guard:   mayRemove,
	Grounds: leaveFault,
	Address: leaveAddress,
	Leave:   func(h *cluster.Host, address string) op.Op { return op.Leave{K0s: op.K0sOn(h), PeerAddress: address} },
	Backup:  func(h *cluster.Host) op.Argv { return op.K0sOn(h).Backup() },
}

func init() { removal.AddTo(part) }

func mayRemove(s *engine.State, step plan.Step, m *view.Member) plan.Decision {
	if d := noUpgradeUnderWay(s); !d.Goes() {
		return d.Refusing("remove %s", m)
	}
	return etcd.RequireFinding(step, m, stillHolds(s, step, m))
}

func stillHolds(s *engine.State, step plan.Step, m *view.Member) bool {
	switch step.Finding {
	case plan.HostnameMixedCase:
		return view.MixedCase(m.Name) || m.Host != nil && view.MixedCase(view.NextName(m.Host))
	case codeCorruptedRemoval, codeLeavePending:
		// A pending leave may turn into a corrupted removal meanwhile.
		code := objectCode(s, m)
		return code == step.Finding || code == codeCorruptedRemoval
	default:
		return etcd.StillHolds(s, step, m)
	}
}

// leaveFault is objectFault, as far as that is a reason to remove the member.
func leaveFault(s *engine.State, m *view.Member) (plan.Code, string) {
	if code, message := objectFault(s, m); code == codeCorruptedRemoval || code == codeLeavePending {
		return code, message
	}
	return "", ""
}

// leaveAddress returns the address by which `k0s etcd leave` finds m and no
// other member, or "" if there is none. That command builds a URL with a fixed
// scheme and port and compares it as a string; old releases get IPv6 wrong.
func leaveAddress(s *engine.State, m *view.Member) string {
	address := m.PeerAddress()
	url := peerURL(address)
	shares := func(other *view.Member) bool { return other.ID != m.ID && slices.Contains(other.PeerURLs, url) }
	if url != m.PeerURL() || !view.ValidName(address) || s.First(shares) != nil {
		return ""
	}
	return address
}
