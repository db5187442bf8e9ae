package plays

import (
	"slices"

	"muster/cluster"
	"muster/plays/internal/etcd"
	"muster/plays/internal/view"
)

// PathsInDoubt maps hosts to the peer URLs that they should try more closely. It is empty if all are seen to work.
func PathsInDoubt(obs *cluster.Observation) map[cluster.HostID][]string {
	v := view.New(obs)
	peers := slices.DeleteFunc(v.Peers(), func(m *view.Member) bool {
		return m.Started() && (!m.Host.Etcd.Running || !v.HasData(m.Host)) || m.Host.Vitals.Process.Frozen
	})
	var all []string
	for _, m := range peers {
		all = append(all, m.PeerURL())
	}
	urls := map[cluster.HostID][]string{}
	for _, from := range peers {
		for _, to := range peers {
			ownIsInDoubt := from == to && !view.Answers(from.Host)
			if from.Host.Etcd.Running && (ownIsInDoubt || from != to && view.PathTo(from.Host, to.PeerURL()).State == "") {
				urls[from.Host.ID] = all
				urls[to.Host.ID] = all
			}
		}
	}
	return urls
}

// RestartCouldExplainPaths reports whether a path is broken in a way that a stop or a start of the far etcd also shows.
func RestartCouldExplainPaths(obs *cluster.Observation) bool {
	return slices.ContainsFunc(etcd.BrokenPaths(distributions.StateOf(obs)), func(p etcd.BrokenPath) bool {
		return p.State != cluster.PathBlocked && p.State != cluster.PathUnresolved
	})
}

// A Rejection is a path that TLS has refused, with the addresses that it may have come from.
type Rejection struct {
	// Path points into the observation.
	Path *cluster.PeerPath
	From []string
}

// RejectedPaths maps each host whose etcd has refused a peer's certificate to those paths.
func RejectedPaths(obs *cluster.Observation) map[cluster.HostID][]Rejection {
	rejected := map[cluster.HostID][]Rejection{}
	for _, broken := range etcd.BrokenPaths(distributions.StateOf(obs)) {
		if to := broken.To.Host.ID; broken.State == cluster.PathRejectsTLS {
			rejected[to] = append(rejected[to], Rejection{broken.PeerPath, broken.From.Addresses})
		}
	}
	return rejected
}
