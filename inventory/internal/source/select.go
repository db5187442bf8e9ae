package source

import (
	"errors"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/labels"
)

// Selection picks clusters. The zero value picks all.
type Selection struct {
	// Clusters are names or globs, in which * and ? also match a slash.
	Clusters []string
	// Excluded are the same, for clusters that are left out whatever else selects them.
	Excluded []string
	// Labels is a selector as kubectl takes it.
	Labels string
}

// Matcher reports whether a cluster is selected. hostLabels are those of its
// hosts: each is laid over the cluster's, and one match selects the whole
// cluster, because no part of a cluster can be judged alone.
type Matcher func(name string, clusterLabels map[string]string, hostLabels ...map[string]string) bool

// Compile checks the selection and returns its test.
func (s Selection) Compile() (Matcher, error) {
	selector, err := labels.Parse(s.Labels)
	if err != nil {
		return nil, fmt.Errorf("%q is not a label selector (write env=prod, or 'env in (a,b),!canary'): %w", s.Labels, err)
	}
	names, errNames := compileGlobs(s.Clusters)
	excluded, errExcluded := compileGlobs(s.Excluded)
	if err := errors.Join(errNames, errExcluded); err != nil {
		return nil, err
	}
	return func(name string, clusterLabels map[string]string, hostLabels ...map[string]string) bool {
		if len(s.Clusters) > 0 && !names.MatchString(name) || len(s.Excluded) > 0 && excluded.MatchString(name) {
			return false
		}
		if len(hostLabels) == 0 {
			return selector.Matches(labels.Set(clusterLabels))
		}
		return slices.ContainsFunc(hostLabels, func(own map[string]string) bool {
			return selector.Empty() || selector.Matches(labels.Merge(clusterLabels, own))
		})
	}, nil
}

func compileGlobs(globs []string) (*regexp.Regexp, error) {
	patterns := make([]string, len(globs))
	for i, glob := range globs {
		patterns[i] = strings.NewReplacer(`\*`, ".*", `\?`, ".").Replace(regexp.QuoteMeta(glob))
	}
	names, err := regexp.Compile("^(" + strings.Join(patterns, "|") + ")$")
	if err != nil {
		return nil, fmt.Errorf("%q is not a cluster name or a glob: %w", globs, err)
	}
	return names, nil
}

// Select returns the fleet with the selected clusters only. It is an error if
// the selection, or any one name in it, matches nothing. A mistyped exclusion would otherwise let its cluster be changed.
func (f *Fleet) Select(s Selection) (*Fleet, error) {
	match, err := s.Compile()
	if err != nil {
		return nil, err
	}
	for _, name := range slices.Concat(s.Clusters, s.Excluded) {
		one, _ := Selection{Clusters: []string{name}}.Compile()
		if !slices.ContainsFunc(f.Clusters, func(c Cluster) bool { return one(c.Name, nil) }) {
			return nil, fmt.Errorf("no cluster is called %q; %s", name, f.whichClusters())
		}
	}
	selected := *f
	selected.Clusters = slices.DeleteFunc(slices.Clone(f.Clusters), func(c Cluster) bool {
		hostLabels := make([]map[string]string, len(c.Hosts))
		for i, h := range c.Hosts {
			hostLabels[i] = h.Labels
		}
		return !match(c.Name, c.Labels, hostLabels...)
	})
	if len(selected.Clusters) == 0 && len(s.Excluded) > 0 {
		return nil, errors.New("--exclude leaves none of the selected clusters; `muster inventory` lists them")
	} else if len(selected.Clusters) == 0 {
		return nil, fmt.Errorf("no selected cluster has the labels %q; `muster inventory` lists them", s.Labels)
	}
	return &selected, nil
}

// Overlay returns base with the entries of over in place of its own. It changes neither.
func Overlay(base, over map[string]string) map[string]string {
	if len(over) == 0 {
		return base
	}
	merged := make(map[string]string, len(base)+len(over))
	maps.Copy(merged, base)
	maps.Copy(merged, over)
	return merged
}

// whichClusters names the clusters, if they are few.
func (f *Fleet) whichClusters() string {
	const most = 10
	if len(f.Clusters) == 0 || len(f.Clusters) > most {
		return "`muster inventory` lists them"
	}
	names := make([]string, len(f.Clusters))
	for i, c := range f.Clusters {
		names[i] = c.Name
	}
	return "the inventory has " + strings.Join(names, ", ")
}
