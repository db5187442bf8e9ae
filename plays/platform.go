package plays

import (
	"net/netip"
	"slices"
	"strings"

	"muster/cluster"
)

// platform is nil unless this cluster's own OpenShift API has answered.
func (r *roll) platform() *cluster.Platform {
	if !r.objectsKnown() {
		return nil
	}
	return r.obs.Objects.OpenShift
}

func (r *roll) nodes() []cluster.Node {
	if r.platform() == nil {
		return nil
	}
	return r.platform().Nodes
}

func (r *roll) findNode(fits func(cluster.Node) bool) (cluster.Node, bool) {
	if i := slices.IndexFunc(r.nodes(), fits); i >= 0 {
		return r.nodes()[i], true
	}
	return cluster.Node{}, false
}

func (r *roll) node(wanted cluster.Resource) (cluster.Node, bool) {
	return r.findNode(func(n cluster.Node) bool { return n.Resource == wanted })
}

func (m *member) livesOnNode(n cluster.Node) bool {
	return m.livesOn(cluster.Machine{Node: n.Name, Addresses: n.Addresses})
}

// nodeOf prefers the name: a dead master's address may have gone to a worker.
func (r *roll) nodeOf(m *member) (cluster.Node, bool) {
	return r.findNode(func(n cluster.Node) bool {
		return n.Master && (strings.EqualFold(n.Name, m.Name) || !m.Started() && m.at(n.Addresses...))
	})
}

// hostOf wants both the name and an address to agree, since a file is about to
// be written there. It is nil if no such host was read.
func (r *roll) hostOf(n cluster.Node) *cluster.Host {
	short := func(name string) string {
		first, _, _ := strings.Cut(strings.ToLower(name), ".")
		return first
	}
	for i := range r.obs.Hosts {
		h := &r.obs.Hosts[i]
		at := slices.ContainsFunc(n.Addresses, func(address string) bool { return slices.Contains(h.Addresses, address) })
		if h.Failure == nil && h.Distribution == cluster.OpenShift && short(h.Hostname) == short(n.Name) && at {
			return h
		}
	}
	return nil
}

// lacksMachine reports whether the cluster has Machines, and none has an address
// of this node. The etcd operator goes by the address alone, and not by the name.
func (r *roll) lacksMachine(n cluster.Node) bool {
	machines := r.platform().Machines
	for _, machine := range machines {
		for _, address := range machine.Addresses {
			if _, err := netip.ParseAddr(address); err == nil && slices.Contains(n.Addresses, address) {
				return false
			}
		}
	}
	return len(machines) > 0
}

func describeLackOfMachine(n cluster.Node) string {
	return "no Machine has the address of " + n.Name +
		", and the etcd operator passes over such a node while the Machine API is in use"
}

// gone reports whether a resource is deleted, or on its way.
func (r *roll) gone(resource cluster.Resource) bool {
	platform := r.platform()
	if platform == nil {
		return false
	}
	_, isNode := r.node(resource)
	machine, isMachine := findMachine(platform.Machines, resource)
	return !isNode && !slices.Contains(platform.Secrets, resource) && (!isMachine || machine.Deleting)
}

// pendingOnPlatform is a rule's pending, for what OpenShift's API shows.
func (r *roll) pendingOnPlatform(met bool, otherwise string) string {
	switch {
	case r.platform() == nil:
		return "OpenShift's API cannot be read"
	case !met:
		return otherwise
	}
	return ""
}

func (r *roll) operator() cluster.Operator {
	if r.platform() == nil {
		return cluster.Operator{}
	}
	return r.platform().Operator
}
