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
	// Rolling is set on the steps that take a controller down in restart, reboot and upgrade.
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

// WithHosts returns a copy in which each host that the step acts on, or through, has the name that rename gives it.
func (s Step) WithHosts(rename func(cluster.HostID) cluster.HostID) Step {
	s.Host = rename(s.Host)
	s.Helper = rename(s.Helper)
	s.Awaits = renamed(s.Awaits, rename)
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
	if s.Rebuild != nil {
		s.Rebuild = new(*s.Rebuild)
		s.Rebuild.First = rename(s.Rebuild.First)
		s.Rebuild.Rivals = renamed(s.Rebuild.Rivals, rename)
		s.Rebuild.Hosts = slices.Clone(s.Rebuild.Hosts)
		for i, h := range s.Rebuild.Hosts {
			s.Rebuild.Hosts[i].ID = rename(h.ID)
		}
	}
	return s
}

func renamed(ids []cluster.HostID, rename func(cluster.HostID) cluster.HostID) []cluster.HostID {
	ids = slices.Clone(ids)
	for i, id := range ids {
		ids[i] = rename(id)
	}
	return ids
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

// Snapshot is the file that the step restores, or nil.
func (s Step) Snapshot() *cluster.Snapshot {
	switch {
	case s.Rebuild != nil:
		return s.Rebuild.Snapshot
	case s.Database != nil:
		return s.Database.Snapshot
	}
	return nil
}

// WithSnapshot returns a copy of a step that has a [Step.Snapshot], with another one.
func (s Step) WithSnapshot(file *cluster.Snapshot) Step {
	if s.Rebuild != nil {
		s.Rebuild = new(*s.Rebuild)
		s.Rebuild.Snapshot = file
	} else {
		s.Database = new(*s.Database)
		s.Database.Snapshot = file
	}
	return s
}
