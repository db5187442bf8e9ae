package plan

import (
	"time"

	"muster/cluster"
)

// Database is what the steps know that replace kine's SQLite file, or that restore a controller whose database is elsewhere.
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

// Rename is what the steps know that give the only member another name or address.
type Rename struct {
	// Hostname and Address are those that it is to have. OldAddress is empty if its configuration needs no change.
	Hostname   string `json:"hostname"`
	Address    string `json:"address"`
	OldAddress string `json:"oldAddress,omitempty"`
	// NewNode is set if its kubelet must register anew.
	NewNode bool `json:"newNode,omitempty"`
}

// Later is a restart or a reboot of a site with one controller, which was unreachable when the plan was made.
// Its steps follow from the request alone, so a reviewer can approve them unseen. Every guard runs once the site answers.
type Later struct {
	Play         Play           `json:"play"`
	Host         cluster.HostID `json:"host"`
	DrainSeconds int            `json:"drainSeconds,omitempty"`
}

// Request has the permissions without which nothing is left for later.
func (l Later) Request() Request {
	return Request{
		Play: l.Play, AllowOutage: true, AllowReboot: l.Play == Reboot, Late: true,
		DrainTimeout: time.Duration(l.DrainSeconds) * time.Second,
	}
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
