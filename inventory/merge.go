package inventory

import (
	"cmp"
	"fmt"
	"slices"

	"muster/inventory/internal/source"
)

// mergeFormats makes one cluster of those that the files of several tools describe, such as k0sctl's and Ansible's.
// The earlier format gives the name and the logins.
//
//	Ansible has k0sctl's controllers, or some of them.       One cluster.
//	Ansible has all of them, and a further one.              One cluster, with that one too. It may be a voter.
//	One Ansible group has the controllers of two clusters.   Those two.
//	Each has a controller that the other lacks.              A mistake: a host is listed twice.
func (l *walker) mergeFormats() {
	all := l.Fleet.Clusters
	if !slices.ContainsFunc(all, func(c Cluster) bool { return c.Format != all[0].Format }) {
		return
	}
	byFormat := make([]*Cluster, len(all))
	for i := range all {
		byFormat[i] = &all[i]
	}
	slices.SortStableFunc(byFormat, func(a, b *Cluster) int { return cmp.Compare(a.Format, b.Format) })
	owners := map[string]*Cluster{}
	for _, c := range byFormat {
		owner := l.absorb(c, owners)
		for _, h := range owner.Hosts {
			if h.Address != "" {
				owners[h.Route()] = cmp.Or(owners[h.Route()], owner)
			}
		}
	}
	l.Fleet.Clusters = slices.DeleteFunc(all, func(c Cluster) bool { return c.Source.File == "" })
}

// absorb empties c if other clusters have its hosts. It returns the cluster that has c's own hosts from now on.
func (l *walker) absorb(c *Cluster, owners map[string]*Cluster) *Cluster {
	var shared, further []Host
	var others []*Cluster
	for _, h := range c.Hosts {
		switch owner := owners[h.Route()]; {
		case owner == nil || owner.Format == c.Format:
			further = append(further, h)
		case !slices.Contains(others, owner):
			others = append(others, owner)
			fallthrough
		default:
			shared = append(shared, h)
		}
	}
	switch {
	case len(others) == 0:
		return c
	case len(further) > 0 && (len(others) > 1 || len(shared) < len(others[0].Hosts)):
		l.ListedTwice(shared[0], others[0].Source)
		return c
	case len(others) == 1:
		l.mergeInto(others[0], *c, further)
	}
	*c = Cluster{}
	return others[0]
}

func (l *walker) mergeInto(c *Cluster, other Cluster, further []Host) {
	for _, h := range further {
		l.Warn(h.Source, fmt.Sprintf("%s is not in %s, and is taken for one more controller of that cluster", h.ID(), c.Source.File))
	}
	c.Hosts = append(c.Hosts, further...)
	c.Name = cmp.Or(c.Name, other.Name)
	c.Labels = source.Overlay(other.Labels, c.Labels)
	c.MKE4 = c.MKE4 || other.MKE4
	c.VersionAt = cmp.Or(c.VersionAt, other.VersionAt)
	if len(c.Workers) == 0 {
		c.Workers = other.Workers
	}
}
