package op

import (
	"fmt"
	"path"

	"muster/cluster"
)

// EtcdClient is how a program on a host reaches that host's own etcd.
type EtcdClient struct {
	Access                              cluster.Access
	Endpoint, CAFile, CertFile, KeyFile string
}

// EtcdOn returns the client that the probe of a host found to work.
func EtcdOn(h *cluster.Host) EtcdClient {
	e := h.Etcd
	return EtcdClient{Access: e.Access, Endpoint: e.Endpoint, CAFile: e.CAFile, CertFile: e.CertFile, KeyFile: e.KeyFile}
}

// An EtcdRequest is one call of etcd's API, as its JSON gateway takes it.
type EtcdRequest struct{ Path, Body string }

// Curl is the command that makes the request. hostops adds a time limit, and
// options that keep curl quiet and away from proxies.
func (c EtcdClient) Curl(request EtcdRequest) Argv {
	argv := Argv{"curl"}
	if c.CAFile != "" {
		argv = append(argv, "--cacert", c.CAFile)
	}
	if c.CertFile != "" {
		argv = append(argv, "--cert", c.CertFile, "--key", c.KeyFile)
	}
	return append(argv, c.Endpoint+request.Path, "-d", request.Body)
}

// EtcdCall is an Op that is one request to the host's own etcd. hostops carries
// out any such Op, by curl or through an SSH forward.
type EtcdCall interface {
	Op
	Call() (EtcdClient, EtcdRequest)
}

func callText(call EtcdCall) string {
	client, request := call.Call()
	if client.Access != cluster.AccessCurl {
		return describe("by etcd's client, through an SSH forward: %s %s", request.Path, request.Body)
	}
	return client.Curl(request).String()
}

// decimal writes an ID as the gateway wants it. A plan has 0 for a member that has not joined yet. That becomes a
// placeholder, which etcd would reject.
func decimal(id cluster.MemberID) string {
	if id == 0 {
		return "ITS-NEW-ID"
	}
	return fmt.Sprint(uint64(id))
}

// RemoveMember removes a member by its ID.
type RemoveMember struct {
	Etcd EtcdClient
	ID   cluster.MemberID
}

func (o RemoveMember) Call() (EtcdClient, EtcdRequest) {
	return o.Etcd, EtcdRequest{"/v3/cluster/member/remove", fmt.Sprintf(`{"ID":%q}`, decimal(o.ID))}
}

func (o RemoveMember) Text() string { return callText(o) }

// UpdateMember replaces a member's peer URLs by one.
type UpdateMember struct {
	Etcd    EtcdClient
	ID      cluster.MemberID
	PeerURL string
}

func (o UpdateMember) Call() (EtcdClient, EtcdRequest) {
	return o.Etcd, EtcdRequest{"/v3/cluster/member/update", fmt.Sprintf(`{"ID":%q,"peerURLs":[%q]}`, decimal(o.ID), o.PeerURL)}
}

func (o UpdateMember) Text() string { return callText(o) }

// MoveLeader has the host's member, which must lead, hand over to another.
type MoveLeader struct {
	Etcd EtcdClient
	To   cluster.MemberID
}

func (o MoveLeader) Call() (EtcdClient, EtcdRequest) {
	return o.Etcd, EtcdRequest{"/v3/maintenance/transfer-leadership", fmt.Sprintf(`{"targetID":%q}`, decimal(o.To))}
}

func (o MoveLeader) Text() string { return callText(o) }

// Snapshot saves etcd's database on the host, verified and for root alone. One
// that is sound and only minutes old is kept. Any failure is [ErrBlocked].
type Snapshot struct {
	Etcd EtcdClient
	// Backup, if set, is used in place of curl. It writes a gzipped tar archive
	// with a [BackupMember] to its standard output, and stages that in TMPDIR.
	Backup Argv
	Path   string
	DBSize int64
}

// SnapshotFolder is within etcd's data directory. A snapshot holds every Secret, and a reset of the host must delete it too.
func SnapshotFolder(etcdDir string) string { return path.Join(etcdDir, "muster-snapshots") }

// OuterSnapshotFolder is outside etcd's data directory. A stored plan may name it, and a host may still have snapshots in it.
const OuterSnapshotFolder = "/var/lib/muster/snapshots"

// BackupMember is the snapshot's name in the archive of [Snapshot.Backup].
const BackupMember = "etcd-snapshot.db"

// Curl is the command that streams the snapshot, as lines of JSON.
func (o Snapshot) Curl() Argv { return o.Etcd.Curl(EtcdRequest{"/v3/maintenance/snapshot", "{}"}) }

func (o Snapshot) Text() string {
	if o.Backup != nil {
		return fmt.Sprintf("%s | tar -xzO %s >%s", o.Backup, BackupMember, Argv{o.Path})
	}
	return o.Curl().String() + " " + describe("decoded into %s", o.Path)
}

// CompareHashes has each host's member hash its keys up to one revision. It is [Harmless].
// A difference is [ErrBlocked], and hashes that cannot be compared yet are [ErrDeclined].
type CompareHashes struct {
	Members  map[cluster.HostID]EtcdClient
	Revision int64
	DBSize   int64
}

func (CompareHashes) Text() string { return describe("HashKV at one revision, on every member") }
