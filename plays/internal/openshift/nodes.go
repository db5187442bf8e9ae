package openshift

import (
	"slices"
	"strings"

	"muster/cluster"
	"muster/plays/internal/engine"
	"muster/plays/internal/etcd"
	"muster/plays/internal/view"
)

func findNode(s *engine.State, fits func(cluster.Node) bool) (cluster.Node, bool) {
	nodes := platformOf(s).Nodes
	if i := slices.IndexFunc(nodes, fits); i >= 0 {
		return nodes[i], true
	}
	return cluster.Node{}, false
}

func nodeByUID(s *engine.State, wanted cluster.Resource) (cluster.Node, bool) {
	return findNode(s, func(n cluster.Node) bool { return n.Resource == wanted })
}

// nodeOf finds the member's node by name, and by address only if the member never started.
// A dead master's address may have gone to another node.
func nodeOf(s *engine.State, m *view.Member) (cluster.Node, bool) {
	return findNode(s, func(n cluster.Node) bool {
		return n.Master && (strings.EqualFold(n.Name, m.Name) || !m.Started() && m.At(n.Addresses...))
	})
}

func livesOnNode(m *view.Member, n cluster.Node) bool {
	return etcd.LivesOn(m, cluster.Machine{Node: n.Name, Addresses: n.Addresses})
}

func memberOnNode(s *engine.State, n cluster.Node) *view.Member {
	return s.First(func(m *view.Member) bool { return livesOnNode(m, n) })
}

// hostOf returns the node's host, or nil if that was not read.
// Both the name and an address must agree, since a file is about to be written there.
func hostOf(s *engine.State, n cluster.Node) *cluster.Host {
	short := func(name string) string {
		first, _, _ := strings.Cut(strings.ToLower(name), ".")
		return first
	}
	for i := range s.Obs.Hosts {
		h := &s.Obs.Hosts[i]
		at := slices.ContainsFunc(n.Addresses, func(address string) bool { return slices.Contains(h.Addresses, address) })
		if at && view.WasRead(h) && h.Distribution == cluster.OpenShift && short(h.Hostname) == short(n.Name) {
			return h
		}
	}
	return nil
}

func hostIDOf(s *engine.State, n cluster.Node) cluster.HostID {
	if h := hostOf(s, n); h != nil {
		return h.ID
	}
	return ""
}

// lacksMachine reports whether the cluster has Machines, and none has an address
// of this node. The etcd operator goes by the address alone, and not by the name.
func lacksMachine(s *engine.State, n cluster.Node) bool {
	machines := platformOf(s).Machines
	for _, machine := range machines {
		for _, address := range machine.Addresses {
			if view.IsIP(address) && slices.Contains(n.Addresses, address) {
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

// obstaclesToReplacement lists what is seen to keep the operator from adding a member.
func obstaclesToReplacement(s *engine.State) (obstacles []string) {
	for _, n := range platformOf(s).Nodes {
		if n.Master && memberOnNode(s, n) == nil && lacksMachine(s, n) {
			obstacles = append(obstacles, describeLackOfMachine(n))
		}
	}
	return obstacles
}
