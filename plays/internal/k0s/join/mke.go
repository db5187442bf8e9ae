package join

import (
	"cmp"
	"strings"

	"muster/cluster"
	"muster/internal/op"
	"muster/internal/plan"
	"muster/plays/internal/engine"
	"muster/plays/internal/k0s/leave"
)

// handOverToMKE ends a rejoin whose member has been taken out.
func (j *joinPlan) handOverToMKE() {
	leave.TellMKEOfRemoval(j.Planner, string(j.was.ID))
	j.leaveRename(j.base.Join.Hostname)
	j.LeaveToDo("Then run: %s", leave.MkectlNode("add"))
}

func (j *joinPlan) leaveRename(name string) {
	command := "hostnamectl set-hostname " + name
	if j.was.CloudInit && j.was.Hostname != name {
		command += " && echo 'preserve_hostname: true' >" + op.CloudInitDropIn
	}
	j.LeaveToDo("On %s, run: %s", j.was.ID, command)
}

// replaceOnMKE only removes the dead member, since mkectl installs the host that takes its place.
func (j *joinPlan) replaceOnMKE() {
	p, h := j.Planner, &j.was
	if old := p.Member(j.base.MemberID); old != nil {
		left := leave.RemainsOf(p.State, old)
		if !p.Permits(isDead(old).Refusing("add %s", h.ID)) {
			return
		}
		step, ok := leave.Removal.Plan(p, old, plan.Step{})
		if !ok {
			return
		}
		leave.Retire(p, left, step.Finding)
	}
	if name := cmp.Or(p.Request.Hostname, strings.ToLower(h.Hostname)); name != h.Hostname {
		j.leaveRename(name)
	}
	if len(p.Plan.Steps) == 0 {
		p.Refuse(refuseOnMKE(h))
		return
	}
	p.LeaveToDo("Then write a HOSTS.yaml that lists %s alone, and run: %s", h.ID, leave.MkectlNode("add"))
}

// refuseOnMKE refuses to add a host on MKE 4, and gives the mkectl command that does it.
func refuseOnMKE(h *cluster.Host) plan.Decision {
	return engine.Refuse(plan.RefusedWrongPlay, "refusing to add %s: MKE keeps its own record of its nodes", h.ID).
		Remedy("write a HOSTS.yaml that lists that host alone, and run: %s", leave.MkectlNode("add"))
}
