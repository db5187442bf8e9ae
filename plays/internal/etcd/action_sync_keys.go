package etcd

import (
	"fmt"
	"slices"
	"strings"

	"muster/cluster"
	"muster/internal/op"
	"muster/internal/plan"
	"muster/plays/internal/engine"
	"muster/plays/internal/view"
)

// actionSyncKeys gives a controller the CAs and keys of its peers, and restarts it.
const actionSyncKeys plan.Action = "sync-keys"

func (y Syncer) rule() engine.Rule {
	impact := y.Rolling.Impact
	impact.WayBack = "copy the old files back from the newest " + op.AsideFolder + ".muster-TIME, and restart the controller"
	return engine.Rule{
		Judge: y.judge,
		Op: func(s *engine.State, step plan.Step) op.Op {
			h := s.Host(step.Host)
			return op.SyncKeys{From: step.Helper, Copies: copiesFor(h, s.Host(step.Helper)), KeepIn: y.KeepIn(h), Then: y.Then(h)}
		},
		Pending: y.pending,
		Failed: func(s *engine.State, step plan.Step) string {
			// Until the restart, the log is that of the run with the wrong keys.
			if h := s.Host(step.Host); !view.WasRead(h) || y.Rolling.Start(h) == step.Start {
				return ""
			}
			return y.Rolling.Failed(s, step)
		},
		Project: func(s *engine.State, step plan.Step) {
			h := s.Host(step.Host)
			projectCopiedKeys(h, s.Host(step.Helper))
			if helper := s.Helper(step.MemberID); helper != nil {
				ProjectVoting(h, step.MemberID, helper.Host)
			}
		},
		Note:    ChangesMadeLive,
		Effect:  engine.Says("it has restarted with its peers' keys, and serves if the cluster has quorum"),
		Within:  op.Startup,
		Refusal: plan.RefusedNextStart,
		Needs: func(step plan.Step, needs *op.Needs) {
			NeedsValidation(step, needs)
			needs.Readiness = true
			needs.Settings = true
		},
		Impact: impact,
	}
}

func (y Syncer) judge(s *engine.State, step plan.Step) plan.Decision {
	h, donor := s.Host(step.Host), s.Host(step.Helper)
	if !slices.Contains(comparedHosts(s), h) || !slices.Contains(comparedHosts(s), donor) || !s.HasData(h) {
		return engine.Refuse(plan.RefusedUnseen, "refusing to give %s the keys of %s: they are not both seen to have the cluster's data",
			step.Host, step.Helper).Remedy(engine.SeeAudit).MayClear()
	}
	copies := copiesFor(h, donor)
	unplanned := slices.IndexFunc(copies, func(c op.Copy) bool { return !slices.Contains(step.Files, c.To) })
	switch {
	case y.pending(s, step) == "":
		return engine.Done("it has its peers' keys, and has restarted since the plan was made")
	case len(copies) == 0 && y.Rolling.Start(h) != step.Start && y.Rolling.Service(h).Active:
		// This may be our own restart, from a run that was killed. It is never repeated.
		return engine.Refuse(plan.RefusedNoCure, "refusing to restart %s again: %s", view.NameOf(h), y.pending(s, step)).
			Remedy(engine.SeeAudit).MayClearAfterStart()
	case !isPeerOf(donor, h):
		return engine.Refuse(plan.RefusedWrongPlay, "refusing to give %s the keys of %s, which does not list its member", step.Host, step.Helper).
			Remedy(engine.SeeAudit)
	case !isDonor(s, h, donor):
		return noDonor(h)
	case unplanned >= 0:
		return engine.Refuse(plan.RefusedDrift, "refusing to replace %s, which the plan does not name", copies[unplanned].To).
			Remedy(engine.Replan)
	}
	return engine.FirstRefusal(y.restartIsSafe(s, h, donor), keepsQuorum(s, h, step.Outage)).Refusing("restart %s", view.NameOf(h))
}

// isPeerOf is false only if the donor's member list lacks the host's member. Without quorum, nothing else shows a removal.
func isPeerOf(donor, h *cluster.Host) bool {
	members := view.KnownMembers(donor)
	isOwn := func(m cluster.Member) bool { return m.ID == view.OwnID(h) }
	return len(members) == 0 || view.OwnID(h) == 0 || slices.ContainsFunc(members, isOwn)
}

