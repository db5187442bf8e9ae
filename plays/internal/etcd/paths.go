package etcd

import (
	"fmt"
	"slices"
	"strings"

	"muster/cluster"
	"muster/internal/plan"
	"muster/plays/internal/engine"
	"muster/plays/internal/view"
)

// A BrokenPath is a new connection between two peers that has failed, and not for a reason that has a finding of its own.
type BrokenPath struct {
	*cluster.PeerPath
	From *cluster.Host
	To   *view.Member
}

// BrokenPaths lists the broken paths between the peers, in the order of the members.
func BrokenPaths(s *engine.State) (broken []BrokenPath) {
	failed := func(h *cluster.Host) bool {
		return slices.ContainsFunc(h.Vitals.Paths, func(p cluster.PeerPath) bool { return p.State != cluster.PathOpen })
	}
	if !slices.ContainsFunc(s.DataHosts, failed) {
		return nil
	}
	peers := s.Peers()
	for _, to := range peers {
		for _, from := range peers {
			if path := (BrokenPath{view.PathTo(from.Host, to.PeerURL()), from.Host, to}); from != to && isBroken(s, path) {
				broken = append(broken, path)
			}
		}
	}
	return broken
}

// listensAfterSeconds is how long an etcd must have run before a refused connection counts.
// A younger one may have opened its port between the peer's try and its own, which would look like a firewall.
const listensAfterSeconds = 10

// isBroken judges a failed connection from h1 to h2 by what h2 gets when it connects to itself:
//
//	No answer, or no such name.   Broken. A host whose etcd is stopped would refuse the connection.
//	Refused.                      Broken only if h2 reaches its own port. A firewall may refuse too.
//	Taken, and then silent.       The same. If h2 gets no answer either, its etcd is hung or starting.
//	Large packets lost, or TLS.   Broken, unless h2 is stopping or a certificate has a finding already.
func isBroken(s *engine.State, path BrokenPath) bool {
	far := path.To.Host
	own := view.PathTo(far, path.URL).State
	listens := own != "" && own != cluster.PathRefused && own != cluster.PathSilent && far.Vitals.Process.AgeSeconds >= listensAfterSeconds
	switch address := path.To.PeerAddress(); {
	case own == "" || view.LacksAddress(far, address) || proxyFor(path.From.Vitals.Process, path.To.PeerURL()) != "" || s.IsHung(far):
		return false
	case path.State == cluster.PathRejectsTLS:
		return listens && view.ShareCA(path.From, far) && !view.EtcdCertsUnusable(path.From) && !view.EtcdCertsUnusable(far)
	case path.State == cluster.PathRefused, path.State == cluster.PathSilent, path.State == cluster.PathLosesLarge:
		return listens
	}
	return path.State == cluster.PathBlocked || path.State == cluster.PathUnresolved
}

func (p BrokenPath) String() string {
	way := fmt.Sprintf("from %s to %s", view.NameOf(p.From), p.URL)
	switch p.State {
	case cluster.PathUnresolved:
		return fmt.Sprintf("the name %s does not resolve on %s", p.To.PeerAddress(), view.NameOf(p.From))
	case cluster.PathLosesLarge:
		return fmt.Sprintf("small packets pass %s, and large ones are lost", way)
	case cluster.PathRejectsTLS:
		return strings.TrimSuffix(fmt.Sprintf("TLS is refused %s: %s", way, p.Detail), ": ")
	default:
		return strings.TrimSuffix(fmt.Sprintf("the port is blocked %s: %s", way, p.Detail), ": ")
	}
}

// cure says what a person must do.
func (p BrokenPath) cure() string {
	switch p.State {
	case cluster.PathUnresolved:
		return fmt.Sprintf("make %s resolve on every controller, in DNS or in /etc/hosts", p.To.PeerAddress())
	case cluster.PathLosesLarge:
		return fmt.Sprintf("lower the MTU of the peers' interfaces to what the network between %s and %s carries", p.From.ID, p.To.Host.ID)
	case cluster.PathRejectsTLS:
		return fmt.Sprintf("give %s a peer certificate for its address, from the CA that the etcd on %s has loaded",
			view.NameOf(p.From), view.NameOf(p.To.Host))
	default:
		return fmt.Sprintf("let new connections from every controller reach %s, in the firewalls and the routes",
			strings.TrimPrefix(strings.TrimPrefix(p.URL, "https://"), "http://"))
	}
}

// PeersWouldReconnect refuses to stop a member that has a broken path to or from a peer.
// The stop would close the connections that are open, and no new ones could be made.
func PeersWouldReconnect(s *engine.State, h *cluster.Host) plan.Decision {
	for _, path := range BrokenPaths(s) {
		if path.From == h || path.To.Host == h {
			return engine.Refuse(plan.RefusedPeerPath, "it could not connect to its peers again, since %s", path).
				Remedy("first %s", path.cure()).MayClear()
		}
	}
	return engine.Go()
}
