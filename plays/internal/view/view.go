// Package view joins the hosts, members and objects of an observation. It says
// who is who, and who is healthy. It knows no play and no distribution's rules.
package view

import (
	"cmp"
	"slices"

	"muster/cluster"
)

// A View is one observation with its hosts, members and objects joined.
type View struct {
	// Obs has each machine once, under its first entry in the inventory.
	Obs *cluster.Observation
	// Listed has every entry of the inventory.
	Listed []cluster.Host
	// aliases maps a machine's later entries to its first.
	aliases map[cluster.HostID]cluster.HostID

	Identity cluster.Identity
	// Members is empty if no etcd gave a list, or if the cluster is Contested.
	Members []*Member
	// Confirmed is set if the list came through a quorum.
	Confirmed bool
	Leader    cluster.MemberID
	Alarms    []cluster.Alarm

	// DataHosts have this cluster's data, and ForeignHosts have another's.
	DataHosts, ForeignHosts []*cluster.Host
	// Memberless are the controllers on kine or on an external etcd. It is empty if any listed host has etcd's data.
	Memberless []*cluster.Host
	// Groups has the data hosts first, and then the foreign ones by their cluster.
	Groups []HostGroup
	// Contested is set if some foreign hosts have as good a claim to be the cluster.
	Contested bool
}

// New joins an observation, which it does not change.
func New(obs *cluster.Observation) *View {
	v := &View{Listed: obs.Hosts}
	v.Obs, v.aliases = withoutAliases(obs)
	v.Groups, v.Contested = groupHosts(v.Obs)
	if len(v.Groups) == 0 {
		v.Memberless = slices.DeleteFunc(withoutMember(v.Obs), v.isOnlyClient)
		for _, h := range v.Memberless {
			v.Identity.CA = cmp.Or(v.Identity.CA, h.K0s.CA)
		}
		return v
	}
	reference := v.Groups[0].Reference
	v.DataHosts = v.Groups[0].Hosts
	for _, other := range v.Groups[1:] {
		v.ForeignHosts = append(v.ForeignHosts, other.Hosts...)
	}
	if v.Contested {
		v.Identity.CA = reference.Etcd.CA
		return v
	}
	v.Identity = identityOf(reference)
	v.Confirmed = reference.Etcd.Linearizable
	v.Leader = reference.Etcd.Status.Leader
	v.Alarms = reference.Etcd.Status.Alarms
	for _, m := range reference.Etcd.Members {
		v.Members = append(v.Members, NewMember(m))
	}
	slices.SortFunc(v.Members, func(a, b *Member) int {
		return cmp.Or(cmp.Compare(a.PeerURL(), b.PeerURL()), cmp.Compare(a.ID, b.ID))
	})
	v.matchHosts()
	for _, m := range v.Members {
		v.checkConnections(m)
		m.Health = v.healthOf(m)
	}
	return v
}

// Of returns the view of a changed copy of Obs. The copy has no duplicate entries left, so those of v are carried over.
func (v *View) Of(obs *cluster.Observation) *View {
	next := New(obs)
	next.Listed = v.Listed
	next.aliases = v.aliases
	return next
}

// Copy copies as much of an observation as a projection writes to. Slices and
// maps within a host are shared, so a projection must replace them, not edit them.
func Copy(obs *cluster.Observation) *cluster.Observation {
	copied := *obs
	copied.Hosts = slices.Clone(obs.Hosts)
	if obs.Upgrade != nil {
		copied.Upgrade = new(*obs.Upgrade)
		copied.Upgrade.Workers = slices.Clone(obs.Upgrade.Workers)
	}
	return &copied
}

// Host returns the host with that ID, or nil.
func (v *View) Host(id cluster.HostID) *cluster.Host { return v.Obs.Host(id) }

// Workers are those that were asked about an upgrade. Some may have failed.
func (v *View) Workers() (workers []*cluster.Host) {
	if v.Obs.Upgrade != nil {
		for i := range v.Obs.Upgrade.Workers {
			workers = append(workers, &v.Obs.Upgrade.Workers[i])
		}
	}
	return workers
}

// Worker returns that one of [View.Workers], or nil.
func (v *View) Worker(id cluster.HostID) *cluster.Host {
	if v.Obs.Upgrade == nil {
		return nil
	}
	return (&cluster.Observation{Hosts: v.Obs.Upgrade.Workers}).Host(id)
}

// WasRead reports whether a host is in the inventory, and answered.
func WasRead(h *cluster.Host) bool { return h != nil && h.Failure == nil }

// Controllers lists the hosts that run a member, or might.
func (v *View) Controllers() []*cluster.Host {
	hosts := make([]*cluster.Host, 0, len(v.Obs.Hosts))
	for i := range v.Obs.Hosts {
		if h := &v.Obs.Hosts[i]; !h.Worker && !v.isOnlyClient(h) {
			hosts = append(hosts, h)
		}
	}
	return hosts
}

// InReach lists the controllers that were read.
func (v *View) InReach() []*cluster.Host {
	return slices.DeleteFunc(v.Controllers(), func(h *cluster.Host) bool { return !WasRead(h) })
}

// OwnHosts are the hosts that are seen to be this cluster's controllers: by etcd's data or, where there is none, by their storage.
func (v *View) OwnHosts() []*cluster.Host {
	if len(v.Memberless) > 0 {
		return v.Memberless
	}
	return v.DataHosts
}

// HasData reports whether h has this cluster's data.
func (v *View) HasData(h *cluster.Host) bool { return slices.Contains(v.DataHosts, h) }

// IsForeign reports whether h has another cluster's data.
func (v *View) IsForeign(h *cluster.Host) bool { return slices.Contains(v.ForeignHosts, h) }

// SharesCA reports whether h trusts a CA of this cluster. One that only h has does not count, unless h is the best reference.
func (v *View) SharesCA(h *cluster.Host) bool {
	return slices.ContainsFunc(v.DataHosts, func(own *cluster.Host) bool {
		return ShareCA(own, h) && (own.ID != h.ID || own == v.DataHosts[0])
	})
}

// TrustsCA reports whether some host of this cluster has that CA.
func (v *View) TrustsCA(ca cluster.Fingerprint) bool {
	return slices.ContainsFunc(v.OwnHosts(), func(h *cluster.Host) bool { return Trusts(h, ca) })
}

// Distribution is that of the hosts with the cluster's data, or else the first that any host has.
func (v *View) Distribution() cluster.Distribution {
	if len(v.DataHosts) > 0 {
		return v.DataHosts[0].Distribution
	}
	var found cluster.Distribution
	for i := range v.Obs.Hosts {
		h := &v.Obs.Hosts[i]
		isClient := UsesExternalEtcd(h) && hasPlainEtcd(v.Obs)
		if h.Distribution != "" && !isClient && (found == "" || found == cluster.NoDistribution) {
			found = h.Distribution
		}
	}
	return found
}
