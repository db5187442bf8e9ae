package leave

import (
	"fmt"
	"slices"
	"strings"

	"muster/cluster"
	"muster/plays/internal/engine"
	"muster/plays/internal/k0s/controller"
	"muster/plays/internal/k0s/objects"
	"muster/plays/internal/view"
)

// Remains is what a member leaves behind outside etcd.
type Remains struct {
	ID cluster.MemberID
	// Host is nil if it is not known.
	Host *cluster.Host
	// Name is empty if the member never started, and so made no objects.
	Name    string
	address string
	Objects []cluster.Object
}

// RemainsOf must be called before the removal, which unties the host and the objects from the member.
func RemainsOf(s *engine.State, m *view.Member) Remains {
	left := RemainsByID(s, m.ID)
	left.Host = m.Host
	left.Name = m.ObjectName()
	left.address = m.PeerAddress()
	if o, own := s.OwnObject(m); own && o.MemberID == 0 {
		left.Objects = append(left.Objects, o)
	}
	return left
}

// RemainsByID finds what a member has left behind, from its ID alone. It also works once etcd no longer lists the member.
func RemainsByID(s *engine.State, id cluster.MemberID) Remains {
	left := Remains{ID: id}
	for _, o := range s.Objects() {
		if o.MemberID == id {
			left.Objects = append(left.Objects, o)
			left.Name = o.Name
			left.address = o.PeerAddress
		}
	}
	for _, h := range s.DataHosts {
		named := view.OwnID(h) == 0 && left.Name != "" && strings.EqualFold(view.NextName(h), left.Name)
		if (view.OwnID(h) == id || named) && s.RemovedWithData(h) {
			left.Host = h
		}
	}
	return left
}

func (l Remains) hostname() string {
	if l.Host != nil && l.Host.Etcd.HasData {
		return strings.ToLower(l.Host.Hostname)
	}
	return l.Name
}

func (l Remains) nodeName() string {
	if l.Host != nil && l.Host.K0s.NodeName != "" {
		return strings.ToLower(l.Host.K0s.NodeName)
	}
	return l.hostname()
}

func (l Remains) lease() string {
	if i := slices.IndexFunc(l.Objects, func(o cluster.Object) bool { return strings.HasPrefix(o.Lease, objects.LeasePrefix) }); i >= 0 {
		return l.Objects[i].Lease
	}
	if l.Host != nil && controller.VersionOf(l.Host.K0s.DiskVersion).LeaseFollowsKubelet() {
		return objects.LeasePrefix + l.nodeName()
	}
	return objects.LeasePrefix + l.hostname()
}

func (l Remains) describeHost() string {
	switch {
	case view.WasRead(l.Host):
		return view.NameOf(l.Host)
	case l.Host != nil:
		return fmt.Sprintf("%s (%s)", l.Name, l.Host.ID)
	case l.address != "":
		return fmt.Sprintf("%s (%s)", l.Name, l.address)
	}
	return l.Name
}
