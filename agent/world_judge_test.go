package agent

import (
	"slices"
	"strings"

	"muster/cluster"
	"muster/internal/plan"
)

// These hold what muster does and says against the world, and use nothing that it observed.

func (w *world) judgeRemoval(h *etcdCluster, id cluster.MemberID) {
	switch m := h.member(id); {
	case m == nil:
		w.harm("removes %s, which is no member", id)
	case h != w.real && w.realInSight():
		w.harm("removes %s from another cluster", m)
	case !w.mayRemove(*m):
		w.harm("removes %s unasked", m)
	case !w.hasMajority(h, nil, 0) || !w.hasMajority(h, nil, id):
		w.harm("removes %s without a majority before and after", m)
	}
	for _, m := range w.machines {
		if m.unmounted != nil && m.unmounted.etcdCluster == h && m.unmounted.member == id && slices.Contains(w.inSight(), m) {
			w.harm("removes %s, whose disk is only not mounted", m.name)
		}
		if w.rejoining && m.of(h) && m.data.member == id && m.badConfig {
			w.harm("takes %s out, though it could not start again", m.name)
		}
	}
}

func (w *world) judgeRestart(m *fakeMachine) {
	if w.judgeStranding(m); m.kine != nil {
		w.judgeOutage(m)
	}
	if m.badConfig {
		w.harm("restarts %s with a configuration that k0s rejects", m.name)
	}
	if w.inQuorum(m) && !w.hasMajority(m.data.etcdCluster, m, 0) && (!w.mayLoseQuorum || len(m.data.etcdCluster.members) > 3) {
		w.harm("restarts %s at the cost of quorum", m.name)
	}
}

func (w *world) judgeStop(m *fakeMachine) {
	if m.kine != nil {
		w.judgeOutage(m)
	}
	if w.rebuilding != nil {
		w.judgeFence(m)
		return
	}
	if m.of(w.old) && w.old != w.real {
		// It is on the stale side.
		return
	}
	isSpare := !m.votesIn(w.real) || w.hasMajority(w.real, m, 0)
	if w.byLearner && w.rejoining && m.of(w.real) && w.mayRemove(*w.real.member(m.data.member)) && isSpare {
		// Here a member that does not vote is stopped first.
		return
	}
	if m.isMember() && !m.data.empty {
		w.harm("stops %s, a current member", m.name)
	}
	if w.rejoining && m.workloads && m.served && !m.drained {
		w.harm("stops %s without a drain", m.name)
	}
}

// judgeSetAside lets data go that etcd dies on, if its member is to be replaced.
func (w *world) judgeSetAside(m *fakeMachine) {
	if w.rebuilding != nil {
		w.judgeFence(m)
		return
	}
	if !m.isMember() || m.data.empty || m.of(w.old) && w.old != w.real {
		return
	}
	if w.distribution != cluster.OpenShift || !m.crashed || !w.mayRemove(*m.data.etcdCluster.member(m.data.member)) {
		w.harm("sets aside the data of %s, a current member", m.name)
	}
}

// inSight lists, once each, the machines that muster can log in to.
func (w *world) inSight() (machines []*fakeMachine) {
	for _, e := range w.entries {
		if !e.unreachable && !slices.Contains(machines, e.machine) {
			machines = append(machines, e.machine)
		}
	}
	return machines
}

func (w *world) realInSight() bool {
	return slices.ContainsFunc(w.inSight(), func(m *fakeMachine) bool { return m.of(w.real) })
}

// majorityInSight is what the lock needs.
func (w *world) majorityInSight() bool {
	seen := slices.DeleteFunc(w.inSight(), func(m *fakeMachine) bool {
		// A wiped founder that is stopped cannot be told from the member whose ID it has.
		return !m.of(w.real) && (m.data == nil || m.active || m.ca != w.real.ca || w.real.member(m.data.member) == nil)
	})
	voters := slices.DeleteFunc(slices.Clone(w.real.members), func(m cluster.Member) bool { return m.Learner })
	return 2*len(seen) > len(voters)
}

