package view

import (
	"maps"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/api/validate/content"

	"muster/cluster"
)

// ValidName reports whether Kubernetes takes the name, in lower case, for an object's.
func ValidName(name string) bool { return len(content.IsDNS1123Subdomain(strings.ToLower(name))) == 0 }

// MixedCase reports whether a name has upper case in it.
func MixedCase(name string) bool { return name != strings.ToLower(name) }

// A NamedController is a host, a member, or both, with the names that it lays claim to.
type NamedController struct {
	Host   *cluster.Host
	Member *Member
	// Names are the member's name and the one that the next start would give it.
	Names []string
}

// NamedControllers lists all whose names must differ from each other's.
func (v *View) NamedControllers() []NamedController {
	var all []NamedController
	for _, h := range v.Controllers() {
		// A removed host cannot take a name until it is reset, and is checked again then.
		if !h.Service.Active && v.RemovedWithData(h) {
			continue
		}
		c := NamedController{Host: h, Member: v.MemberOn(h)}
		if c.Member != nil && c.Member.Started() {
			c.Names = append(c.Names, c.Member.Name)
		}
		if next := NextName(h); next != "" && !slices.Contains(c.Names, next) {
			c.Names = append(c.Names, next)
		}
		all = append(all, c)
	}
	for _, m := range v.Members {
		if m.Host == nil && m.Started() {
			all = append(all, NamedController{Member: m, Names: []string{m.Name}})
		}
	}
	return append(all, v.onlyInCrossCheck(all)...)
}

// onlyInCrossCheck is the last resort where etcd's API is out of reach: the names
// in a host's own member list that no host accounts for.
func (v *View) onlyInCrossCheck(known []NamedController) (extra []NamedController) {
	i := slices.IndexFunc(v.DataHosts, func(h *cluster.Host) bool { return len(h.K0s.MemberList) > 0 })
	if len(v.Members) > 0 || i < 0 {
		return nil
	}
	for _, name := range slices.Sorted(maps.Keys(v.DataHosts[i].K0s.MemberList)) {
		if name != "" && !slices.ContainsFunc(known, func(c NamedController) bool { return c.HasName(name) }) {
			extra = append(extra, NamedController{Names: []string{name}})
		}
	}
	return extra
}

// HasName ignores letter case.
func (c NamedController) HasName(name string) bool {
	return slices.ContainsFunc(c.Names, func(own string) bool { return strings.EqualFold(own, name) })
}

func (c NamedController) String() string {
	switch {
	case c.Host != nil:
		return string(c.Host.ID)
	case c.Member != nil:
		return c.Member.String()
	}
	return c.Names[0]
}