func (y Syncer) restartIsSafe(s *engine.State, h, donor *cluster.Host) plan.Decision {
	if y.Rolling.Service(h).Init == "" {
		return engine.Refuse(plan.RefusedUnseen, "no service runs its controller").Remedy("copy the keys and restart it by hand")
	}
	peers := slices.DeleteFunc(slices.Clone(s.DataHosts), func(peer *cluster.Host) bool { return peer == h })
	if d := engine.FirstRefusal(PeersWouldReconnect(s, h), certsAreInDate(peers)); !d.Goes() && mayVote(h) {
		return d
	}
	for _, c := range copiesFor(h, donor) {
		withKey := func(other op.Copy) bool { return other.KeyOf == c.From }
		if len(c.Public) > 0 && !slices.ContainsFunc(copiesFor(h, donor), withKey) {
			return engine.Refuse(plan.RefusedNoCure, "its peers have no key for %s, so it could issue no certificates under it", c.From).
				Remedy("copy that file by hand, and have its CA issue the host's certificates")
		}
	}
	after := s.Scratch()
	projectCopiedKeys(after.Host(h.ID), donor)
	after = after.Recomputed()
	return y.Guard(after, after.Host(h.ID))
}

func keepsQuorum(s *engine.State, h *cluster.Host, allowOutage bool) plan.Decision {
	switch m := s.MemberOn(h); {
	case !mayVote(h):
		return quorumSurvivesWithout(s, h)
	case m == nil:
		return engine.Refuse(plan.RefusedUnseen, "its etcd may vote, and no quorum is seen without it").Remedy(engine.SeeAudit).MayClear()
	default:
		return MayTakeDown(s, m, allowOutage)
	}
}

// mayVote is false only if the host's etcd is seen not to be part of a quorum.
func mayVote(h *cluster.Host) bool { return h.Etcd.Linearizable || view.CannotBeAsked(h) }

func (y Syncer) pending(s *engine.State, step plan.Step) string {
	h, donor := s.Host(step.Host), s.Host(step.Helper)
	switch {
	case !view.WasRead(h) || !view.WasRead(donor) || len(h.Shared.Keys) == 0:
		return fmt.Sprintf("the keys of %s and %s cannot both be read", step.Host, step.Helper)
	case len(copiesFor(h, donor)) > 0:
		return copiesFor(h, donor)[0].To + " is not as on " + string(donor.ID)
	case y.Rolling.Start(h) == "" || y.Rolling.Start(h) == step.Start:
		return "it has not restarted"
	case h.Etcd.Running && !quorumCanForm(s):
		return ""
	case !s.MemberOn(h).IsHealthy():
		return "its member is not healthy"
	case y.Rolling.Starting(h) != "":
		return y.Rolling.Starting(h)
	case h.Vitals.API == cluster.NotReady:
		return DescribeNotReady(h)
	}
	return ""
}

func projectCopiedKeys(h, donor *cluster.Host) {
	copies := copiesFor(h, donor)
	copied := func(file string) bool {
		return slices.ContainsFunc(copies, func(c op.Copy) bool { return c.To == file })
	}
	h.Shared.Keys = slices.Clone(h.Shared.Keys)
	for i, own := range h.Shared.Keys {
		if copied(own.File) {
			h.Shared.Keys[i].Public = donor.Shared.Key(own.Name).Public
			h.Shared.Keys[i].Private = donor.Shared.Key(own.Name).Private
		}
	}
	h.Shared.Settings = slices.Clone(h.Shared.Settings)
	for i, own := range h.Shared.Settings {
		if copied(own.File) {
			h.Shared.Settings[i].OnDisk = donor.Shared.Setting(own.Name).OnDisk
		}
	}
	h.Vitals.Certificates = slices.Clone(h.Vitals.Certificates)
	for i, c := range h.Vitals.Certificates {
		h.Vitals.Certificates[i].KeyMissing = c.KeyMissing && !copied(strings.TrimSuffix(c.File, ".crt")+".key")
	}
	if key := h.Shared.Key(cluster.EtcdCA); key != nil && copied(key.File) {
		h.Etcd.CA = donor.Etcd.CA
		h.Etcd.OtherCAs = donor.Etcd.OtherCAs
	}
}
