package rebuild

import (
	"fmt"
	"slices"

	"muster/cluster"
	"muster/internal/plan"
	"muster/plays/internal/engine"
	"muster/plays/internal/etcd"
	"muster/plays/internal/view"
)

func (b *Rebuilder) planRecover(p *engine.Planner) {
	if !p.Permits(engine.FirstRefusal(AllAreMounted(p.State, nil), majorityIsGone(p.State, p.Loss())).Refusing("recover")) {
		return
	}
	p.AllOrNothing(func() {
		if r, accepted := b.newRecovery(p, p.Loss()); accepted {
			p.InOrder(
				r.checkRoomOnSurvivor, r.beforeStop, r.fence, r.afterStop, r.buildFromSurvivor,
				r.placeMember, r.setAsideOthers, r.startCluster, r.joinOthers, r.verify,
			)
		}
	})
}

func (r Plan) checkRoomOnSurvivor() {
	r.Try(r.Step(ActionCheckRoom, r.First, "check the room for a copy of its data and the files that a start needs, before anything stops"))
}

func (r Plan) buildFromSurvivor() {
	r.Note(NoteOnTMPDIR)
	r.Try(r.DuringOutage(actionBuildMember, r.First, "make the new member from a copy of its data, with its whole log applied"))
}

func majorityIsGone(s *engine.State, loss *view.Loss) plan.Decision {
	restoreQuorum := "start the stopped voters"
	if s.Has(plan.RestoreQuorum) {
		restoreQuorum = "run `" + s.Command(plan.Request{Play: plan.RestoreQuorum}) + "`"
	}
	switch {
	case s.Confirmed:
		return engine.Refuse(plan.RefusedWrongPlay, "the cluster has quorum").Remedy("run `muster audit` to see what it needs")
	case slices.ContainsFunc(s.Controllers(), isHalfPlaced):
		// The survivor that the earlier run chose now looks as if it had lost its data, so an older one would be chosen.
		h := s.Controllers()[slices.IndexFunc(s.Controllers(), isHalfPlaced)]
		return engine.Refuse(plan.RefusedBusy, "an earlier run was cut off on %s, after it had set the data there aside", view.NameOf(h)).
			Remedy("apply its plan again, or give the newest %s/member.muster-TIME its old name", h.Etcd.DataDir)
	case loss != nil && loss.StartsWouldDo():
		return engine.Refuse(plan.RefusedWrongPlay, "%d of %s have their data, which is a majority",
			len(loss.Survivors), view.Count(len(loss.Voters), "voter")).
			Remedy("%s or mend the network, which loses nothing", restoreQuorum)
	case loss != nil:
		return engine.Go()
	case len(s.ForeignHosts) > 0:
		return engine.Refuse(plan.RefusedSplit, "%s", s.DescribeContest()).Remedy(engine.CorrectInventory)
	case len(s.DataHosts) == 0:
		return engine.Refuse(plan.RefusedUnseen, "no reachable host has the cluster's data").Remedy("use restore, with a backup")
	}
	return engine.Refuse(plan.RefusedNoCure, "no reachable host has a voter's data from a cluster of several members").
		Remedy("%s, or use restore", restoreQuorum)
}

func isHalfPlaced(h *cluster.Host) bool { return h.Etcd.Staged && !h.Etcd.HasData }

// newRecovery chooses the survivor, and says what is lost. It reports whether the operator has accepted that.
func (b *Rebuilder) newRecovery(p *engine.Planner, loss *view.Loss) (Plan, bool) {
	first, d := chooseSurvivor(loss, p.Request.MemberArg)
	if !p.Permits(d.Refusing("recover")) {
		return Plan{}, false
	}
	var members []cluster.Member
	var address string
	for _, voter := range loss.Voters {
		members = append(members, voter.Member.Member)
		if voter.Host == first {
			address = voter.PeerAddress()
		}
	}
	r := b.newPlan(p, first, address, first.Etcd.CA)
	r.finding = etcd.MajorityLost
	r.Index = view.StoredOn(first).Index
	if p.Request.MemberArg == "" {
		for _, h := range withoutCorrupt(loss)[1:] {
			r.Rivals = append(r.Rivals, h.ID)
		}
	}
	r.Note("%s.", etcd.DescribeLoss(loss))
	loses := fmt.Sprintf("any write after index %d, which only the other voters had, is lost, "+
		"and a last write that no client saw succeed may take effect", r.Index)
	history := &cluster.Snapshot{Members: view.KnownMembers(first), Removed: view.StoredOn(first).Removed}
	ours := func(h *cluster.Host) bool {
		// Another site with the same addresses has the same cluster ID, and without TLS no CA tells it apart.
		isKnown := slices.Contains(slices.Concat(history.Removed, cluster.Identity{Members: history.Members}.IDs()), view.OwnID(h))
		if len(view.KnownMembers(h)) > 1 && !isKnown && !sharesMembers(h, history) {
			return false
		}
		hasLostCA := h.Etcd.CA == "" && (slices.Contains(loss.Survivors, h) || !hasLog(h))
		return h == first || hasLostCA || view.Trusts(h, r.CA) && len(view.KnownMembers(h)) != 1
	}
	if !r.lossIsAccepted(loss.Voters, loses) || !r.mayTakeOver(ours, slices.Concat(members, view.KnownMembers(first))) {
		return r, false
	}
	if newest := loss.Survivors[0]; newest != first {
		why := "--member has chosen"
		if p.Request.MemberArg == "" {
			why = "etcd has raised CORRUPT for a newer survivor, so muster has chosen"
		}
		r.Note("WARNING: %s %s. What only %s has is lost too.", why, etcd.DescribeStored(first), view.NameOf(newest))
	}
	if !slices.Contains(withoutCorrupt(loss), first) {
		r.Note("WARNING: etcd has raised CORRUPT for %s. Its data may be wrong, and every new member gets a copy.", view.NameOf(first))
	}
	return r, true
}

// withoutCorrupt leaves out each survivor that a CORRUPT alarm may mean. The new cluster has no alarm, and its members
// would all agree with the wrong data. An alarm without a member means that etcd could not tell which is wrong.
func withoutCorrupt(loss *view.Loss) []*cluster.Host {
	var alarms []cluster.Alarm
	for _, h := range loss.Survivors {
		alarms = slices.Concat(alarms, h.Etcd.Status.Alarms, view.StoredOn(h).Alarms)
	}
	return slices.DeleteFunc(slices.Clone(loss.Survivors), func(h *cluster.Host) bool {
		return slices.ContainsFunc(alarms, func(a cluster.Alarm) bool {
			return a.Kind == cluster.AlarmCorrupt && (a.Member == 0 || a.Member == view.OwnID(h))
		})
	})
}

func chooseSurvivor(loss *view.Loss, named string) (*cluster.Host, plan.Decision) {
	if named == "" {
		if sound := withoutCorrupt(loss); len(sound) > 0 {
			return sound[0], engine.Go()
		}
		return nil, engine.Refuse(plan.RefusedAlarm, "etcd has raised CORRUPT, so the data on %s may be wrong", view.HostList(loss.Survivors)).
			Remedy("restore a backup or, to take that data as it is, name the survivor with --member")
	}
	called := slices.DeleteFunc(loss.With(view.Intact), func(voter view.Voter) bool { return !voter.IsCalled(named) })
	if len(called) != 1 {
		return nil, engine.Refuse(plan.RefusedUnseen, "--member %s names %d of the survivors", named, len(called)).
			Remedy("name one of %s", view.HostList(loss.Survivors))
	}
	return called[0].Host, engine.Go()
}
