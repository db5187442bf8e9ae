package plan

import (
	"slices"
	"time"

	"muster/cluster"
)

// Play names a kind of repair.
type Play string

// The plays.
const (
	RepairCR            Play = "repair-cr"
	RemoveMember        Play = "remove-member"
	RemoveLearner       Play = "remove-learner"
	RestoreQuorum       Play = "restore-quorum"
	Repair              Play = "repair"
	Rejoin              Play = "rejoin"
	ReplaceMember       Play = "replace-member"
	RepairMachineConfig Play = "repair-machine-config"
	RenewCerts          Play = "renew-certs"
	Defrag              Play = "defrag"
	Restart             Play = "restart"
	Reboot              Play = "reboot"
	AddMember           Play = "add-member"
	Recover             Play = "recover"
	Restore             Play = "restore"
	Cleanup             Play = "cleanup"
	UpdatePeerURL       Play = "update-peer-url"
	SyncKeys            Play = "sync-keys"
)

// Plays lists every play.
func Plays() []Play {
	return []Play{
		RepairCR, RemoveMember, RemoveLearner, RestoreQuorum, Repair, Rejoin, ReplaceMember, RepairMachineConfig, RenewCerts, Defrag,
		Restart, Reboot, AddMember, Recover, Restore, Cleanup, UpdatePeerURL, SyncKeys,
	}
}

// TakesMember reports whether the play can be given one member to work on.
func (p Play) TakesMember() bool {
	return slices.Contains([]Play{RemoveMember, RemoveLearner, Rejoin, ReplaceMember, Restart, Reboot, Recover, UpdatePeerURL, SyncKeys}, p)
}

// Rebuilds reports whether the play replaces the etcd cluster by a new one, and so may lose data.
func (p Play) Rebuilds() bool { return p == Recover || p == Restore }

// LosesData reports whether the play may lose or delete data. No such play is taken from an inventory.
func (p Play) LosesData() bool { return p.Rebuilds() || p == Cleanup }

// Request asks for one play on one cluster.
type Request struct {
	Play Play
	// Member is the one to remove, restart or reboot. For a removal, it may have left already.
	Member cluster.MemberID
	// Rejoin may be given a Host or a Finding in place of Member. For AddMember and ReplaceMember, Host is the one that
	// joins.
	Host    cluster.HostID
	Finding Code
	// Hostname is the name under which a host joins; its own in lower case unless set.
	Hostname string
	// DrainSeconds limits a drain; five minutes unless set.
	DrainSeconds int
	// AllowOutage permits a restart or a join in a cluster of one or two voters.
	AllowOutage bool
	// AllowRemoval lets Repair remove members that nobody named.
	AllowRemoval bool
	// AllowReboot lets Reboot and RepairMachineConfig reboot nodes.
	AllowReboot bool
	// WhileDown has Restart and Reboot stop each controller for a program, which the plan does not name.
	WhileDown bool
	// SettleSeconds is how long a learner that nobody named must have been watched.
	SettleSeconds int
	// RenewCerts renews each host with a certificate that expires within CertWarning, which is DefaultCertWarning unless
	// set.
	CertWarning time.Duration
	// Cleanup deletes the leftovers of at least that age, which is DefaultOlderThan if it is nil.
	OlderThan *time.Duration
	// Recovery is for Recover and Restore.
	Recovery *Recovery
}

// DefaultCertWarning is how long before its end a certificate is reported.
const DefaultCertWarning = 30 * 24 * time.Hour

// DefaultOlderThan leaves a week in which to notice that a repair must be undone.
const DefaultOlderThan = 7 * 24 * time.Hour

// ClusterPlan is what is to be done to one cluster, and what is not.
type ClusterPlan struct {
	Name     cluster.Name     `json:"name"`
	Identity cluster.Identity `json:"identity"`
	Steps    []Step           `json:"steps"`
	Refusals []Refusal        `json:"refusals"`
	// Distribution and Hosts, those that the steps run on or are about, are for the plan's readers.
	Distribution cluster.Distribution `json:"distribution,omitempty"`
	Hosts        []PlannedHost        `json:"hosts,omitempty"`
	// Notes are side effects and omissions that a reviewer should know of.
	Notes []string `json:"notes,omitempty"`
	// LeftToDo is what a person must do afterwards.
	LeftToDo []string `json:"leftToDo,omitempty"`
	// Gaps says what could not be seen, and so may hide more to repair.
	Gaps []string `json:"gaps,omitempty"`
}

// PlannedHost is a host as it was when the plan was made.
type PlannedHost struct {
	ID       cluster.HostID `json:"id"`
	Hostname string         `json:"hostname,omitempty"`
	// Workloads is set on a controller that is also a worker.
	Workloads bool `json:"workloads,omitempty"`
}

// Review is what a change board asks of one cluster's plan. Its texts name steps and no
// hosts, so they are equal for clusters with the same steps.
type Review struct {
	// API and Workloads say whether those are interrupted.
	API, Workloads string
	// DataLost says which writes recover or restore gives up. It is empty for every other play.
	DataLost string
	// Takes is the usual time for all steps. Guessed is the part of it that rests on no measurement.
	Takes, Guessed time.Duration
	// Irreversible is the first step that cannot be undone, or 0.
	Irreversible StepID
	// WayBack says how to undo the steps before that one. WayBackAfter says what to do from that step on.
	WayBack, WayBackAfter string
}
