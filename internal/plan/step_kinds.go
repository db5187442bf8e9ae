package plan

import (
	"time"

	"muster/cluster"
)

// A StepKind tells apart the steps that have the same action in different plays, such as the stop in a removal and in a join.
type StepKind string

// The kinds of step.
const (
	// PlainStep has none of the fields that the other kinds are named after.
	PlainStep   StepKind = "plain"
	RollingStep StepKind = "rolling"
	// RejoinStep is in the join of a host that was a controller, and AddStep in that of one that is new to the cluster.
	RejoinStep   StepKind = "rejoin"
	AddStep      StepKind = "add"
	RebuildStep  StepKind = "rebuild"
	DatabaseStep StepKind = "database"
	RenameStep   StepKind = "rename"
	UpgradeStep  StepKind = "upgrade"
	RollbackStep StepKind = "rollback"
)

// Kind is empty for a step that claims to be of several kinds. No rule has that kind.
func (s Step) Kind() StepKind {
	if s.Upgrade != nil && s.Upgrade.Back {
		return RollbackStep
	} else if s.Upgrade != nil {
		return UpgradeStep
	}
	kind := PlainStep
	for _, claim := range []struct {
		kind StepKind
		made bool
	}{
		{RollingStep, s.Rolling != nil}, {RebuildStep, s.Rebuild != nil}, {DatabaseStep, s.Database != nil}, {RenameStep, s.Rename != nil},
		{AddStep, s.Join != nil && s.Join.New}, {RejoinStep, s.Join != nil && !s.Join.New},
	} {
		if claim.made && kind != PlainStep {
			return ""
		} else if claim.made {
			kind = claim.kind
		}
	}
	return kind
}

// Rolling describes the controller that a step of restart, reboot or upgrade takes down.
type Rolling struct {
	// Name, PeerURL and Version are those with which the member must come back. Version is that of k0s.
	Name    string `json:"name"`
	PeerURL string `json:"peerURL"`
	Version string `json:"version,omitempty"`
	// Storage is set in place of PeerURL for a controller without a member. Name is then its hostname.
	Storage string `json:"storage,omitempty"`
	// Boot is the host's boot ID and Healthy counts the healthy voters, or else the controllers that serve.
	// Both are from when the plan was made.
	Boot    cluster.BootID `json:"boot"`
	Healthy int            `json:"healthy"`
	Reboot  bool           `json:"reboot,omitempty"`
	// WhileDown is set if the operator's program runs while the controller is stopped.
	WhileDown bool `json:"whileDown,omitempty"`
	// Down is set if the controller does not serve when the plan is made, and the program is to mend it.
	Down bool `json:"down,omitempty"`
	// Late is set if the step was planned during an apply. Boot and Start are then from that time, and not from the plan's.
	Late bool `json:"late,omitempty"`
	// PlanMade is set by whoever applies the plan. It tells two plans with the same steps apart, since each may be applied
	// with a different --while-down program.
	PlanMade time.Time `json:"-"`
	// Outage is set if the plan accepts that there is no quorum while the controller is down.
	Outage bool `json:"outage,omitempty"`
	// DrainSeconds is set if the host's Node is drained first.
	DrainSeconds int `json:"drainSeconds,omitempty"`
}

// Join describes the host that is to join.
type Join struct {
	Host     cluster.HostID `json:"host"`
	Hostname string         `json:"hostname"`
	// CA is the etcd CA that the host had when the plan was made.
	CA cluster.Fingerprint `json:"ca,omitempty"`
	// Outage is set if the plan accepts that the join costs quorum for a while.
	Outage bool `json:"outage,omitempty"`
	// DrainSeconds is set if the host's Node is drained first.
	DrainSeconds int `json:"drainSeconds,omitempty"`
	// New is set in add-member and replace-member. Replaces is the dead member that the latter removes.
	New      bool             `json:"new,omitempty"`
	Replaces cluster.MemberID `json:"replaces,omitempty"`
	// Recovering is set, beside New, if the cluster that the host joins is one that the plan founds.
	Recovering bool `json:"recovering,omitempty"`
	// From is the peer whose binary or service is copied to the host, if the host lacks one.
	// Address is the peer address that the host gets in that service, or in the manifest that it is given.
	From    cluster.HostID `json:"from,omitempty"`
	Address string         `json:"address,omitempty"`
}

// Replacement is what replace-member does outside etcd.
type Replacement struct {
	// Node is the name of the member's node.
	Node string `json:"node"`
	// Deletes lists every resource that goes.
	Deletes []cluster.Resource `json:"deletes"`
	// NewMachine is the name of the copy, where muster makes one.
	NewMachine string `json:"newMachine,omitempty"`
	// Redeploy is the reason given to the operator. It is set where only the pod
	// is at fault, and the Node and the Machine stay.
	Redeploy string `json:"redeploy,omitempty"`
}

// Database describes the files in a step that replaces kine's SQLite file, or that restores a controller whose database is elsewhere.
type Database struct {
	// Mark is that of the new file. OldMark and OldCA are those that the host had when the plan was made.
	Mark    cluster.DatabaseMark `json:"mark"`
	OldMark cluster.DatabaseMark `json:"oldMark,omitempty"`
	OldCA   cluster.Fingerprint  `json:"oldCA,omitempty"`
	// HadFile tells a file of kine's own, whose mark is 0, from none.
	HadFile bool `json:"hadFile,omitempty"`
	// Origin is the UID of kube-system, where the API has given it. Only defrag sets it.
	Origin cluster.UID `json:"origin,omitempty"`
	// Enabled is set if the service is to start at boot afterwards.
	Enabled bool `json:"enabled,omitempty"`
	// Snapshot is set in restore.
	Snapshot *cluster.Snapshot `json:"snapshot,omitempty"`
}

// Rename describes the new name and address in a step that changes them for a cluster's only member.
type Rename struct {
	// Hostname and Address are those that it is to have. OldAddress is empty if its configuration needs no change.
	Hostname   string `json:"hostname"`
	Address    string `json:"address"`
	OldAddress string `json:"oldAddress,omitempty"`
	// NewNode is set if its kubelet must register anew.
	NewNode bool `json:"newNode,omitempty"`
}
