package agent

import (
	"context"
	"slices"
	"time"

	"muster/cluster"
	"muster/internal/op"
)

// staleAfter is the age at which a host is asked again before a guard sees its facts.
const staleAfter = 3 * time.Second

// freshen asks again the hosts whose facts have aged while a slow host or a
// follow-up was awaited. It must be quick itself. So a host that was slow is
// asked about its etcd alone, and only if the step relies on it.
func (s *survey) freshen(ctx context.Context, needs op.Needs, obs *cluster.Observation) {
	stale := make([]bool, len(obs.Hosts))
	for i := range obs.Hosts {
		h := &obs.Hosts[i]
		aged := h.Failure == nil && time.Since(s.askedAt[i]) > staleAfter
		stale[i] = aged && (s.took[i] < staleAfter || needs.ReliesOn(h))
	}
	s.each(func(i int) bool { return stale[i] }, func(i int, reader hostReader) {
		asked := needs
		asked.ObjectsFrom = s.listerID()
		if s.took[i] >= staleAfter {
			asked = op.Needs{EtcdOnly: true, Stored: needs.Stored, Expected: needs.Expected}
		}
		host, listing := s.probe(ctx, i, reader, asked)
		if host.Failure == nil {
			keepUnasked(&host, &obs.Hosts[i], asked)
		}
		obs.Hosts[i] = host
		if asked.ObjectsFrom == s.hostID(i) {
			if listing.OpenShift != nil && obs.Objects.OpenShift != nil {
				listing.OpenShift.Configs = obs.Objects.OpenShift.Configs
			}
			obs.Objects = listing
		}
	})
}

// keepUnasked carries over the facts that the second probe did not ask for.
func keepUnasked(host, earlier *cluster.Host, needs op.Needs) {
	host.Etcd.Peers = earlier.Etcd.Peers
	host.Etcd.Removed = earlier.Etcd.Removed
	host.Daemon.Config = earlier.Daemon.Config
	host.Daemon.Drifted = earlier.Daemon.Drifted
	// A probe reports only the paths that work. The closer look at the others holds for as long as they do not.
	for _, path := range earlier.Vitals.Paths {
		tried := func(again cluster.PeerPath) bool { return again.URL == path.URL }
		if !slices.ContainsFunc(host.Vitals.Paths, tried) && host.Vitals.Process.Start == earlier.Vitals.Process.Start {
			host.Vitals.Paths = append(host.Vitals.Paths, path)
		}
	}
	host.Setup = earlier.Setup
	host.Files = earlier.Files
	host.Snapshots = earlier.Snapshots
	// A service that has started or stopped since may have written to its files.
	sameRun := func(a, b cluster.Service) bool { return a.Start == b.Start && a.Active == b.Active }
	if sameRun(host.Service, earlier.Service) && sameRun(host.Pod.Kubelet, earlier.Pod.Kubelet) &&
		host.Etcd.HasData == earlier.Etcd.HasData {
		host.Etcd.Stored = earlier.Etcd.Stored
		host.Etcd.Staged = earlier.Etcd.Staged
	}
	// A k0s under another CA ends and starts again and again. Its files are still those of the same member,
	// which will do unless the step depends on where each log ends.
	if host.Etcd.Stored == nil && host.Etcd.StoredID != 0 && host.Etcd.StoredID == earlier.Etcd.StoredID && !needs.Stored {
		host.Etcd.Stored = earlier.Etcd.Stored
	}
	if host.Distribution == cluster.NoDistribution {
		host.Addresses = earlier.Addresses
	}
	if needs.EtcdOnly {
		host.K0s = earlier.K0s
		host.Vitals = earlier.Vitals
		host.Shared = earlier.Shared
	}
}
