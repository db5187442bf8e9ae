package op

import (
	"cmp"
	"crypto/sha1" //nolint:gosec // etcd derives its IDs so.
	"encoding/binary"
	"path"

	"muster/cluster"
)

// A Founder is the first member of a new etcd cluster.
type Founder struct{ Name, PeerURL, Token string }

// IDs are those that etcd derives from the URL and the token. A plan can therefore
// know them, and a resume can tell the new cluster from every other.
func (f Founder) IDs() (cluster.MemberID, cluster.ID) {
	member := sha1.Sum([]byte(f.PeerURL + f.Token)) //nolint:gosec // See the import.
	whole := sha1.Sum(member[:8])                   //nolint:gosec // See the import.
	id := func(sum [sha1.Size]byte) cluster.MemberID { return cluster.MemberID(binary.BigEndian.Uint64(sum[:])) }
	return id(member), cluster.ID(id(whole).String())
}

// CheckRoom checks that each folder has room for a database of that size.
// It is [Harmless], and any failure is [ErrBlocked].
type CheckRoom struct {
	Folders []string
	DBSize  int64
	// Uploads is set if the host will be sent files, which have UploadSize bytes or little more.
	Uploads    bool
	UploadSize int64
	// HereToo also checks TMPDIR on the machine that runs muster, for a database of DBSize or HereSize, whichever is more.
	HereToo  bool
	HereSize int64
	// Survivor, if set, is the data directory of an etcd whose keys must fit the Quota.
	Survivor string
	Quota    int64
	// Routes are tried too, each from its own host.
	Routes []Route
}

func (o CheckRoom) Text() string {
	text := describe("df on %s", Argv(o.Folders))
	if o.Uploads {
		text += " " + UploadFolder
	}
	if o.HereToo {
		text += ", and on TMPDIR of the machine that runs muster"
	}
	if len(o.Routes) > 0 {
		text += "; a connection to each peer port, from each side"
	}
	return text
}

// EtcdCopy is where [CopyEtcd] puts the program. It is not beside the data, whose disk may allow no execution.
const EtcdCopy = "/var/lib/muster/etcd-program"

// CopyEtcd copies the very etcd that has written a member's data. It takes that from the running process, or else from the
// image or the path that the next start would use. It is [Harmless], and any failure is [ErrBlocked].
type CopyEtcd struct {
	Process        cluster.StartID
	Image, Program string
}

func (o CopyEtcd) Text() string {
	return describe("copy the running etcd, or else that of %s, to %s", Argv{cmp.Or(o.Image, o.Program)}, EtcdCopy)
}

// StagingFolder is where a new member's files wait. It is on etcd's own file system, so that a rename puts them in place.
func StagingFolder(etcdDir string) string { return path.Join(etcdDir, "muster-new") }

// BuildMember makes the files of a new cluster's only member, and leaves them in the host's
// [StagingFolder]. It is [Harmless], and any failure is [ErrBlocked].
//
// The data is the snapshot's or, without one, that of the host's own stopped member.
type BuildMember struct {
	Founder
	// Files has the snapshot, and says which keys and which quota the member will meet.
	Files   RestoreFiles
	EtcdDir string
	// Program is the etcd that applies the log of the stopped member.
	Program string
	// Own is the ID of the host's stopped member.
	Own cluster.MemberID
	// Former are the old members. They are recorded as removed, so that a later audit can tell that their data is stale.
	Former []cluster.MemberID
	// Seen is the highest revision that any host has shown.
	Seen int64
}

func (o BuildMember) Text() string {
	source := "run etcd --force-new-cluster once on a copy of " + Argv{path.Join(o.EtcdDir, "member")}.String()
	if o.Files.Snapshot != nil {
		source = "read " + Argv{o.Files.Snapshot.String()}.String()
	}
	return describe("%s; on the machine that runs muster, compact it and do as etcdutl snapshot restore --bump-revision "+
		"--mark-compacted does; send the result to %s", source, Argv{StagingFolder(o.EtcdDir)})
}

// PlaceMember sets some paths aside, and puts what [BuildMember] has staged in their place.
// The PKI and the manifests of a backup go only where the host then has none.
type PlaceMember struct {
	Distribution cluster.Distribution
	// DataDir is that of k0s.
	DataDir, EtcdDir string
	// User is as in [cluster.EtcdSettings].
	User     string
	SetAside []string
	// Hosts first get the record of an unfinished run.
	Hosts []cluster.HostID
}

func (o PlaceMember) Text() string {
	move := Argv{"mv", path.Join(StagingFolder(o.EtcdDir), "member"), o.EtcdDir}.String()
	if len(o.SetAside) == 0 {
		return move
	}
	return move + " " + describe("after these are renamed, with .muster-TIME added: %s", Argv(o.SetAside))
}

// VerifyCluster reads a Secret through each API server, and compares the members' hashes. It is [Harmless].
// If both succeed, it deletes the record of an unfinished run on the Hosts.
type VerifyCluster struct {
	// ReadSecret has the command for each host with an API server.
	ReadSecret map[cluster.HostID]Argv
	Hashes     CompareHashes
	Hosts      []cluster.HostID
}

// ReadSecret is a request that an API server can answer only if it can decrypt the Secrets.
func ReadSecret(kubectl Kubectl) Argv { return kubectl.Argv("get", "--raw", "/api/v1/secrets?limit=1") }

func (o VerifyCluster) Text() string {
	if len(o.Hashes.Members) == 0 {
		return describe("a Secret is read through the API server")
	} else if len(o.ReadSecret) == 0 {
		return o.Hashes.Text()
	}
	return o.Hashes.Text() + "; a Secret is read through each API server"
}
