package plays

import (
	"fmt"
	"strings"

	"muster/cluster"
)

// RefusalCode names a guard. Scripts match on it, so it never changes.
type RefusalCode string

// The reasons to refuse.
const (
	RefusedQuorum       RefusalCode = "quorum"
	RefusedOutage       RefusalCode = "outage-not-allowed"
	RefusedLastMember   RefusalCode = "last-member"
	RefusedLeave        RefusalCode = "leave-pending"
	RefusedNextStart    RefusalCode = "next-start-unsafe"
	RefusedVersionSkew  RefusalCode = "version-skew"
	RefusedNoCure       RefusalCode = "no-cure"
	RefusedAlarm        RefusalCode = "etcd-alarm"
	RefusedLiveMember   RefusalCode = "live-member"
	RefusedUnseen       RefusalCode = "not-seen"
	RefusedSplit        RefusalCode = "split-cluster"
	RefusedDrift        RefusalCode = "drift"
	RefusedFindingGone  RefusalCode = "finding-gone"
	RefusedNeedsConsent RefusalCode = "removal-not-allowed"
	RefusedWrongPlay    RefusalCode = "wrong-play"
	RefusedSnapshot     RefusalCode = "snapshot-failed"
	RefusedDeclined     RefusalCode = "declined"
	RefusedReboot       RefusalCode = "reboot-not-allowed"
	RefusedMachine      RefusalCode = "machine-not-found"
	RefusedManagement   RefusalCode = "management-cluster"
	RefusedBusy         RefusalCode = "operator-at-work"
	RefusedName         RefusalCode = "hostname"
	RefusedJoinBlocked  RefusalCode = "join-blocked"
	RefusedLocked       RefusalCode = "locked"
)

// Refusal says what muster will not do, with the numbers and the way out.
type Refusal struct {
	Code    RefusalCode `json:"code"`
	Message string      `json:"message"`
	Remedy  string      `json:"remedy"`
}

func (r *Refusal) Error() string { return r.Message + "; " + r.Remedy }

// mend is the way out of a quorum refusal: the voters, other than the target,
// that must be seen healthy first.
func (r *roll) mend(target cluster.MemberID) string {
	var advice []string
	for _, m := range r.members {
		if m.ID == target || m.Learner || m.health == cluster.Healthy {
			continue
		}
		switch code, _ := r.presence(m); {
		case !r.confirmed && (code == MemberGhost || !m.Started() || r.holds(m.host) && m.host.Etcd.Running):
			// Without quorum nothing can be removed, and those that run are not at fault.
		case code == MemberGhost || !m.Started() || r.holds(m.host) && m.host.Etcd.Linearizable:
			advice = append(advice, "remove "+m.String())
		case r.holds(m.host) && !m.host.Etcd.Running:
			advice = append(advice, "start "+m.Name+map[bool]string{true: " (restore-quorum)"}[r.runs(RestoreQuorum)])
		case r.holds(m.host):
			advice = append(advice, fmt.Sprintf("reconnect %s to its peers", m.Name))
		default:
			advice = append(advice, fmt.Sprintf("let muster reach the host of %s", m.Name))
		}
	}
	if len(advice) == 0 {
		return "run `muster audit` to see what is missing"
	}
	return strings.Join(advice, " and ") + " first"
}
