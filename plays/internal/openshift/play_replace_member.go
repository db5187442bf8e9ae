package openshift

import (
	"cmp"
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"muster/cluster"
	"muster/internal/plan"
	"muster/plays/internal/engine"
	"muster/plays/internal/etcd"
	"muster/plays/internal/view"
)

func init() { part.AddPlay(plan.ReplaceMember, planReplaceMember) }

func planReplaceMember(p *engine.Planner) {
	if p.Request.Host != "" || p.Request.Hostname != "" {
		p.Refuse(engine.Refuse(plan.RefusedWrongPlay, "on OpenShift, the Machine API or an administrator provides the new master").
			Remedy("leave --host and --hostname out"))
		return
	}
	switch id := p.Request.Member; {
	case id == 0:
		p.Refuse(engine.Refuse(plan.RefusedWrongPlay, "replace-member has no default target").Remedy("name it with --member"))
	case !platformKnown(p.State):
		p.Refuse(engine.Refuse(plan.RefusedUnseen, "refusing to replace %s: that needs quorum and OpenShift's API", id).
			Remedy(engine.SeeAudit))
	case p.Member(id) == nil:
		p.Note("%s is not a member.", id)
	default:
		p.AllOrNothing(func() { replace(p, p.Member(id)) })
	}
}

func replace(p *engine.Planner, m *view.Member) {
	replacement, machine, d := replacementOf(p.State, m)
	if !p.Permits(d) {
		return
	}
	base := plan.Step{Replacement: replacement}
	var extras []plan.Step
	if name := replacement.NewMachine; name != "" {
		save := engine.Next(base, actionSaveMachine, "",
			"before anything is deleted, save a cleaned copy of the Machine under the name "+name)
		save.Path = machinePath(name)
		extras = append(extras, engine.On(machine.Resource, save))
	}
	if replacement.Redeploy != "" {
		extras = append(extras, engine.Next(base, etcd.ActionSetAside, m.Host.ID, "stop the crash-looping pod, and keep its data"))
	}
	removed, ok := removal.Plan(p, m, base, extras...)
	if !ok {
		return
	}
	node, _ := nodeOf(p.State, m)
	if replacement.Redeploy != "" && lacksMachine(p.State, node) {
		p.Note("WARNING: %s. Correct its Machine, or the member may not come back.", describeLackOfMachine(node))
	}
	p.ExpectNewMember(m.ID)
	finishReplacement(p, plan.Step{Host: removed.Host, MemberID: m.ID, Finding: removed.Finding, Replacement: replacement})
	if machine.BareMetal {
		p.LeaveToDo("%s is kept, and the etcd operator adds a member only for a node whose internal address is on a Machine. "+
			"Unless the rebuilt host has an address that this one lists (now %s), replace the Machine and its BareMetalHost too.",
			machine.Resource, cmp.Or(strings.Join(machine.Addresses, ", "), "none"))
	}
}

// finishReplacement adds steps whose guards depend on the real effect of the steps before. Those guards run only when the
// plan is applied.
func finishReplacement(p *engine.Planner, base plan.Step) {
	next := func(action plan.Action, reason string) plan.Step { return engine.Next(base, action, base.Host, reason) }
	replacement := base.Replacement
	comesByItself := replacement.Redeploy != ""
	p.Add(next(ActionLiftGuard, "let the operator roll out while a member is missing; the API may drop out briefly"))
	for _, resource := range replacement.Deletes {
		isMachine := resource.Kind == cluster.KindMachine
		comesByItself = comesByItself || isMachine
		reason := "it belongs to the old member"
		if isMachine && replacement.NewMachine == "" {
			reason = "the ControlPlaneMachineSet makes a new one"
		}
		p.Add(engine.On(resource, next(etcd.ActionDeleteObject, reason)))
	}
	if replacement.NewMachine != "" {
		machine := cluster.Resource{Kind: cluster.KindMachine, Name: replacement.NewMachine}
		p.Add(engine.On(machine, next(actionCreateMachine, "make the new Machine from the saved copy")))
	}
	if replacement.Redeploy != "" {
		p.Add(next(ActionRedeploy, "have the operator install the pod anew; the Node and the Machine stay"))
	}
	p.Add(engine.Only(plan.Always, next(ActionRestoreGuard, restoreGuardReason)))
	if comesByItself {
		etcd.PlanAwaitReplacement(p, base)
		return
	}
	p.LeaveToDo("muster cannot have %s replaced: rebuild it as it was first built, and approve its certificate requests.", replacement.Node)
}

// replacementOf works out what must go with the member, and finds its Machine
// where that matters. A node that is ready stays, and only its pod is deployed anew.
func replacementOf(s *engine.State, m *view.Member) (*plan.Replacement, cluster.Machine, plan.Decision) {
	platform := platformOf(s)
	node, registered := nodeOf(s, m)
	replacement := &plan.Replacement{Node: cmp.Or(node.Name, m.Name), Deletes: []cluster.Resource{}}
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
	d := mayReplace(s, m, replacement).Refusing("replace %s", m)
	if !d.Goes() || node.Ready || len(platform.Machines) == 0 {
		return replacement, cluster.Machine{}, d
	}
	machine, d := etcd.MachineOf(s, m, platform.Machines)
	if !machine.BareMetal {
		replacement.Deletes = append(replacement.Deletes, machine.Resource)
	}
	if !machine.BareMetal && !platform.MachineSet {
		replacement.NewMachine = nextMachineName(machine.Name, platform.Machines)
	}
	return replacement, machine, d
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
