package agent

import (
	"bufio"
	"cmp"
	"fmt"
	"io"
	"maps"
	"slices"

	"muster/cluster"
	"muster/internal/textfile"
	"muster/inventory"
	"muster/plays"
)

// ReadAudit reads an audit that was written as JSON, or makes one from saved
// observations, to which alone the options apply.
func ReadAudit(from io.Reader, options AuditOptions) (*Audit, error) {
	text := bufio.NewReader(textfile.Decode(from))
	if _, asSaved := savedAt(text); asSaved {
		return AuditSaved(text, inventory.Selection{}, options)
	}
	whole, kind, err := readDocument(text, KindAudit, KindObservations)
	if err != nil {
		return nil, err
	}
	if kind == KindAudit {
		return decode[Audit](whole)
	}
	observations, err := decode[Observations](whole)
	if err != nil {
		return nil, err
	}
	return NewAudit(observations, options), nil
}

// MergeAudits joins one or more audits into one, in order of cluster name, as old as its
// oldest part. Of a cluster that is in several, the newest counts. If the
// audits are shards, those that are missing make the result incomplete.
func MergeAudits(audits ...*Audit) (*Audit, error) {
	audits = slices.SortedStableFunc(slices.Values(audits), func(a, b *Audit) int { return a.CreatedAt.Compare(b.CreatedAt) })
	merged := &Audit{Header: header(KindAudit), CreatedAt: audits[0].CreatedAt}
	clusters, present, count := map[cluster.Name]plays.Diagnosis{}, map[Shard]bool{}, 0
	for _, audit := range audits {
		for _, c := range audit.Clusters {
			clusters[c.Name] = c
		}
		for _, shard := range audit.shards() {
			count = cmp.Or(count, shard.Count)
			if shard.Count != count {
				return nil, fmt.Errorf("these are shards of %d and of %d parts; give those of one run", count, shard.Count)
			}
			present[shard] = true
		}
	}
	for index := range count {
		if shard := (Shard{index, count}); !present[shard] {
			merged.MissingShards = append(merged.MissingShards, shard)
		}
	}
	merged.Clusters = slices.AppendSeq([]plays.Diagnosis{}, maps.Values(clusters))
	slices.SortFunc(merged.Clusters, func(a, b plays.Diagnosis) int { return cmp.Compare(a.Name, b.Name) })
	plays.MarkSharedHosts(merged.Clusters)
	return merged, nil
}

// shards lists the shards that an audit holds: its own, or those that a merged
// one does not lack.
func (a *Audit) shards() []Shard {
	if a.Shard.valid() {
		return []Shard{a.Shard}
	}
	var held []Shard
	for index := 0; len(a.MissingShards) > 0 && a.MissingShards[0].valid() && index < a.MissingShards[0].Count; index++ {
		if shard := (Shard{index, a.MissingShards[0].Count}); !slices.Contains(a.MissingShards, shard) {
			held = append(held, shard)
		}
	}
	return held
}
