package rebuild

import (
	"fmt"
	"slices"

	"muster/cluster"
	"muster/internal/op"
	"muster/internal/plan"
	"muster/plays/internal/engine"
	"muster/plays/internal/etcd"
	"muster/plays/internal/view"
)

// A Downgrade has the phases that rollback adds to a restore. Each phase is given a step of the restore to copy.
type Downgrade struct{ BeforeStop, BeforeStart func(base plan.Step) }

// NoDowngrade leaves a restore as it is.
var NoDowngrade = Downgrade{BeforeStop: func(plan.Step) {}, BeforeStart: func(plan.Step) {}}

// PlanRestore plans the restore of a cluster with etcd.
func (b *Rebuilder) PlanRestore(p *engine.Planner, downgrade Downgrade) {
	file := p.Request.Snapshot
	if file == nil {
		p.Refuse(engine.Refuse(plan.RefusedWrongPlay, "restore has no default file").Remedy("name it with --snapshot"))
		return
	}
	if !p.Permits(AllAreMounted(p.State, file).Refusing("restore %s", file)) {
		return
	}
	p.AllOrNothing(func() {
		if r, accepted := b.newRestore(p, file); accepted {
			base := r.Step("", r.First, "")
			p.InOrder(
				r.checkRoomOnAll, r.beforeStop, r.buildFromFile, func() { downgrade.BeforeStop(base) }, r.savePresent,
				r.fence, r.afterStop,
				r.placeMember, r.setAsideOthers, func() { downgrade.BeforeStart(base) }, r.startCluster, r.joinOthers, r.verify,
			)
		}
	})
}

// newRestore chooses the first host, and says what is lost. It reports whether the operator has accepted that.
func (b *Rebuilder) newRestore(p *engine.Planner, file *cluster.Snapshot) (Plan, bool) {
	ca, d := b.ClusterOf(p.State, file)
	var first *cluster.Host
	if d.Goes() {
		first, d = b.ChooseFirst(p, file, ca)
	}
	if !p.Permits(d.Refusing("restore %s", file)) {
		return Plan{}, false
	}
	r := b.newPlan(p, first, "", ca)
	r.RestoresFiles = file.Controller != nil
	b.Describe(p, file, first)
	ours := func(h *cluster.Host) bool {
		isTwin := h != first && view.OwnID(h) == defaultMember && len(view.KnownMembers(h)) <= 1
		return isOfSameCluster(h, file, ca) && !isStray(p.State, h, file) && !isTwin
	}
	// Only the file and the hosts with its CA say where the members were. A host of another cluster would vouch for itself.
	members := slices.Clone(file.Members)
	for _, h := range p.InReach() {
		if ours(h) {
			members = append(members, view.KnownMembers(h)...)
		}
	}
	loses := fmt.Sprintf("every write %s is undone", view.Since(file))
	if !r.lossIsAccepted(votersOf(p.State), loses) || !r.mayTakeOver(ours, members) {
		return r, false
	}
	if loss := p.Loss(); loss != nil && view.StoredOn(loss.Survivors[0]).Revision > file.Revision {
		r.Note("WARNING: %s has newer data than this file. restore-quorum or recover would keep that.", view.NameOf(loss.Survivors[0]))
	}
	return r, true
}

func (r Plan) checkRoomOnAll() {
	for _, old := range r.Hosts {
		if !r.Try(r.Step(ActionCheckRoom, old.ID, "check room, files and keys")) {
			return
		}
	}
}

func (r Plan) buildFromFile() {
	r.Note(NoteOnTMPDIR)
	r.Try(r.Step(actionBuildMember, r.First, "make the new member from the file"))
}

// votersOf lists the old cluster's voters, with what has become of each. It is empty if no host has a member list.
func votersOf(s *engine.State) (voters []view.Voter) {
	if loss := s.Loss(); loss != nil {
		return loss.Voters
	}
	for _, m := range s.Members {
		fate := view.Lost
		switch {
		case m.Learner:
			continue
		case !view.WasRead(m.Host):
			fate = view.OutOfReach
		case s.HasData(m.Host):
			fate = view.Intact
		}
		voters = append(voters, view.Voter{Member: m, Fate: fate})
	}
	return voters
}

// savePresent takes a snapshot of the running cluster. Without quorum there is none, and the data that is set aside serves
// instead.
func (r Plan) savePresent() {
	m := r.Helper(0)
	if m == nil {
		return
	}
	step := r.Step(etcd.ActionSnapshot, m.Host.ID, "save the present state")
	step.Path = etcd.SnapshotPath(m.Host, presentSnapshotName(r.Rebuild))
	first := ""
	if slices.ContainsFunc(r.InReach(), func(h *cluster.Host) bool { return h.Files != nil && len(h.Files.Diff) > 0 }) {
		first = "copy each host's old files back from the newest " + op.AsideFolder + ".muster-TIME in its data directory, and "
	}
	if r.Request.Play.Spec().ChangesVersion {
		r.Note("To undo this rollback, upgrade again, and then run restore with --snapshot %s:%s", m.Host.ID, step.Path)
	} else {
		r.Note("To undo this restore, %srun it again with --snapshot %s:%s", first, m.Host.ID, step.Path)
	}
	r.Try(step)
}
