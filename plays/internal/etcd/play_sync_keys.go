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

// A Syncer is one distribution's way to have a controller take up new keys. Every field is required.
type Syncer struct {
	Rolling Rolling
	// Guard has the distribution's conditions for the restart. It is given the host with its new keys.
	Guard func(*engine.State, *cluster.Host) plan.Decision
	// Then issues the host's own certificates anew, and restarts it.
	Then func(*cluster.Host) []op.Op
	// KeepIn is a folder that a reset of the host deletes.
	KeepIn func(*cluster.Host) string
}

// AddTo adds the play sync-keys, and its action.
func (y Syncer) AddTo(part *engine.Part) {
	part.AddPlay(plan.SyncKeys, y.plan)
	part.AddRule(actionSyncKeys, y.rule())
}

// plan gives the right keys to each host that has others.
// A host under another etcd CA comes first, since the others need its vote.
func (y Syncer) plan(p *engine.Planner) {
	hosts := comparedHosts(p.State)
	named := func(h *cluster.Host) bool {
		return p.Request.Host == h.ID || p.Request.Member != 0 && p.Request.Member == view.OwnID(h)
	}
	anyNamed := p.Request.Host != "" || p.Request.Member != 0
	var ids []cluster.HostID
	for _, d := range slices.Concat(keyDifferences(hosts), settingDifferences(hosts)) {
		switch i := slices.IndexFunc(hosts, named); {
		case anyNamed && (i < 0 || d.host != nil && d.host != hosts[i]):
		case d.isOfSecrets() && !d.lacksFile():
			p.Refuse(engine.Refuse(plan.RefusedSecrets, "refusing to touch a key for Secrets: %s", describeDifference(d)).
				Remedy("%s", strings.ToLower(howToMergeKeys[:1])+strings.TrimSuffix(howToMergeKeys[1:], ".")))
		case d.key == "" && !d.lacksFile():
		case d.host != nil:
			ids = append(ids, d.host.ID)
		case anyNamed:
			ids = append(ids, hosts[i].ID)
		default:
			p.Refuse(engine.Refuse(plan.RefusedNoCure, "%s", d.text).Remedy("name the odd host with --member"))
		}
	}
	for i, id := range ids {
		if !slices.Contains(ids[:i], id) {
			y.planHost(p, p.Host(id))
		}
	}
}

func describeDifference(d difference) string {
	if d.host == nil {
		return d.text
	}
	return fmt.Sprintf("on %s, %s", view.NameOf(d.host), d.text)
}

func (y Syncer) planHost(p *engine.Planner, h *cluster.Host) {
	donor := donorFor(p.State, h)
	if donor == nil {
		p.Refuse(noDonor(h))
		return
	}
	step := plan.Step{
		Action: actionSyncKeys, Host: h.ID, Helper: donor.ID, MemberID: view.OwnID(h), Finding: codeControllersDiffer, Start: y.Rolling.Start(h),
	}
	for _, c := range copiesFor(h, donor) {
		step.Files = append(step.Files, c.To)
	}
	step.Reason = fmt.Sprintf("give it %s as its peers have them, and restart it", strings.Join(step.Files, ", "))
	step.Outage = p.Request.AllowOutage && mayVote(h) && !p.Tally().Stopped(cluster.Healthy).HasQuorum()
	if len(step.Files) > 0 && p.Try(step) && len(comparedHosts(p.State)) == 2 {
		p.Note("WARNING: of two controllers, only --member says which has the wrong keys.")
	}
}

func noDonor(h *cluster.Host) plan.Decision {
	return engine.Refuse(plan.RefusedNoCure, "refusing to give %s other keys: no majority of its peers is seen to share them", view.NameOf(h)).
		Remedy("let muster reach every controller, or copy the right keys by hand").MayClear()
}

// donorFor returns nil if no peer would do.
func donorFor(s *engine.State, h *cluster.Host) *cluster.Host {
	hosts := comparedHosts(s)
	if i := slices.IndexFunc(hosts, func(donor *cluster.Host) bool { return isDonor(s, h, donor) }); i >= 0 {
		return hosts[i]
	}
	return nil
}

// isDonor reports whether all that the peer has unlike the host is shared by a majority of the host's peers.
// A voter that was not read counts against each majority.
func isDonor(s *engine.State, h, donor *cluster.Host) bool {
	peers := slices.DeleteFunc(comparedHosts(s), func(other *cluster.Host) bool { return other == h })
	unread := max(0, max(s.Tally().Voters, len(s.DataHosts)+len(s.Unaccounted(nil)))-1-len(peers))
	wins := func(v vote, abstaining int) bool {
		usual, decided := v.winner(abstaining)
		return decided && slices.Contains(v[usual], donor)
	}
	for _, own := range h.Shared.Keys {
		theirs := donor.Shared.Key(own.Name)
		if theirs == nil {
			return false
		}
		alike := slices.Equal(own.Public, theirs.Public) && own.Private == theirs.Private
		private := privateVote(peers, theirs)
		// Two hosts may be odd in the same way, and then neither is the other's donor.
		if alike && !isOddKey(s, donor, own.Name) {
			continue
		}
		if !wins(publicVote(peers, own.Name), unread) || len(private) > 0 && !wins(private, 0) {
			return false
		}
	}
	oddSecrets := func(d difference) bool { return d.isOfSecrets() && d.onDisk && (d.host == donor || d.host == nil) }
	return donor != h && !slices.ContainsFunc(settingDifferences(peers), oddSecrets)
}

func isOddKey(s *engine.State, h *cluster.Host, name cluster.KeyName) bool {
	return slices.ContainsFunc(keyDifferences(comparedHosts(s)), func(d difference) bool { return d.host == h && d.key == name })
}

// copiesFor lists the files in which the host differs from the donor. A key for Secrets is copied only to where there is none.
func copiesFor(h, donor *cluster.Host) (copies []op.Copy) {
	for _, own := range h.Shared.Keys {
		theirs := donor.Shared.Key(own.Name)
		rotating := theirs != nil && view.Overlap(own.Public, theirs.Public) && !slices.Equal(own.Public, theirs.Public)
		if theirs == nil || rotating || slices.Equal(own.Public, theirs.Public) && (own.Private == theirs.Private || theirs.Private == "") {
			continue
		}
		copies = append(copies, op.Copy{From: theirs.File, To: own.File, Public: theirs.Public})
		if theirs.Private != "" {
			copies = append(copies, op.Copy{From: theirs.KeyFile, To: own.KeyFile, KeyOf: theirs.File})
		}
	}
	for _, own := range h.Shared.Settings {
		theirs := donor.Shared.Setting(own.Name)
		if keysForSecrets.MatchString(own.Name) && own.OnDisk == cluster.MissingFile && theirs.File != "" && theirs.OnDisk != own.OnDisk {
			copies = append(copies, op.Copy{From: theirs.File, To: own.File})
		}
	}
	return copies
}

// mayVote is false only if the host's etcd is seen to have no part in a quorum.
func mayVote(h *cluster.Host) bool { return h.Etcd.Linearizable || view.CannotBeAsked(h) }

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
	case !isDonor(s, h, donor):
		return noDonor(h)
	case unplanned >= 0:
		return engine.Refuse(plan.RefusedDrift, "refusing to replace %s, which the plan does not name", copies[unplanned].To).
			Remedy(engine.Replan)
	}
	return engine.FirstRefusal(y.restartIsSafe(s, h, donor), keepsQuorum(s, h, step.Outage)).Refusing("restart %s", view.NameOf(h))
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
