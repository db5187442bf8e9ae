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

const DataDiverged plan.Code = "data-diverged"

func init() {
	part.AddChecks(engine.Check{
		Code:     DataDiverged,
		Severity: plan.Critical,
		Rank:     23,
		Summary:  "the members do not hold the same data",
		Meaning: "Only `audit --deep` checks this. At one revision, the hash of a member's keys differs from the majority's, or " +
			"the member lacks that revision. Clients get different answers from different controllers, and etcd's own check " +
			"for this is off by default.",
		Cure: "Have the odd member rejoin: its files are set aside, and it gets a fresh copy from the others.",
		Play: plan.Rejoin,
		Find: findDivergence,
	})
}

// findDivergence names an odd member only against a majority of all voters.
//
//	a1 x, a2 x, a3 y          a3 is the odd one.
//	a1 x, a2 y, a3 unasked    They differ, and either may be right.
//	a1 x, a2 and a3 lack it   a1 has applied a write that the others have not.
func findDivergence(r *engine.Report) {
	sides := sidesByHash(r.State)
	if len(sides) < 2 {
		return
	}
	majority := slices.IndexFunc(sides, func(side []*view.Member) bool { return len(side) >= r.Tally().Quorum() })
	revision := hashOf(sides[0][0]).Revision
	if majority < 0 {
		var parts []string
		for _, m := range slices.Concat(sides...) {
			parts = append(parts, fmt.Sprintf("%s %s", m, describeHash(hashOf(m))))
		}
		f := r.AboutCluster("at revision %d, %s; no majority agrees", revision, strings.Join(parts, ", "))
		f.ByHand("Take a snapshot of each member and compare them, before any is removed.")
		return
	}
	for i, side := range sides {
		for _, m := range side {
			if i != majority {
				r.AboutMember(m, "at revision %d it %s, and each of %s %s", revision, describeHash(hashOf(m)),
					view.Count(len(sides[majority]), "other voter"), describeHash(hashOf(sides[majority][0])))
			}
		}
	}
}

func hashOf(m *view.Member) cluster.Hash {
	if m.Host == nil || m.Host.Vitals.Deep == nil {
		return cluster.Hash{}
	}
	return m.Host.Vitals.Deep.Hash
}

// sidesByHash groups the members by the hash of their data.
// It returns nil if two members were compacted to different revisions, since their hashes cannot be compared.
func sidesByHash(s *engine.State) (sides [][]*view.Member) {
	for _, m := range s.Members {
		hash := hashOf(m)
		if hash.Revision == 0 || hash.Problem != "" {
			continue
		}
		otherSpan := func(side []*view.Member) bool {
			theirs := hashOf(side[0])
			return !hash.Missing && !theirs.Missing && theirs.CompactRevision != hash.CompactRevision
		}
		if slices.ContainsFunc(sides, otherSpan) {
			return nil
		}
		if i := slices.IndexFunc(sides, func(side []*view.Member) bool { return hashOf(side[0]) == hash }); i >= 0 {
			sides[i] = append(sides[i], m)
		} else {
			sides = append(sides, []*view.Member{m})
		}
	}
	return sides
}

func describeHash(hash cluster.Hash) string {
	if hash.Missing {
		return "has no such revision"
	}
	return fmt.Sprintf("has the hash %08x", hash.Sum)
}
