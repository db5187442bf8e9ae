package plays

import (
	"muster/cluster"
)

// StepID numbers the steps of one cluster's plan, from 1.
type StepID int

// Action is what a step does.
type Action string

// The actions. Each has a guard in [Judge] and a check in [Confirm].
const (
	ActionSnapshot     Action = "snapshot"
	ActionMoveLeader   Action = "move-leader"
	ActionRemoveMember Action = "remove-member"
	ActionStop         Action = "stop-service"
	ActionRestart      Action = "restart-service"
	ActionStart        Action = "start-service"
	ActionAwaitMembers Action = "await-members"
	ActionDeleteObject Action = "delete-object"
)

// Step is one typed change to one host.
type Step struct {
	ID     StepID `json:"id"`
	Action Action `json:"action"`
	// Host is where the step runs. For a removal that is never the target.
	Host cluster.HostID `json:"host"`
	// MemberID is the member that the step is about, if it is known.
	MemberID cluster.MemberID `json:"memberID,omitempty"`
	// Finding is what the step cures. It is empty for the removal of a named
	// member that has none.
	Finding Code   `json:"finding"`
	Reason  string `json:"reason"`
	// Command is for the plan's readers. It is never run: apply builds its own
	// from the other fields.
	Command string `json:"command"`

	VotersBefore int `json:"votersBefore"`
	VotersAfter  int `json:"votersAfter"`
	QuorumBefore int `json:"quorumBefore"`
	QuorumAfter  int `json:"quorumAfter"`
	// Outage is set if the cluster has no quorum while the step runs.
	Outage bool `json:"outage,omitempty"`

	Before cluster.Identity `json:"before"`
	After  cluster.Identity `json:"after"`

	// Successor is the voter that takes over the leadership.
	Successor cluster.MemberID `json:"successor,omitempty"`
	// PeerAddress is set on a removal by `k0s etcd leave`; without it, the
	// member is removed by ID through etcd's API.
	PeerAddress string `json:"peerAddress,omitempty"`
	// Progress is how far a learner or unstarted voter had come when planned.
	Progress cluster.Progress `json:"progress,omitzero"`
	// Start is the run of the service that the step ends. Any other run shows
	// that the step has been taken, from whichever machine.
	Start cluster.StartID `json:"start,omitempty"`
	// Awaits lists the hosts whose members must turn healthy.
	Awaits []cluster.HostID `json:"awaits,omitempty"`
	// Kind and Name are the resource to delete.
	Kind cluster.Kind `json:"kind,omitempty"`
	Name string       `json:"name,omitempty"`
	// Path is where the snapshot goes.
	Path string `json:"path,omitempty"`
}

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
	RefusedLocked       RefusalCode = "locked"
)

// Refusal says what muster will not do, with the numbers and the way out.
type Refusal struct {
	Code    RefusalCode `json:"code"`
	Message string      `json:"message"`
	Remedy  string      `json:"remedy"`
}

func (r *Refusal) Error() string { return r.Message + "; " + r.Remedy }
