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

// donorFor returns a peer whose keys the host can be given, or nil.
func donorFor(s *engine.State, h *cluster.Host) *cluster.Host {
	hosts := comparedHosts(s)
	if i := slices.IndexFunc(hosts, func(donor *cluster.Host) bool { return isDonor(s, h, donor) }); i >= 0 {
		return hosts[i]
	}
	return nil
}

// isDonor reports whether each key in which the donor differs from the host is shared by a majority of the host's peers.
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

// copiesFor lists the files in which the host differs from the donor.
// An encryption key for Secrets is copied only to a host that has none.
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
