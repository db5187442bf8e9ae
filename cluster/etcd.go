package cluster

import "time"

// Access is how muster reaches a host's etcd API.
type Access string

// With AccessNone, nothing is known of etcd but whether its process runs.
const (
	AccessCurl    Access = "curl"
	AccessForward Access = "forward"
	AccessNone    Access = "none"
)

// Etcd is what a host's own etcd said.
type Etcd struct {
	Access Access `json:"access,omitempty"`
	// Endpoint and the three files are how a client on the host connects.
	Endpoint string `json:"endpoint,omitempty"`
	CAFile   string `json:"caFile,omitempty"`
	CertFile string `json:"certFile,omitempty"`
	KeyFile  string `json:"keyFile,omitempty"`
	// PeerCertFile and PeerKeyFile are what it shows to its peers. They are not saved, since only a host can use them.
	PeerCertFile string `json:"-"`
	PeerKeyFile  string `json:"-"`

	CA      Fingerprint `json:"ca,omitempty"`
	DataDir string      `json:"dataDir,omitempty"`
	HasData bool        `json:"hasData,omitempty"`
	Running bool        `json:"running,omitempty"`
	// OtherCAs are the further certificates of a CA file that is a bundle.
	OtherCAs []Fingerprint `json:"otherCAs,omitempty"`
	// WALDir is set if there is a write-ahead log outside DataDir.
	WALDir string `json:"walDir,omitempty"`
	// StoredID and StoredClusterID are from the head of the write-ahead log.
	// They say whose data this is, and are read only if etcd does not answer.
	StoredID        MemberID `json:"storedID,omitempty"`
	StoredClusterID ID       `json:"storedClusterID,omitempty"`
	// Remains is set if etcd's member folder exists, but has no database in it.
	Remains bool `json:"remains,omitempty"`
	// NoLog is set if etcd does not answer, and has a database and no write-ahead log. It leaves that after a start without data.
	NoLog bool `json:"noLog,omitempty"`
	// Problem is why the status or the linearizable read failed.
	Problem string `json:"problem,omitempty"`
	// NoCurl is set if the host lacks curl, so that only an SSH forward can reach etcd.
	NoCurl bool `json:"noCurl,omitempty"`

	// Settings are read on kubeadm, and where etcd is a service of its own.
	Settings EtcdSettings `json:"settings,omitzero"`

	// Status is zero if etcd did not answer.
	Status  Status   `json:"status,omitzero"`
	Members []Member `json:"members,omitempty"`
	// Linearizable is set if Members came through a quorum. Otherwise it is
	// this member's own view, which may be old.
	Linearizable bool `json:"linearizable,omitempty"`
	// Origin is the UID of the kube-system namespace in this member's own data. It is the same on all members whose data
	// comes from the same bootstrap of the cluster. Where namespaces are encrypted at rest, the host's API server gives it.
	Origin UID `json:"origin,omitempty"`
	// Founded is when that namespace was made.
	Founded time.Time `json:"founded,omitzero"`
	// OriginHash is set if that namespace is encrypted, and is a hash of its ciphertext.
	// It is the same on all members of one cluster, and changes whenever the namespace is written.
	OriginHash Digest `json:"originHash,omitempty"`
	// Peers is this member's view of those that muster did not find healthy.
	Peers []Peer `json:"peers,omitempty"`
	// Stored is set on each host with data while no quorum is seen.
	Stored *Stored `json:"stored,omitempty"`
	// Staged is set if recover or restore has built a new member here, and has not put it in place yet. It is read together
	// with Stored.
	Staged bool `json:"staged,omitempty"`
	// Contents is set on one member of a cluster whose database is near its quota.
	Contents *Contents `json:"contents,omitempty"`
	// Removed says, of the IDs that were looked for, whether this member's
	// database records their removal.
	Removed map[MemberID]bool `json:"removed,omitempty"`
}

// EtcdSettings are what the next start of etcd would use.
type EtcdSettings struct {
	// File is where a person would change them.
	File        string `json:"file"`
	Name        string `json:"name"`
	PeerAddress string `json:"peerAddress,omitempty"`
	// NextDataDir is set if the data or the log would be looked for where the member's own is not.
	NextDataDir string `json:"nextDataDir,omitempty"`
	// OtherPathInPod is set if a static pod has the data or the log under another path than the host.
	OtherPathInPod bool `json:"otherPathInPod,omitempty"`

	// PeerURLs, InitialCluster and Existing are what a start without a log goes by.
	// Existing is set if initial-cluster-state is "existing". Otherwise such a start may found a cluster.
	PeerURLs       []string `json:"peerURLs,omitempty"`
	InitialCluster string   `json:"initialCluster,omitempty"`
	Existing       bool     `json:"existing,omitempty"`
	// InitialFile has the last two, in that Form. Uneditable is why muster could not change them there.
	InitialFile string       `json:"initialFile,omitempty"`
	Form        SettingsForm `json:"form,omitempty"`
	Uneditable  string       `json:"uneditable,omitempty"`
	// SeparateLog is set if there is a wal-dir.
	SeparateLog bool `json:"separateLog,omitempty"`
	// Image is that of a static pod. Program and User are those of a service, whose User is empty if it is root.
	Image   string `json:"image,omitempty"`
	Program string `json:"program,omitempty"`
	User    string `json:"user,omitempty"`
}

// SettingsForm is how a file gives etcd its settings.
type SettingsForm string

// The forms that muster can edit.
const (
	AsManifest   SettingsForm = "manifest"
	AsConfigFile SettingsForm = "config-file"
	AsVariables  SettingsForm = "variables"
	AsFlags      SettingsForm = "flags"
)

// Status is a member's answer about itself. It needs no quorum.
type Status struct {
	ClusterID    ID       `json:"clusterID"`
	MemberID     MemberID `json:"memberID"`
	Leader       MemberID `json:"leader,omitempty"`
	Version      string   `json:"version,omitempty"`
	AppliedIndex uint64   `json:"appliedIndex,string"`
	DBSize       int64    `json:"dbSize,string"`
	Alarms       []Alarm  `json:"alarms,omitempty"`
	// The rest is 0 where it is unknown. CompactRevision is read only under NOSPACE.
	DBSizeInUse     int64 `json:"dbSizeInUse,omitempty,string"`
	DBQuota         int64 `json:"dbQuota,omitempty,string"`
	Revision        int64 `json:"revision,omitempty,string"`
	CompactRevision int64 `json:"compactRevision,omitempty,string"`
}

// AlarmKind is the reason for an etcd alarm.
type AlarmKind string

// The alarms that etcd raises.
const (
	AlarmNoSpace AlarmKind = "NOSPACE"
	AlarmCorrupt AlarmKind = "CORRUPT"
)

// Alarm is an etcd alarm. Member is zero if it is about the whole cluster.
type Alarm struct {
	Kind   AlarmKind `json:"kind"`
	Member MemberID  `json:"member,omitempty"`
}

// Peer is one member's view of another.
type Peer struct {
	ID MemberID `json:"id"`
	// Connected is set if etcd reports a connection between the two.
	Connected bool `json:"connected,omitempty"`
	// Idle is set if nothing came over that connection while muster listened.
	Idle bool `json:"idle,omitempty"`
	// PortOpen is set if something listens at the other's peer URL.
	PortOpen bool `json:"portOpen,omitempty"`
}
