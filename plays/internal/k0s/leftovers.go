package k0s

import (
	"fmt"
	"slices"
	"strings"

	"muster/cluster"
	"muster/plays/internal/engine"
	"muster/plays/internal/view"
)

// leftovers is what a member leaves behind outside etcd.
type leftovers struct {
	id cluster.MemberID
	// host is nil if it is not known.
	host *cluster.Host
	// name is empty if the member never started, and so made no objects.
	name    string
	address string
	objects []cluster.Object
}

func leftoversOf(s *engine.State, m *view.Member) leftovers {
	left := leftoversByID(s, m.ID)
	left.host = m.Host
	left.name = m.ObjectName()
	left.address = m.PeerAddress()
	if o, own := s.OwnObject(m); own && o.MemberID == 0 {
		left.objects = append(left.objects, o)
	}
	return left
}

// leftoversByID gathers those of a member that etcd no longer lists.
func leftoversByID(s *engine.State, id cluster.MemberID) leftovers {
	left := leftovers{id: id}
	for _, o := range s.Objects() {
		if o.MemberID == id {
			left.objects = append(left.objects, o)
			left.name = o.Name
			left.address = o.PeerAddress
		}
	}
	for _, h := range s.DataHosts {
		named := view.OwnID(h) == 0 && left.name != "" && strings.EqualFold(view.NextName(h), left.name)
		if (view.OwnID(h) == id || named) && s.RemovedWithData(h) {
			left.host = h
		}
	}
	return left
}

func (l leftovers) hostname() string {
	if l.host != nil && l.host.Etcd.HasData {
		return strings.ToLower(l.host.Hostname)
	}
	return l.name
}

func (l leftovers) nodeName() string {
	if l.host != nil && l.host.K0s.NodeName != "" {
		return strings.ToLower(l.host.K0s.NodeName)
	}
	return l.hostname()
}

func (l leftovers) lease() string {
	if i := slices.IndexFunc(l.objects, func(o cluster.Object) bool { return strings.HasPrefix(o.Lease, leasePrefix) }); i >= 0 {
		return l.objects[i].Lease
	}
	if l.host != nil && parseVersion(l.host.K0s.DiskVersion).leaseFollowsKubelet() {
		return leasePrefix + l.nodeName()
	}
	return leasePrefix + l.hostname()
}

func (l leftovers) describeHost() string {
	switch {
	case view.WasRead(l.host):
		return view.NameOf(l.host)
	case l.host != nil:
		return fmt.Sprintf("%s (%s)", l.name, l.host.ID)
	case l.address != "":
		return fmt.Sprintf("%s (%s)", l.name, l.address)
	}
	return l.name
}
