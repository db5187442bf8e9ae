package plays

import (
	"slices"

	"muster/cluster"
	"muster/internal/op"
	"muster/internal/plan"
	"muster/plays/internal/etcd"
	"muster/plays/internal/view"
)

// AgreementWith says whether the data on a host is that of a majority. The observation must have the members' hashes.
func AgreementWith(obs *cluster.Observation, id cluster.HostID) etcd.Agreement {
	return etcd.AgreementWith(distributions.StateOf(obs), id)
}

// MayBeFounder says why a cluster from which no member was ever removed may not be the one that the inventory means, or is empty.
func MayBeFounder(obs *cluster.Observation, earlier []plan.Backup, areKnown bool) string {
	return etcd.MayBeFounder(distributions.StateOf(obs), earlier, areKnown)
}

// BeforeFirstStop says what the caller should find out before a recover or a restore stops anything:
// each host's [cluster.FileCheck] for its operation, and whether any host can connect to the members that muster cannot reach.
func BeforeFirstStop(obs *cluster.Observation, source op.Source) (map[cluster.HostID]op.RestoreFiles, []cluster.Member) {
	s := distributions.StateOf(obs)
	if s.Distribution.BeforeFirstStop == nil {
		return nil, nil
	}
	return s.Distribution.BeforeFirstStop(s, source)
}

// ExpectedFor is the [op.Needs.Expected] of a recover, or of a restore of the file. It may be nil.
func ExpectedFor(obs *cluster.Observation, file *cluster.Snapshot) (expected *cluster.Expected) {
	s := distributions.StateOf(obs)
	for _, d := range distributions {
		if d.Expected != nil && expected == nil {
			expected = d.Expected(s, file)
		}
	}
	return expected
}

// HasOddKeys says how a host's CAs or keys differ from those of the majority, or is empty.
func HasOddKeys(obs *cluster.Observation, id cluster.HostID) string {
	s := distributions.StateOf(obs)
	return etcd.HasOddKeys(s, s.Host(s.FirstEntry(id)))
}

// Survivors lists the hosts that hold the data of a cluster without quorum, the newest first. Each needs its [cluster.Stored].
func Survivors(obs *cluster.Observation) (survivors []cluster.HostID) {
	s := distributions.StateOf(obs)
	hosts := slices.SortedFunc(slices.Values(s.DataHosts), view.NewestFirst)
	if loss := s.Loss(); loss != nil {
		hosts = loss.Survivors
	}
	for _, h := range hosts {
		if !s.Confirmed && view.StoredOn(h).Revision > 0 {
			survivors = append(survivors, h.ID)
		}
	}
	return survivors
}
