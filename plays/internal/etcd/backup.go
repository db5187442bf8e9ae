package etcd

import (
	"fmt"
	"slices"
	"strings"

	"muster/cluster"
	"muster/internal/plan"
	"muster/plays/internal/engine"
	"muster/plays/internal/view"
)

// Agreement is what the members' hashes say of one member's data.
type Agreement struct {
	// Odd describes each member that a majority contradicts, by its host.
	Odd map[cluster.HostID]string
	// Doubt is empty if a majority of all voters has this member's hash, or contradicts it.
	Doubt string
}

// AgreementWith judges the member on a host by the hashes in the observation.
func AgreementWith(s *engine.State, id cluster.HostID) Agreement {
	a := Agreement{Odd: map[cluster.HostID]string{}}
	for _, f := range s.Findings() {
		if f.Code == DataDiverged && f.Host != "" {
			a.Odd[f.Host] = "its data has diverged: " + f.Message
		}
	}
	own := s.MemberAt(id)
	sides := sidesByHash(s)
	i := slices.IndexFunc(sides, func(side []*view.Member) bool { return slices.Contains(side, own) })
	if i >= 0 && len(sides[i]) >= s.Tally().Quorum() || a.Odd[id] != "" {
		return a
	}
	var parts []string
	for _, m := range s.Members {
		switch hash := hashOf(m); {
		case m.Learner:
		case hash.Revision == 0:
			parts = append(parts, fmt.Sprintf("%s could not be asked", m))
		case hash.Problem != "":
			parts = append(parts, fmt.Sprintf("%s gave no hash (%s)", m, hash.Problem))
		default:
			parts = append(parts, fmt.Sprintf("%s %s, compacted to %d", m, describeHash(hash), hash.CompactRevision))
		}
	}
	a.Doubt = "no majority of the voters is seen to hold this data: " + strings.Join(parts, "; ")
	return a
}

// MayBeFounder says why a cluster may be the empty one that a wiped controller has founded, or is empty.
// Its only member must never have had a peer. earlier are the backups under the cluster's name, and areKnown says if that is all of them.
//
//	An earlier backup is of this very cluster.            It is the cluster that is meant.
//	There are earlier backups, and all are of another.    The real one may have been wiped, or replaced on purpose.
//	Only encryption keeps them from being compared.       The same.
//	The earlier backups cannot be read.                   The same. One record of an empty cluster would vouch for all later ones.
//	Another listed controller is out of reach.            The real one may be there.
func MayBeFounder(s *engine.State, earlier []plan.Backup, areKnown bool) string {
	vouches := func(b plan.Backup) bool { return isBackupOf(s, b) && !cannotBeCompared(s, b) }
	if len(s.Members)+len(s.Memberless) != 1 || slices.ContainsFunc(earlier, vouches) {
		return ""
	}
	const suspicion = "%s runs alone and has never had a peer, so it may be a wiped controller that has founded an empty cluster: "
	alone := view.NameOf(s.OwnHosts()[0])
	if slices.ContainsFunc(earlier, func(b plan.Backup) bool { return isBackupOf(s, b) }) {
		return fmt.Sprintf(suspicion+"%s. Back it up again once its API server answers or, if you know that it is the real cluster, "+
			"move the earlier backups away", alone, originIsHidden)
	}
	if len(earlier) > 0 {
		return fmt.Sprintf(suspicion+"the earlier backups under this name have another CA or kube-system. "+
			"Restore one of them or, if the cluster was replaced on purpose, move them away", alone)
	}
	if !areKnown {
		return fmt.Sprintf(suspicion+"only the earlier backups could tell, and their records cannot be read. "+
			"Let muster list and read them", alone)
	}
	if unread := slices.DeleteFunc(s.Controllers(), view.WasRead); len(unread) > 0 {
		return fmt.Sprintf(suspicion+"the real one may be on %s, which muster cannot read. "+
			"Let it reach them, or take them out of the inventory", alone, view.HostList(unread))
	}
	return ""
}

// isBackupOf goes by kube-system too, since a controller that has lost only etcd's folder founds its cluster under the old CA.
// Where no controller was read, its name is all that there is to go by.
func isBackupOf(s *engine.State, b plan.Backup) bool {
	if isUnread(s) {
		return true
	}
	differs := func(h *cluster.Host) bool {
		origin, founded := view.OriginOf(h)
		if b.Origin == "" {
			// No backup is older than its cluster.
			return h.Etcd.OriginHash != "" && h.Etcd.OriginHash != b.OriginHash && founded.After(b.Time)
		}
		return origin != "" && origin != b.Origin
	}
	// The only controller may have lost its data, and kept its CA.
	trusted := s.TrustsCA(b.CA) || s.Only() != nil && view.Trusts(s.Only(), b.CA)
	return trusted && !slices.ContainsFunc(s.OwnHosts(), differs)
}

const originIsHidden = "its kube-system is encrypted, no API server there gave its UID, and its ciphertext is not the one on record"

// cannotBeCompared reports whether the only member may have been wiped since the backup, for all that muster can see.
// Another ciphertext alone does not show that, since an edit or a new key changes it too.
func cannotBeCompared(s *engine.State, b plan.Backup) bool {
	return len(s.Members) == 1 && slices.ContainsFunc(s.DataHosts, func(h *cluster.Host) bool {
		return h.Etcd.Origin == "" && h.Etcd.OriginHash != "" && h.Etcd.OriginHash != b.OriginHash
	})
}

// BackupGaps says if it is unknown whether the newest backup is of this cluster.
func BackupGaps(s *engine.State) []string {
	if newest, _ := NewestBackups(s); newest.Time.IsZero() || !cannotBeCompared(s, newest) {
		return nil
	}
	return []string{"the newest backup may be of another cluster, since " + originIsHidden}
}

func isUnread(s *engine.State) bool { return !slices.ContainsFunc(s.Controllers(), view.WasRead) }
