package plays

import (
	"cmp"
	"fmt"
	"slices"

	"muster/cluster"
)

// repair cures every finding that has one known safe cure.
func (p *planner) repair() {
	if p.runs(RepairCR) {
		p.repairK0s()
	} else if p.runs(RemoveLearner) {
		p.repairByRemoval()
	}
	if helper := p.helper(0); helper != nil && p.guardLifted() {
		p.try(Step{Action: ActionRestoreGuard, Host: helper.host.ID, Finding: QuorumGuardOff, Reason: restoreGuardReason})
		if p.operator().RedeployPending {
			p.note("etcd has not been redeployed yet, and will not be once the guard is back: apply the plan of replace-member again.")
		}
	}
	for _, f := range p.findings(Version{}) {
		switch {
		case slices.Contains([]Code{MemberGhost, MemberUnstarted, LeavePending}, f.Code):
			p.note("%s has %s, which is removed only by name: %s", f.Subject, f.Code, p.wayOut(f))
		case !p.runs(RepairCR) && f.Severity == Critical || f.Code == MachineConfigDegraded || f.Code == MachineConfigDesiredMissing:
			p.note("%s has %s, which repair does not touch. %s", f.Subject, f.Code, p.wayOut(f))
		}
	}
}

// wayOut is for a finding whose cure is another play than repair.
func (r *roll) wayOut(f Finding) string {
	f = r.offer([]Finding{f})[0]
	return cmp.Or(f.Command, f.Remedy)
}

// repairK0s keeps an order: a duplicate's spec.leave is defused before a start
// can set it off, voters come back before any leaves, and restarts wait until
// no leave is pending.
func (p *planner) repairK0s() {
	p.deleteStrays()
	if p.quorumLost() {
		p.restoreQuorum()
		p.note("The rest can only be seen once there is quorum: run repair again then.")
		return
	}
	// A start would cancel the leave and hide the fault.
	p.startTogether(slices.DeleteFunc(p.etcdDown(), func(h *cluster.Host) bool {
		m := p.memberOn(h)
		return m != nil && p.leaveAsked(m)
	}))
	p.repairByRemoval()
	for _, h := range p.controllers() {
		if p.expelled(h) && (h.Service.Active || h.Service.Enabled) {
			p.try(Step{Action: ActionStop, Host: h.ID, Finding: RemovedMemberRunning, Reason: "its member was removed, and k0s still runs there or would at the next boot"})
		}
	}
	p.restartForObjects()
}

func (p *planner) repairByRemoval() {
	if p.request.AllowRemoval {
		p.removeStuckLearners()
	}
	for _, id := range p.identity.IDs() {
		m := p.member(id)
		code, _ := p.presence(m)
		if p.objectVerdict(m) == CorruptedRemoval {
			code = CorruptedRemoval
		}
		switch {
		case code != CorruptedRemoval && code != LearnerStuck:
		case !p.request.AllowRemoval:
			p.refuse(refuse(RefusedNeedsConsent, fmt.Sprintf("pass --allow-removal, or name it with `%s --member %s`", p.command(RemoveMember), id),
				"refusing to remove %s unasked, though that is the cure for %s", m, code))
		case code == CorruptedRemoval:
			p.removeMember(m)
		}
	}
}
