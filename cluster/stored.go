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
	Alarms  []Alarm    `json:"alarms,omitempty"`
	// Origin and Founded are as in [Etcd]. They are unknown if the namespace has been edited, or is encrypted.
	Origin  UID       `json:"origin,omitempty"`
	Founded time.Time `json:"founded,omitzero"`
	// FirstHash is a hash of the ciphertext with which that namespace was made. It is empty once a later one has replaced that.
	FirstHash Digest `json:"firstHash,omitempty"`
	// Auth is set if etcd's own authentication is on.
	Auth bool `json:"auth,omitempty"`
	// NeverJoined is set if etcd has made an empty database, and has stopped before it wrote a log.
	NeverJoined bool `json:"neverJoined,omitempty"`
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
	SHA256 string `json:"sha256"`
	// Time is zero for a bare snapshot that shows none.
	Time time.Time `json:"time"`
	// Age is as of the moment that the file was read. No plan stores it.
	Age         time.Duration `json:"-"`
	Revision    int64         `json:"revision,string"`
	DBSize      int64         `json:"dbSize,string"`
	EtcdVersion string        `json:"etcdVersion,omitempty"`
	Origin      UID           `json:"origin,omitempty"`
	Members     []Member      `json:"members,omitempty"`
	Removed     []MemberID    `json:"removed,omitempty"`
	// InUse is the size of its keys without their history, and ImageSize that of an archive's image bundles.
	InUse      int64     `json:"inUse,omitempty,string"`
	ImageSize  int64     `json:"imageSize,omitempty,string"`
	K0sVersion string    `json:"k0sVersion,omitempty"`
	Founded    time.Time `json:"founded,omitzero"`
	Keys       Keys      `json:"keys,omitzero"`
	// Auth and FirstHash are as in [Stored].
	Auth      bool   `json:"auth,omitempty"`
	FirstHash Digest `json:"firstHash,omitempty"`
	// Distribution is set on an archive that is not of k0s.
	Distribution Distribution `json:"distribution,omitempty"`
	// Backend is set on the backup of a controller without a member. Only with SQLite does the file hold the data.
	Backend Backend `json:"backend,omitempty"`
	// LacksConfig is set on an archive without a configuration of k0s.
	LacksConfig bool `json:"lacksConfig,omitempty"`
	// LacksFlags is set on an archive of k0s that does not show which flags its service had, if any.
	LacksFlags bool `json:"lacksFlags,omitempty"`
	// TakenOf and TakenOn are the cluster and the host that the backup's record names, if one lies beside it. No plan stores them.
	TakenOf Name   `json:"-"`
	TakenOn HostID `json:"-"`
	// CA is set if the file has the cluster's PKI. Controller is then the host that it came from, with its Setup.
	CA         Fingerprint `json:"ca,omitempty"`
	Controller *Host       `json:"controller,omitempty"`
}

// LacksEtcd reports whether the file is the backup of a controller without a member. It is false for nil.
func (s *Snapshot) LacksEtcd() bool { return s != nil && s.Backend != "" }

// String names the file as --snapshot does.
func (s Snapshot) String() string {
	if s.Host == "" {
		return s.Path
	}
	return string(s.Host) + ":" + s.Path
}

// Keys are the public halves of what nodes and pods trust a cluster by.
type Keys struct {
	// CA is the Kubernetes CA, and Token is the key that signs the tokens of service accounts.
	CA    Fingerprint `json:"ca,omitempty"`
	Token Fingerprint `json:"token,omitempty"`
}

// FileCheck says whether the control plane would start on a host after a recover or a restore, with the files that it would then have.
type FileCheck struct {
	// Problem is why the rest is unknown. Fault is set too if the cause lies with the backup.
	Problem string
	Fault   SnapshotFault
	// Diff is what the backup changes on the host, without secrets.
	Diff []string
	// NewConfig is set if that includes its configuration.
	NewConfig bool
	// Lacks describes the files that neither the backup nor the host has. LacksOwn are those that no peer may give it either.
	Lacks, LacksOwn []string
	// WrongKey says which object the host could not decrypt, and Invalid why k0s rejects the backup's configuration.
	WrongKey, Invalid string
	// Needs is what the start needs beside files, such as a KMS.
	Needs []string
	// Quota is that of the host's etcd, or 0 if it has none.
	Quota int64
	// Etcd is the image or the version of the etcd that would start, and APIServer the image of the API server. Neither is set on k0s.
	Etcd, APIServer string
}

// quotaMargin is what a control plane writes as it starts.
const quotaMargin = 4 << 20

// FitsQuota reports whether a new cluster with a database of that size could start without raising NOSPACE.
func FitsQuota(size, quota int64) bool { return quota <= 0 || size+quotaMargin <= quota }

// Expected says how to read a host that has a distribution's programs, and has lost all its files.
type Expected struct {
	Distribution Distribution `json:"distribution"`
	// EtcdDir is etcd's data directory in the manifest that the host is to get.
	EtcdDir string `json:"etcdDir"`
}
