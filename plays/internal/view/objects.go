package view

import (
	"fmt"
	"slices"
	"strings"

	"muster/cluster"
)

// APIAnswered reports whether this cluster's own Kubernetes API gave its objects.
func (v *View) APIAnswered() bool {
	from := v.Host(v.Obs.Objects.From)
	return v.Confirmed && v.HasData(from) || slices.Contains(v.Memberless, from)
}

// Objects lists the EtcdMember objects, where those are known.
func (v *View) Objects() []cluster.Object {
	if !v.APIAnswered() {
		return nil
	}
	return v.Obs.Objects.Items
}

// Object finds an EtcdMember by its name.
func (v *View) Object(name string) (cluster.Object, bool) {
	for _, o := range v.Objects() {
		if o.Name == name {
			return o, true
		}
	}
	return cluster.Object{}, false
}

// ObjectName is the name under which the member's object is written.
func (m *Member) ObjectName() string { return strings.ToLower(strings.TrimSpace(m.Name)) }

// MembersNamed lists the members whose object would have that name.
func (v *View) MembersNamed(name string) (named []*Member) {
	for _, m := range v.Members {
		if m.Started() && m.ObjectName() == name {
			named = append(named, m)
		}
	}
	return named
}

// OwnObject returns the object that has the member's current name and holds
// its ID. One with no status at all is matched by name, if the name is unique.
func (v *View) OwnObject(m *Member) (cluster.Object, bool) {
	o, exists := v.Object(m.ObjectName())
	if !exists || !m.Started() {
		return o, false
	}
	return o, o.MemberID == m.ID || o.MemberID == 0 && len(v.MembersNamed(o.Name)) == 1
}

// AskedToLeave reports whether the member's own object has spec.leave set.
func (v *View) AskedToLeave(m *Member) bool {
	o, own := v.OwnObject(m)
	return own && o.Leave
}

// objectOfHost finds the EtcdMember that h wrote: by the ID in its data or, where
// that is unknown, by its name.
func objectOfHost(objects []cluster.Object, h *cluster.Host) *cluster.Object {
	for i, o := range objects {
		named := OwnID(h) == 0 && strings.EqualFold(o.Name, NextName(h))
		if o.MemberID != 0 && (o.MemberID == OwnID(h) || named) {
			return &objects[i]
		}
	}
	return nil
}

// CrossCheckFails compares etcd's member list with that of `k0s etcd member-list`, and describes a difference. The latter
// may merge members, but never has one that etcd lacks.
func (v *View) CrossCheckFails() string {
	for _, h := range v.DataHosts {
		for _, peerURL := range h.K0s.MemberList {
			if v.Confirmed && v.First(func(m *Member) bool { return slices.Contains(m.PeerURLs, peerURL) }) == nil {
				return fmt.Sprintf("`k0s etcd member-list` on %s shows a member that etcd's own list lacks", h.ID)
			}
		}
	}
	return ""
}
