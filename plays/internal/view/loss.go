package view

import (
	"cmp"
	"slices"
	"time"

	"muster/cluster"
)

// A Fate is what has become of a voter's data.
type Fate int

// The fates. Only evidence makes a voter Lost.
const (
	// Intact: a host that was read has it.
	Intact Fate = iota
	// Lost: the voter's host was read, and has no such data, or damaged data.
	Lost
	// OutOfReach: no host that was read is the voter's.
	OutOfReach
	// NeverJoined: the voter was added, and its etcd has never got as far as writing a log. It has no data, and may yet start.
	NeverJoined
	// Unmounted: the voter's host was read, and the file system for its data is not mounted.
	Unmounted
)

// A Voter is a voter of a cluster without quorum. Its Host is nil if no listed host is known for it.
type Voter struct {
	*Member
	Fate Fate
}

// IsCalled also goes by the voter's host.
func (v Voter) IsCalled(designation string) bool {
	return v.Member.IsCalled(designation) || v.Host != nil && IsCalled(v.Host, designation)
}

// A Loss is what is left of a cluster that has no quorum.
type Loss struct {
	Voters []Voter
	// Survivors are the hosts of the intact voters, the newest first. Those whose files could not be read come last.
	Survivors []*cluster.Host
	// Unaccounted are the listed controllers that are out of reach, and that stand for no voter. The
	// survivors' member list may be old, so these may be members that it has never heard of.
	Unaccounted []*cluster.Host
	// Unfinished is set if the only survivor is a member that recover or restore has put in place, and never started.
	Unfinished bool
}

// Loss is nil if the cluster has quorum, if no voter is left, or if the hosts hold two histories.
//
// The one true history is the one with several members, which no other host has removed:
//
//	h1 was wiped, and has founded a cluster of one. h3 still lists h1, h2 and h3.
//	  h3 has the history, though h1 takes writes and h3 does not.
//	h1 is alone, and its database records the removal of h2's and h3's members.
//	  The cluster has shrunk to h1, and nothing is lost.
//	h1 and h2 each list three members, under different CAs.
//	  These are two clusters, and the inventory is wrong.
//	h1 is alone and has removed a member, and h3 lists three under another CA.
//	  The same, since a wiped controller's cluster has never had a peer.
func (v *View) Loss() *Loss {
	if v.Confirmed {
		return nil
	}
	loss := v.lossOfHistory()
	if i := slices.IndexFunc(v.Controllers(), NeverRan); i >= 0 && (loss == nil || !loss.StartsWouldDo()) {
		// This member has all the data of the survivor that was chosen, which the other hosts may lack.
		h := v.Controllers()[i]
		m := NewMember(h.Etcd.Stored.Members[0])
		m.Host = h
		loss = &Loss{Voters: []Voter{{m, Intact}}, Survivors: []*cluster.Host{h}, Unfinished: true}
	}
	if loss != nil {
		loss.Unaccounted = v.Unaccounted(loss.Voters)
	}
	return loss
}

// Unaccounted lists the controllers that are out of reach, and are the host of none of the voters.
func (v *View) Unaccounted(voters []Voter) []*cluster.Host {
	return slices.DeleteFunc(v.Controllers(), func(h *cluster.Host) bool {
		return WasRead(h) || slices.ContainsFunc(voters, func(voter Voter) bool { return voter.Host == h })
	})
}

// NeverRan reports whether h has a new member that was put in place and never started. A
// restore writes a log of the first term, and a member that starts is elected in the second.
func NeverRan(h *cluster.Host) bool {
	stored := h.Etcd.Stored
	return stored != nil && stored.Term == 1 && len(stored.Members) == 1 && len(stored.Removed) > 0 && !h.Etcd.Running
}

// CutOffRebuild returns the host on which a recover or a restore has built its new member, if that run has
// also stopped and disabled every controller, and nobody has started one since. Otherwise it is nil.
func (v *View) CutOffRebuild() *cluster.Host {
	hosts := v.Controllers()
	mayRun := func(h *cluster.Host) bool {
		return h.Etcd.Running || ServiceOf(h).Active || ServiceOf(h).Enabled && !NeverRan(h)
	}
	i := slices.IndexFunc(hosts, func(h *cluster.Host) bool { return NeverRan(h) || h.Etcd.Staged })
	if i < 0 || slices.ContainsFunc(hosts, mayRun) {
		return nil
	}
	return hosts[i]
}

func (v *View) lossOfHistory() *Loss {
	var history []*cluster.Host
	for _, g := range v.Groups {
		hosts := slices.DeleteFunc(slices.Clone(g.Hosts), func(h *cluster.Host) bool { return isAlone(h) || v.wasRemoved(h) })
		if !slices.ContainsFunc(hosts, func(h *cluster.Host) bool { return len(KnownMembers(h)) > 1 }) {
			continue
		}
		if history != nil {
			return nil
		}
		history = hosts
	}
	isOfAnother := func(h *cluster.Host) bool { return HasShrunkToOne(h) && len(history) > 0 && !ShareCA(h, history[0]) }
	if slices.ContainsFunc(v.Controllers(), isOfAnother) {
		return nil
	}
	// A saved observation without Stored does not say what the hosts hold.
	if slices.ContainsFunc(history, func(h *cluster.Host) bool { return h.Etcd.Linearizable || h.Etcd.Stored == nil }) {
		return nil
	}
	slices.SortStableFunc(history, NewestFirst)
	newest := slices.IndexFunc(history, func(h *cluster.Host) bool { return len(KnownMembers(h)) > 1 })
	if newest < 0 {
		return nil
	}
	loss := &Loss{}
	for _, m := range KnownMembers(history[newest]) {
		if m.Learner {
			continue
		}
		voter := v.fateOf(NewMember(m), history)
		loss.Voters = append(loss.Voters, voter)
		if voter.Fate == Intact {
			loss.Survivors = append(loss.Survivors, voter.Host)
		}
	}
	if len(loss.Survivors) == 0 {
		return nil
	}
	slices.SortFunc(loss.Voters, func(a, b Voter) int { return cmp.Or(cmp.Compare(a.PeerURL(), b.PeerURL()), cmp.Compare(a.ID, b.ID)) })
	slices.SortFunc(loss.Survivors, NewestFirst)
	return loss
}

