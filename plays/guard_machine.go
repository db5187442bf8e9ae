package plays

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"al.essio.dev/pkg/shellescape"

	"muster/cluster"
)

// livesOn goes by name and by address, since a member that never started has
// no name, and a machine that never registered has no node.
func (m *member) livesOn(machine cluster.Machine) bool {
	named := m.Started() && (strings.EqualFold(m.Name, machine.Node) || strings.EqualFold(m.Name, machine.Name))
	return named || m.at(machine.Addresses...)
}

// machineOf finds the one Machine that is the member's and no other member's.
func (r *roll) machineOf(m *member, machines []cluster.Machine) (cluster.Machine, Decision) {
	own := slices.DeleteFunc(slices.Clone(machines), func(machine cluster.Machine) bool { return !m.livesOn(machine) })
	if len(own) != 1 {
		return cluster.Machine{}, refuse(RefusedMachine, "look at the Machines' node names and addresses",
			"refusing to remove %s: %d of the %s match it, not one", m, len(own), count(len(machines), "control-plane Machine"))
	}
	if other := r.first(func(other *member) bool { return other != m && other.livesOn(own[0]) }); other != nil {
		return cluster.Machine{}, refuse(RefusedMachine, "look at that Machine's node name and addresses",
			"refusing to remove %s: %s matches the member %s too", m, own[0].Resource, other)
	}
	return own[0], proceed()
}

func (r *roll) managementRead() Decision {
	switch management := r.obs.Management; {
	case management == nil:
		return refuse(RefusedManagement, "put its management: block back", "the inventory names no management cluster for this cluster")
	case !management.Read:
		return refuse(RefusedManagement, "check the management: block and your login with kubectl",
			"refusing to go on without the management cluster: %s", cmp.Or(management.Problem, "it was not read")).briefly()
	}
	return proceed()
}

func (r *roll) managedMachineOf(m *member) (cluster.Machine, Decision) {
	if d := r.managementRead(); d.Ruling != Go {
		return cluster.Machine{}, d
	}
	machines := r.obs.Management.Machines
	// Addresses repeat between clusters, so a voter must show that these Machines are this one's.
	if r.first(func(voter *member) bool { return !voter.Learner && slices.ContainsFunc(machines, voter.livesOn) }) == nil {
		return cluster.Machine{}, refuse(RefusedMachine, "check the name and namespace under management:",
			"refusing to remove %s: none of the %s belongs to a voter of this cluster", m, count(len(machines), "control-plane Machine"))
	}
	return r.machineOf(m, machines)
}

func findMachine(machines []cluster.Machine, wanted cluster.Resource) (cluster.Machine, bool) {
	if i := slices.IndexFunc(machines, func(m cluster.Machine) bool { return m.Resource == wanted }); i >= 0 {
		return machines[i], true
	}
	return cluster.Machine{}, false
}

func judgeRemediate(r *roll, step Step) Decision {
	if d := r.managementRead(); d.Ruling != Go {
		return d
	}
	if pendingRemediate(r, step) == "" {
		return done("Cluster API has been asked to replace it already")
	}
	machine, _ := findMachine(r.obs.Management.Machines, step.Resource)
	switch m := r.first(func(m *member) bool { return m.livesOn(machine) }); {
	case !r.confirmed:
		return refuse(RefusedQuorum, "restore quorum first", "refusing to have %s replaced: no quorum confirms that it has no member", step.Resource).briefly()
	case m != nil:
		return skip("%s now has the member %s", step.Resource, m)
	}
	return proceed()
}

func pendingRemediate(r *roll, step Step) string {
	if r.managementRead().Ruling != Go {
		return "the management cluster cannot be read"
	}
	if machine, there := findMachine(r.obs.Management.Machines, step.Resource); there && !machine.Remediating && !machine.Deleting {
		return step.Resource.String() + " is not annotated"
	}
	return ""
}

// remediateArgs names the UID, so that the server refuses to patch a namesake.
func remediateArgs(_ *roll, step Step) []string {
	return []string{
		"patch", "machines.cluster.x-k8s.io/" + step.Resource.Name, "--type=merge", "-p",
		fmt.Sprintf(`{"metadata":{"uid":%q,"annotations":{%q:""}}}`, step.Resource.UID, cluster.RemediateAnnotation),
	}
}

func remediateCommand(r *roll, step Step) string {
	return shellescape.QuoteCommand(slices.Concat(r.obs.Management.Kubectl, remediateArgs(r, step))) + " # on the machine that runs muster"
}

// pendingReplacement takes the peers' word for a newcomer, whose host is
// seldom in the inventory yet.
func pendingReplacement(r *roll, step Step) string {
	if !r.confirmed {
		return "no member has quorum"
	}
	for _, m := range r.members {
		switch {
		case slices.Contains(step.Before.IDs(), m.ID):
		case m.Learner || !m.Started():
			return fmt.Sprintf("%s does not vote yet", m)
		case m.health != cluster.Healthy && (r.holds(m.host) || !m.heard):
			return fmt.Sprintf("%s is not healthy yet", m)
		}
	}
	if len(r.members) < len(step.Before.Members)+step.Before.Vacancies {
		return strings.Join(append([]string{"no new member has joined"}, r.obstaclesToReplacement()...), "; ")
	}
	return ""
}

// obstaclesToReplacement lists what is seen to keep a new member from being added.
func (r *roll) obstaclesToReplacement() []string {
	var obstacles []string
	for _, n := range r.nodes() {
		hasMember := r.first(func(m *member) bool { return m.livesOnNode(n) }) != nil
		if n.Master && !hasMember && r.lacksMachine(n) {
			obstacles = append(obstacles, describeLackOfMachine(n))
		}
	}
	management := r.obs.Management
	if management == nil {
		return obstacles
	}
	if management.Problem != "" {
		obstacles = append(obstacles, "the management cluster cannot be read: "+management.Problem)
	}
	for _, machine := range management.Machines {
		switch {
		case machine.Deleting:
			obstacles = append(obstacles, fmt.Sprintf("%s is still being deleted", machine.Resource))
		case machine.Remediating && machine.Unwatched != "":
			obstacles = append(obstacles, machine.Unwatched)
		case machine.Remediating && machine.HeldBack != "":
			obstacles = append(obstacles, fmt.Sprintf("Cluster API holds back %s: %s", machine.Resource, machine.HeldBack))
		}
	}
	return obstacles
}
