package database

import (
	"cmp"
	"hash/maphash"
	"regexp"
	"slices"
	"strings"
)

// A Sample is one stored object, on which a configuration for encryption at rest can be tried.
type Sample struct {
	Key   string
	Value []byte
	Scheme
}

// A Scheme is how an API server has stored an object. Provider and KeyName are empty if that is not encrypted.
type Scheme struct {
	// Resource is "NAME.GROUP" if every API server serves the object, and is otherwise empty.
	Resource          string
	Provider, KeyName string
}

// IsSecret reports whether the object is a Secret.
func (s Scheme) IsSecret() bool { return s.Resource == "secrets." }

// alwaysServed has the resources of stable APIs, by their folder in etcd.
var alwaysServed = func() map[string]string {
	resources := map[string]string{
		"minions": "nodes.", "services/specs": "services.", "services/endpoints": "endpoints.",
		"ingress": "ingresses.networking.k8s.io", "apiextensions.k8s.io": "customresourcedefinitions.apiextensions.k8s.io",
	}
	for group, names := range map[string]string{
		"":                          "secrets configmaps namespaces pods serviceaccounts persistentvolumes persistentvolumeclaims",
		"apps":                      "deployments daemonsets statefulsets replicasets controllerrevisions",
		"batch":                     "jobs cronjobs",
		"rbac.authorization.k8s.io": "roles rolebindings clusterroles clusterrolebindings",
		"networking.k8s.io":         "networkpolicies ingressclasses",
		"storage.k8s.io":            "storageclasses",
	} {
		for name := range strings.FieldsSeq(names) {
			resources[name] = name + "." + group
		}
	}
	return resources
}()

var (
	// apiServerKey leaves out the keys of other API servers, which have configurations of their own.
	apiServerKey = regexp.MustCompile(`^/(?:registry|kubernetes\.io)/(services/\w+|[^/]*)`)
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
	scheme := Scheme{Resource: alwaysServed[string(own[1])]}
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
