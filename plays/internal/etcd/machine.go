package etcd

import (
	"slices"
	"strings"

	"muster/cluster"
	"muster/internal/plan"
	"muster/plays/internal/engine"
	"muster/plays/internal/view"
)

// LivesOn reports whether the member belongs to the Machine, by name or by address.
// Both are needed: a member that never started has no name, and a Machine that never registered has no node.
func LivesOn(m *view.Member, machine cluster.Machine) bool {
	named := strings.EqualFold(m.Name, machine.Node) || strings.EqualFold(m.Name, machine.Name)
	return m.Started() && named || m.At(machine.Addresses...)
}

// MachineOf finds the one Machine that is the member's and no other member's.
func MachineOf(s *engine.State, m *view.Member, machines []cluster.Machine) (cluster.Machine, plan.Decision) {
	own := slices.DeleteFunc(slices.Clone(machines), func(machine cluster.Machine) bool { return !LivesOn(m, machine) })
	if len(own) != 1 {
		return cluster.Machine{}, engine.Refuse(plan.RefusedMachine, "refusing to remove %s: %d of the %s match it, not one",
			m, len(own), view.Count(len(machines), "control-plane Machine")).Remedy("look at the Machines' node names and addresses")
	}
	if other := s.First(func(other *view.Member) bool { return other != m && LivesOn(other, own[0]) }); other != nil {
		return cluster.Machine{}, engine.Refuse(plan.RefusedMachine, "refusing to remove %s: %s matches the member %s too",
			m, own[0].Resource, other).Remedy("look at that Machine's node name and addresses")
	}
	return own[0], engine.Go()
}

// FindMachine returns the Machine that has the name and the UID of wanted.
func FindMachine(machines []cluster.Machine, wanted cluster.Resource) (cluster.Machine, bool) {
	if i := slices.IndexFunc(machines, func(m cluster.Machine) bool { return m.Resource == wanted }); i >= 0 {
		return machines[i], true
	}
	return cluster.Machine{}, false
}