// KnownMembers is the list of the host's etcd or, if that is silent, of its database.
func KnownMembers(h *cluster.Host) []cluster.Member {
	if len(h.Etcd.Members) > 0 || h.Etcd.Stored == nil {
		return h.Etcd.Members
	}
	return h.Etcd.Stored.Members
}

func isAlone(h *cluster.Host) bool { return len(KnownMembers(h)) == 1 }

// HasShrunkToOne reports whether h is the only member of a cluster that once had more.
func HasShrunkToOne(h *cluster.Host) bool {
	return isAlone(h) && len(StoredOn(h).Removed) > 0 && !NeverRan(h)
}

func (v *View) wasRemoved(h *cluster.Host) bool {
	return slices.ContainsFunc(v.Controllers(), func(other *cluster.Host) bool { return ShareCA(other, h) && hasRemoved(other, OwnID(h)) })
}

// hasRemoved reports whether the database on h records the removal of a member. It ignores a new member that never ran,
// since the old cluster may have come back before it could start.
func hasRemoved(h *cluster.Host, id cluster.MemberID) bool {
	return h.Etcd.Removed[id] || h.Etcd.Stored != nil && !NeverRan(h) && slices.Contains(h.Etcd.Stored.Removed, id)
}

// NewestFirst orders logs as raft does when it votes: a later term wins over a greater index.
// So the first has every committed entry that any of the others has.
func NewestFirst(a, b *cluster.Host) int {
	as, bs := StoredOn(a), StoredOn(b)
	return cmp.Or(cmp.Compare(bs.Term, as.Term), cmp.Compare(bs.Index, as.Index), cmp.Compare(a.ID, b.ID))
}

// StoredOn returns what the host's log and database contain. The result has a Problem if they were not read.
func StoredOn(h *cluster.Host) cluster.Stored {
	if h.Etcd.Stored == nil {
		return cluster.Stored{Problem: "its files were not read"}
	}
	return *h.Etcd.Stored
}

// OriginOf returns the UID and the creation time of kube-system in the host's data. Either may be unknown.
func OriginOf(h *cluster.Host) (cluster.UID, time.Time) {
	if h.Etcd.Origin != "" {
		return h.Etcd.Origin, h.Etcd.Founded
	}
	if h.K0s.Origin != "" {
		return h.K0s.Origin, h.K0s.Founded
	}
	return StoredOn(h).Origin, StoredOn(h).Founded
}

func (v *View) fateOf(m *Member, history []*cluster.Host) Voter {
	there := func(h *cluster.Host) bool { return m.At(AddressesOf(h)...) }
	first := func(hosts []*cluster.Host, fits func(*cluster.Host) bool) *cluster.Host {
		if i := slices.IndexFunc(hosts, fits); i >= 0 {
			return hosts[i]
		}
		return nil
	}
	// Data whose log has no readable head may still start.
	m.Host = cmp.Or(
		first(history, func(h *cluster.Host) bool { return OwnID(h) == m.ID }),
		first(history, func(h *cluster.Host) bool { return OwnID(h) == 0 && there(h) }))
	// A member that has run, and now has no log, has lost that. The empty database is from a start after the loss.
	hasNoLog := m.Host != nil && StoredOn(m.Host).NeverJoined
	if hasNoLog && !m.Started() {
		return Voter{m, NeverJoined}
	}
	if m.Host != nil && !hasNoLog && CauseOf(m.Host) != DamagedData {
		return Voter{m, Intact}
	}
	readThere := func(h *cluster.Host) bool { return WasRead(h) && there(h) }
	m.Host = cmp.Or(m.Host, first(v.Controllers(), readThere), first(v.Controllers(), there))
	if v.Unmounted(m.Host) != nil {
		return Voter{m, Unmounted}
	}
	if WasRead(m.Host) {
		return Voter{m, Lost}
	}
	return Voter{m, OutOfReach}
}

// With lists the voters that have that fate.
func (l *Loss) With(fate Fate) []Voter {
	return slices.DeleteFunc(slices.Clone(l.Voters), func(voter Voter) bool { return voter.Fate != fate })
}

// Quorum is the number of votes that the cluster needs.
func (l *Loss) Quorum() int { return cluster.Tally{Voters: len(l.Voters)}.Quorum() }

// StartsWouldDo reports whether the survivors are a majority.
func (l *Loss) StartsWouldDo() bool { return !l.Unfinished && len(l.Survivors) >= l.Quorum() }

// OfMajority reports whether no quorum is possible, even if all that is out of reach came back.
// It is false for a nil Loss.
func (l *Loss) OfMajority() bool {
	return l != nil && (l.Unfinished || len(l.Unaccounted) == 0 && len(l.Voters)-len(l.With(Lost)) < l.Quorum())
}
