package plays

import (
	"cmp"
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"muster/cluster"
)

// Replacement is what replace-member does outside etcd.
type Replacement struct {
	// Node is the name of the member's node.
	Node string `json:"node"`
	// Deletes lists every resource that goes.
	Deletes []cluster.Resource `json:"deletes"`
	// NewMachine is the name of the copy, where muster makes one.
	NewMachine string `json:"newMachine,omitempty"`
	// Redeploy is the reason given to the operator. It is set where only the pod
	// is at fault, and the Node and the Machine stay.
	Redeploy string `json:"redeploy,omitempty"`
}

func (p *planner) replaceMember() {
	switch id := p.request.Member; {
	case id == 0:
		p.refuse(refuse(RefusedWrongPlay, "name it with --member", "replace-member has no default target"))
	case p.platform() == nil:
		p.refuse(refuse(RefusedUnseen, "run `muster audit` to see why", "refusing to replace %s: it takes quorum and OpenShift's API", id))
	case p.member(id) == nil:
		p.note("%s is not a member.", id)
	default:
		p.atomically(func() { p.replace(p.member(id)) })
	}
}

func (p *planner) replace(m *member) {
	replacement, machine, d := p.replacementOf(m)
	if d.Ruling != Go {
		p.refuse(d)
		return
	}
	var extras []Step
	if replacement.NewMachine != "" {
		extras = append(extras, Step{
			Action: ActionSaveMachine, Resource: machine, Path: machinePath(replacement.NewMachine),
			Reason: "before anything is deleted, save a cleaned copy of the Machine under the name " + replacement.NewMachine,
		})
	}
	if replacement.Redeploy != "" {
		extras = append(extras, Step{Action: ActionSetAside, Host: m.host.ID, Reason: "stop the crash-looping pod, and keep its data"})
	}
	removal, ok := p.takeOut(m, Step{Replacement: replacement}, extras...)
	if !ok {
		return
	}
	if node, _ := p.nodeOf(m); working(node) {
		p.note("WARNING: the machine-config daemon is %s on %s, which may only be rebooting for an update. Replace it only if it is not coming back.", node.State, node.Name)
	}
	if node, _ := p.nodeOf(m); replacement.Redeploy != "" && p.lacksMachine(node) {
		p.note("WARNING: %s. Correct its Machine, or the member may not come back.", describeLackOfMachine(node))
	}
	p.vacate(m.ID)
	p.finishReplacement(Step{Host: removal.Host, MemberID: m.ID, Finding: removal.Finding, Replacement: replacement})
	if kept, _ := findMachine(p.platform().Machines, machine); kept.BareMetal {
		p.plan.LeftToDo = append(p.plan.LeftToDo, fmt.Sprintf(
			"%s is kept, and the etcd operator adds a member only for a node whose internal address is on a Machine. "+
				"Unless the rebuilt host has an address that this one lists (now %s), replace the Machine and its BareMetalHost too.",
			kept.Resource, cmp.Or(strings.Join(kept.Addresses, ", "), "none")))
	}
}

const restoreGuardReason = "put the quorum guard's previous value back"

// finishReplacement adds steps whose guards hang on the ones before, and so
// have their say only when the plan is applied.
func (p *planner) finishReplacement(base Step) {
	add := func(action Action, when When, resource cluster.Resource, reason string) {
		step := base
		step.Action, step.When, step.Resource, step.Reason = action, when, resource, reason
		p.add(step)
	}
	replacement, byItself := base.Replacement, base.Replacement.Redeploy != ""
	add(ActionLiftGuard, "", cluster.Resource{}, "let the operator roll out while a member is missing; the API may drop out briefly")
	for _, resource := range replacement.Deletes {
		reason := "it belongs to the old member"
		if resource.Kind == cluster.KindMachine {
			if byItself = true; replacement.NewMachine == "" {
				reason = "the ControlPlaneMachineSet makes a new one"
			}
		}
		add(ActionDeleteObject, "", resource, reason)
	}
	if replacement.NewMachine != "" {
		add(ActionCreateMachine, "", cluster.Resource{Kind: cluster.KindMachine, Name: replacement.NewMachine}, "make the new Machine from the saved copy")
	}
	if replacement.Redeploy != "" {
		add(ActionRedeploy, "", cluster.Resource{}, "have the operator install the pod anew; the Node and the Machine stay")
	}
	add(ActionRestoreGuard, Always, cluster.Resource{}, restoreGuardReason)
	if byItself {
		p.awaitReplacement(base)
	} else {
		p.plan.LeftToDo = append(p.plan.LeftToDo, fmt.Sprintf(
			"muster cannot have %s replaced: rebuild it as it was first built, and approve its certificate requests.", replacement.Node))
	}
}

// replacementOf works out what must go with the member, and names its Machine.
func (r *roll) replacementOf(m *member) (*Replacement, cluster.Resource, Decision) {
	platform := r.platform()
	node, registered := r.nodeOf(m)
	replacement := &Replacement{Node: m.Name, Deletes: []cluster.Resource{}}
	if registered {
		replacement.Node = node.Name
	}
	if node.Ready {
		replacement.Redeploy = "muster-replaces-" + m.ID.String()
	} else if registered {
		replacement.Deletes = append(replacement.Deletes, node.Resource)
	}
	for _, secret := range platform.Secrets {
		if slices.Contains(secretsOf(replacement.Node), secret.Name) {
			replacement.Deletes = append(replacement.Deletes, secret)
		}
	}
	if d := r.mayReplace(m, replacement); d.Ruling != Go || node.Ready || len(platform.Machines) == 0 {
		return replacement, cluster.Resource{}, d
	}
	machine, d := r.machineOf(m, platform.Machines)
	if !machine.BareMetal {
		if replacement.Deletes = append(replacement.Deletes, machine.Resource); !platform.MachineSet {
			replacement.NewMachine = nextMachineName(machine.Name, platform.Machines)
		}
	}
	return replacement, machine.Resource, d
}

// secretsOf gives whole names, because master-1 is a prefix of master-10.
func secretsOf(node string) []string {
	return []string{"etcd-peer-" + node, "etcd-serving-" + node, "etcd-serving-metrics-" + node}
}

var lastNumber = regexp.MustCompile(`-(\d{1,6})$`)

func nextMachineName(old string, machines []cluster.Machine) string {
	highest := 0
	for _, machine := range machines {
		if m := lastNumber.FindStringSubmatch(machine.Name); m != nil {
			n, _ := strconv.Atoi(m[1])
			highest = max(highest, n)
		}
	}
	return fmt.Sprintf("%s-%d", lastNumber.ReplaceAllString(old, ""), highest+1)
}

func machinePath(name string) string { return "/var/lib/muster/machines/" + name + ".json" }