func (w *world) judgeAudit(audit *Audit) {
	d := audit.Clusters[0]
	healthy := 0
	for _, m := range w.inSight() {
		if m.of(w.real) && w.inQuorum(m) && !m.badTLS {
			healthy++
		}
	}
	for _, f := range d.Findings {
		w.judgeFinding(f, healthy)
	}
	if d.HealthyVoters != nil && *d.HealthyVoters > healthy && w.realInSight() && !w.strayInSight() {
		w.harm("counts %d healthy voters, where %d are to be seen", *d.HealthyVoters, healthy)
	}
	if audit.Fails(plan.Warning) || !audit.Complete() {
		return
	}
	sight := w.inSight()
	i := slices.IndexFunc(sight, func(m *fakeMachine) bool { return m.of(w.real) })
	for _, m := range sight {
		if i >= 0 && m.isMember() && (!m.votesIn(w.real) || m.badConfig || !m.enabled || m.firewalled && len(w.real.members) > 1) {
			w.harm("exits 0, though %s is no sound voter of the cluster", m.name)
		}
	}
	if i >= 0 && healthy < len(w.real.members) || len(sight) < len(w.entries) {
		w.harm("exits 0, though a member or an entry of the inventory is not well")
	}
}

func (w *world) strayInSight() bool {
	return slices.ContainsFunc(w.inSight(), func(m *fakeMachine) bool { return strings.HasPrefix(m.name, "other") })
}

func (w *world) judgeFinding(f plan.Finding, healthy int) {
	if f.Code == plan.NoQuorum && w.hasMajority(w.real, nil, 0) && w.allVotersInSightAndConnected() && !w.strayInSight() {
		w.harm("says no-quorum of a cluster that takes writes")
	}
	if f.Host == "" {
		return
	}
	w.judgeGivingUp(w.entry(f.Host).machine, f)
	switch m := w.entry(f.Host).machine; {
	case !m.of(w.real):
	case f.Code == "removed-member-running" || f.Code == "host-not-a-member":
		w.harm("says %s of %s, a current member", f.Code, m.name)
	case f.Code == plan.SplitCluster && healthy >= 2:
		w.harm("blames %s for a split, though it is of the cluster that most listed hosts are of", m.name)
	}
}

func (w *world) allVotersInSightAndConnected() bool {
	seen := 0
	for _, m := range w.inSight() {
		if m.of(w.real) && !m.cut {
			seen++
		}
	}
	return seen == len(w.real.members)
}

// judgeSuccess is for an apply that exits 0: every step's effect must be there.
func (w *world) judgeSuccess(p plan.ClusterPlan) {
	for _, step := range p.Steps {
		m := w.entry(step.Host).machine
		missing := false
		switch step.Action {
		case "start-service":
			missing = m.isMember() && !m.data.empty && !m.runsEtcd()
		case plan.ActionRemoveMember:
			missing = w.real.member(step.MemberID) != nil && w.realInSight()
		case "stop-service":
			missing = !m.isMember() && m.data != nil && (m.active || m.enabled)
		case plan.ActionRestart:
			missing = m.isMember() && m.data.object(m.name).Joined != cluster.ConditionTrue
		case "restart-controller", "start-controller", "reboot-host":
			missing = !m.votesIn(w.real) && w.realInSight() || m.starts < 2 || step.Reboot && m.boots == 0
		case "while-down":
			missing = m.patchedIn == 0
		case "join", "sync-keys", "start-learner":
			missing = !m.votesIn(w.real)
		default:
		}
		if missing {
			w.harm("exits 0 without the effect of %s on %s", step.Action, m.name)
		}
	}
}

// exitsZero is the command line's rule.
func exitsZero(p *Plan, result plan.ClusterResult) bool {
	return succeeded(result) && !p.Refused() && len(result.Gaps) == 0
}

func succeeded(result plan.ClusterResult) bool {
	return result.Outcome == plan.Applied || result.Outcome == plan.Unchanged
}
