package database

import (
	"cmp"
	"hash/maphash"
	"regexp"
	"slices"
)

// A Sample is one stored object, on which a configuration for encryption at rest can be tried.
type Sample struct {
	Key   string
	Value []byte
	Scheme
}

// A Scheme is how an API server has stored an object. Provider and KeyName are empty if that is not encrypted.
type Scheme struct {
	IsSecret          bool
	Provider, KeyName string
}

var (
	// apiServerKey leaves out the keys of other API servers, which have configurations of their own.
	apiServerKey = regexp.MustCompile(`^/(?:registry|kubernetes\.io)/(secrets/)?`)
	encrypted    = regexp.MustCompile(`^k8s:enc:(\w{1,20}):v\d:([ -9;-~]{0,253}):`)
)

// A sampler leaves out the schemes that only old revisions have, since a key that was rotated out is no longer needed.
type sampler struct {
	newest map[Scheme]*Sample
	// current has the sample for each object that exists. It goes by a hash of the object's key, which takes a tenth of the memory.
	current map[uint64]*Sample
	seed    maphash.Seed
}

func newSampler() sampler {
	return sampler{newest: map[Scheme]*Sample{}, current: map[uint64]*Sample{}, seed: maphash.MakeSeed()}
}

func (s sampler) note(r record) {
	own := apiServerKey.FindSubmatch(r.key)
	if own == nil {
		return
	}
	id := maphash.Bytes(s.seed, r.key)
	scheme := Scheme{IsSecret: own[1] != nil}
	if isEncrypted(r.value) {
		scheme.Provider = "an unknown provider"
		if match := encrypted.FindSubmatch(r.value); match != nil {
			scheme.Provider, scheme.KeyName = string(match[1]), string(match[2])
		}
	}
	if r.deleted || scheme == (Scheme{}) {
		delete(s.current, id)
		return
	}
	sample := cmp.Or(s.newest[scheme], &Sample{})
	*sample = Sample{string(r.key), r.value, scheme}
	s.newest[scheme] = sample
	s.current[id] = sample
}

func (s sampler) present() (samples []Sample) {
	inUse := map[*Sample]bool{}
	for _, sample := range s.current {
		inUse[sample] = true
	}
	for sample := range inUse {
		samples = append(samples, *sample)
	}
	slices.SortFunc(samples, func(a, b Sample) int { return cmp.Or(cmp.Compare(a.Key, b.Key), cmp.Compare(a.KeyName, b.KeyName)) })
	return samples
}
