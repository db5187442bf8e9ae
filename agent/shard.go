package agent

import (
	"crypto/sha256"
	"encoding/binary"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"muster/inventory"
)

const maxShards = 10_000

// Shard is part Index of Count, counted from 0 as in a Kubernetes Indexed Job.
// The zero value is the whole fleet.
type Shard struct {
	Index int `json:"index"`
	Count int `json:"count"`
}

// ParseShard reads "I/N".
func ParseShard(text string) (Shard, error) {
	first, second, _ := strings.Cut(text, "/")
	index, errIndex := strconv.Atoi(first)
	count, errCount := strconv.Atoi(second)
	if shard := (Shard{index, count}); errIndex == nil && errCount == nil && shard.valid() {
		return shard, nil
	}
	return Shard{}, fmt.Errorf("%q is not a shard: write I/N with I from 0 to N-1, as in 0/4", text)
}

func (s Shard) valid() bool { return 0 <= s.Index && s.Index < s.Count && s.Count <= maxShards }

func (s Shard) String() string { return fmt.Sprintf("%d/%d", s.Index, s.Count) }

// of picks by a hash of the name, so that a cluster stays in its shard whatever
// else is added to the inventory. Changing the hash would move every cluster.
func (s Shard) of(clusters []inventory.Cluster) []inventory.Cluster {
	if !s.valid() {
		return clusters
	}
	return slices.DeleteFunc(slices.Clone(clusters), func(c inventory.Cluster) bool {
		sum := sha256.Sum256([]byte(c.Name))
		return int(binary.BigEndian.Uint32(sum[:])>>1)%s.Count != s.Index
	})
}
