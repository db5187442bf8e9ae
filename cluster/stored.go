package cluster

import "time"

// Stored is what a member's log and database on disk contain. It is read only where no quorum is seen.
type Stored struct {
	// Problem is why the rest could not be read.
	Problem string `json:"problem,omitempty"`
	// Term and Index are those of the last entry in its log, committed or not.
	Term  uint64 `json:"term,string"`
	Index uint64 `json:"index,string"`
	// Revision is that of its database, which may lack the last entries of the log.
	Revision int64 `json:"revision,string"`
	// Size is that of the database and the log together, in bytes.
	Size    int64      `json:"size,string"`
	Members []Member   `json:"members,omitempty"`
	Removed []MemberID `json:"removed,omitempty"`
}

// SnapshotFile is a snapshot that lies on a host.
type SnapshotFile struct {
	Path string    `json:"path"`
	Time time.Time `json:"time"`
}

// SnapshotFault is why a file cannot be restored.
type SnapshotFault string

// The faults of a snapshot.
const (
	SnapshotDamaged SnapshotFault = "damaged"
	SnapshotLocked  SnapshotFault = "locked"
	// SnapshotNoRoom means that the operator's machine has no room to unpack the file.
	SnapshotNoRoom SnapshotFault = "no-room"
)

// Snapshot is what a backup or a bare snapshot was found to hold. It holds no secret itself.
type Snapshot struct {
	// Host is empty for a file on the operator's machine.
	Host HostID `json:"host,omitempty"`
	Path string `json:"path"`
	// If Fault is set, nothing else is known of the file, and Problem has the details.
	Fault   SnapshotFault `json:"fault,omitempty"`
	Problem string        `json:"problem,omitempty"`

	// SHA256 is that of the whole file.
	SHA256 string    `json:"sha256"`
	Time   time.Time `json:"time"`
	// Age is as of the moment that the file was read. No plan stores it.
	Age         time.Duration `json:"-"`
	Revision    int64         `json:"revision,string"`
	DBSize      int64         `json:"dbSize,string"`
	EtcdVersion string        `json:"etcdVersion,omitempty"`
	Origin      UID           `json:"origin,omitempty"`
	Members     []Member      `json:"members,omitempty"`
	Removed     []MemberID    `json:"removed,omitempty"`
	// CA is set if the file has the cluster's PKI. Controller is then the host that it came from, with its Setup.
	CA         Fingerprint `json:"ca,omitempty"`
	Controller *Host       `json:"controller,omitempty"`
}

// String names the file as --snapshot does.
func (s Snapshot) String() string {
	if s.Host == "" {
		return s.Path
	}
	return string(s.Host) + ":" + s.Path
}
