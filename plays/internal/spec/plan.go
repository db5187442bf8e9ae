package spec

import (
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
)

// Plays lists every play.
func Plays() []Play {
	return []Play{
		RepairCR, RemoveMember, RemoveLearner, RestoreQuorum, Repair, Rejoin, ReplaceMember, RepairMachineConfig, RenewCerts, Defrag,
	}
}

// TakesMember reports whether the play can be given one member to work on.
func (p Play) TakesMember() bool {
	return p == RemoveMember || p == RemoveLearner || p == Rejoin || p == ReplaceMember
}

// Request asks for one play on one cluster.
type Request struct {
	Play Play
	// Member is the target of a removal. It may have left already.
	Member cluster.MemberID
	// Host or Finding may say whom Rejoin is for, in place of Member.
	Host    cluster.HostID
	Finding Code
	// Hostname is the name under which Rejoin brings a host back; its own in lower case unless set.
	Hostname string
	// DrainSeconds limits Rejoin's drain; five minutes unless set.
	DrainSeconds int
	// AllowOutage permits a restart or a join in a cluster of one or two voters.
	AllowOutage bool
	// AllowRemoval lets Repair remove members that nobody named.
	AllowRemoval bool
	// AllowReboot lets RepairMachineConfig reboot nodes.
	AllowReboot bool
	// SettleSeconds is how long a learner that nobody named must have been watched.
	SettleSeconds int
	// CertWarning has RenewCerts take the hosts with a certificate that ends so soon; DefaultCertWarning unless set.
	CertWarning time.Duration
}

// DefaultCertWarning is how long before its end a certificate is reported.
const DefaultCertWarning = 30 * 24 * time.Hour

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
	// Takes is the usual time for all steps. Guessed is the part of it that rests on no measurement.
	Takes, Guessed time.Duration
	// Irreversible is the first step that cannot be undone, or 0.
	Irreversible StepID
	// WayBack holds up to that step, and WayBackAfter from it on.
	WayBack, WayBackAfter string
}
