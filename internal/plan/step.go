// Package plan has the types that the planner, the executor and the reports share: findings, requests, steps, the
// decisions of guards, and results. Most are stored as JSON, so their fields can never be removed. It does no I/O.
package plan

import (
	"slices"
	"time"

	"muster/cluster"
)

// StepID numbers the steps of one cluster's plan, from 1.
type StepID int

// Action is what a step does.
type Action string

// The actions that packages outside plays act on. Every other action is declared beside its rule.
const (
	// ActionRemoveMember takes a member out of etcd, through another voter.
	ActionRemoveMember Action = "remove-member"
	// ActionRestart restarts k0s on a healthy voter, so that it writes its object anew.
	ActionRestart Action = "restart-service"
	// ActionTakeBackup takes the backup that rollback restores.
	ActionTakeBackup Action = "take-backup"
)

// When says whether a step is taken after an earlier one has failed. Without
// it, a step is taken only if all before it went well.
type When string

// The values of When.
const (
	// Always: in its place, and also after a failure or an interrupt.
	Always When = "always"
	// OnFailure: only if the step just before its block has failed.
	OnFailure When = "on-failure"
)

// Step is one typed change to one host, as a plan stores it. It says what is asked
// for and why. What is run is worked out anew from fresh facts.
type Step struct {
	ID     StepID `json:"id"`
	Action Action `json:"action"`
	When   When   `json:"when,omitempty"`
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
	// Tolerates is the fewest further failures that the cluster can take while the step
	// runs, and -1 if it has no quorum. It is nil if etcd could not be asked, or if a stored plan lacks it.
	Tolerates *int `json:"tolerates,omitempty"`
	// Irreversible is set if the step cannot be undone.
	Irreversible bool `json:"irreversible,omitempty"`
	// Outage is set if the cluster has no quorum while the step runs.
	Outage bool `json:"outage,omitempty"`

	Before cluster.Identity `json:"before"`
	After  cluster.Identity `json:"after"`

	// Helper is the host of the voter that takes over the leadership, or that
	// acts for the cluster while the step runs elsewhere.
	Helper cluster.HostID `json:"helper,omitempty"`
	// PeerAddress is set on a removal by `k0s etcd leave`; without it, the
	// member is removed by ID through etcd's API.
	PeerAddress string `json:"peerAddress,omitempty"`
	// PeerURL is the one that update-peer-url gives the member.
	PeerURL string `json:"peerURL,omitempty"`
	// Progress is how far a learner or unstarted voter had come when planned.
	Progress cluster.Progress `json:"progress,omitzero"`
	// Start is the run of the service, or the boot, that the step ends. Any other run shows
	// that the step has been taken, from whichever machine.
	Start cluster.StartID `json:"start,omitempty"`
	// CertsEnd is the earliest expiry of the host's leaf certificates when the plan was made. Any other date shows that they
	// have been renewed.
	CertsEnd time.Time `json:"certsEnd,omitzero"`
	// Awaits lists the hosts whose members must turn healthy.
	Awaits []cluster.HostID `json:"awaits,omitempty"`
	// Resource is what the step deletes or changes through the Kubernetes API.
	Resource cluster.Resource `json:"resource,omitzero"`
	// Path is the file that the step writes.
	Path string `json:"path,omitempty"`
	// Files are those that sync-keys may replace.
	Files []string `json:"files,omitempty"`
	// Config is the machine config that a node is put back to.
	Config string `json:"config,omitempty"`
	// Diff is the change to the file, as it was reviewed.
	Diff []string `json:"diff,omitempty"`
	// Leftovers are what the step deletes.
	Leftovers []cluster.Leftover `json:"leftovers,omitempty"`
	// Keys, on the last step of recover and restore, are those that every controller must have.
	Keys cluster.Keys `json:"keys,omitzero"`
	// Reboot is set if the step may make the node reboot.
	Reboot bool `json:"reboot,omitempty"`
	// Replacement is set on every step of replace-member on OpenShift.
	Replacement *Replacement `json:"replacement,omitempty"`
	// Join is set on the steps of rejoin, on the joins of recover and restore, and in add-member and replace-member on k0s.
	Join *Join `json:"return,omitempty"`
	// Rolling is set on every step of restart and reboot.
	Rolling *Rolling `json:"turn,omitempty"`
	// Rebuild is set on the steps of recover and restore, up to the start of the new cluster.
	Rebuild *Rebuild `json:"rebuild,omitempty"`
	// Database is set on the steps of defrag and restore on a controller without a member.
	Database *Database `json:"database,omitempty"`
	// Rename is set on the steps of rejoin for the only member, which keeps its data.
	Rename *Rename `json:"rename,omitempty"`
	// Upgrade is set on the steps of upgrade, and on those of rollback that restore does not have. It may stand beside
	// Rolling, Rebuild or Database.
	Upgrade *Hop `json:"upgrade,omitempty"`
}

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

// WithHosts returns a copy in which each host that the step acts on, or through, has the name that rename gives it.
func (s Step) WithHosts(rename func(cluster.HostID) cluster.HostID) Step {
	s.Host = rename(s.Host)
	s.Helper = rename(s.Helper)
	s.Awaits = slices.Clone(s.Awaits)
	for i, id := range s.Awaits {
		s.Awaits[i] = rename(id)
	}
	if s.Upgrade != nil {
		s.Upgrade = new(*s.Upgrade)
		s.Upgrade.Hosts = slices.Clone(s.Upgrade.Hosts)
		for i, h := range s.Upgrade.Hosts {
			s.Upgrade.Hosts[i].ID = rename(h.ID)
		}
	}
	if s.Join != nil {
		s.Join = new(*s.Join)
		s.Join.Host = rename(s.Join.Host)
		s.Join.From = rename(s.Join.From)
	}
	return s
}

// Hosts are those that the step works on. Only a step of an upgrade or a rollback has more than one.
func (s Step) Hosts() (ids []cluster.HostID) {
	if s.Upgrade == nil || len(s.Upgrade.Hosts) == 0 {
		return []cluster.HostID{s.Host}
	}
	for _, h := range s.Upgrade.Hosts {
		ids = append(ids, h.ID)
	}
	return ids
}

// Rolling is what every step of restart and reboot knows of the controller that is taken down.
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
