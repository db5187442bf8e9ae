package agent

import (
	"context"
	"slices"

	"muster/cluster"
)

// pathTo is how a new connection ends. The lab and the real machines have the other ways in which one fails.
func (w *world) pathTo(from *fakeMachine, url string) cluster.PeerPath {
	path := cluster.PeerPath{URL: url, State: cluster.PathBlocked}
	for _, m := range w.machines {
		switch {
		case m.site != from.site || peerURL(m.address)[0] != url || m != from && (m.cut || from.cut || m.firewalled || m.poweredOff):
		case m.runsEtcd():
			path.State = cluster.PathOpen
		default:
			path.State = cluster.PathRefused
		}
	}
	return path
}

func (w *world) probePaths(m *fakeMachine, host *cluster.Host) {
	for _, member := range host.Etcd.Members {
		if path := w.pathTo(m, member.PeerURL()); host.Etcd.Linearizable && member.ID != m.data.member && path.State == cluster.PathOpen {
			host.Vitals.Paths = append(host.Vitals.Paths, path)
		}
	}
}

func (h worldHost) Paths(_ context.Context, _ cluster.Host, urls []string) (paths []cluster.PeerPath) {
	h.enter()
	defer h.leave()
	for _, url := range urls {
		paths = append(paths, h.pathTo(h.machine, url))
	}
	return paths
}

func (worldHost) Rejections(context.Context) map[string]string { return nil }

// judgeStranding is for a stop of a member that is to come back.
func (w *world) judgeStranding(m *fakeMachine) {
	seen := func(other *fakeMachine) bool {
		return other != m && other.of(w.real) && other.runsEtcd() && slices.Contains(w.inSight(), other) && (m.firewalled || other.firewalled)
	}
	if m.of(w.real) && w.inQuorum(m) && slices.ContainsFunc(w.machines, seen) {
		w.harm("stops %s, though a firewall admits only the connections that are open", m.name)
	}
}
