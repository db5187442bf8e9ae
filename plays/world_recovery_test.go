package plays

import (
	"cmp"
	"strings"
	"testing"
	"time"

	"muster/cluster"
	"muster/internal/plan"
)

// nodeFiles is what events have changed of a member's files.
type nodeFiles struct {
	term    uint64
	problem string
	// reaches is a member whose peer port this host finds open.
	reaches cluster.MemberID
	// newMember is "staged" or "placed", once a restore has come that far.
	newMember   string
	alarms      []cluster.Alarm
	neverJoined bool
	origin      cluster.UID
	check       cluster.FileCheck
}

var backupTime = time.Date(2026, 3, 1, 2, 0, 0, 0, time.UTC)

// happenToFiles applies an event about what lies on a host's disk.
func (n *node) happenToFiles(t *testing.T, verb, value string) bool {
	t.Helper()
	event, ok := map[string]func(){
		"term":       func() { n.files.term = uint64(number(t, value)) },
		"unreadable": func() { n.files.problem = "its database cannot be read" },
		"new-member": func() { n.files.newMember = value },
		"reaches":    func() { n.files.reaches, _ = cluster.ParseMemberID(value) },
		"corrupt": func() {
			id, _ := cluster.ParseMemberID(value)
			n.files.alarms = append(n.files.alarms, cluster.Alarm{Kind: cluster.AlarmCorrupt, Member: id})
		},
		"never-joined":  func() { n.files.neverJoined, n.Name = true, "" },
		"no-log":        func() { n.files.neverJoined, n.host.Etcd.NoLog = true, true },
		"unfinished":    func() { n.host.Unfinished = &cluster.Unfinished{Work: cluster.Work(value), Since: backupTime} },
		"differs":       func() { n.files.check.Diff = []string{"@@ /k0s/manifests @@", "+ " + value} },
		"new-config":    func() { n.files.check.NewConfig = true },
		"lacks-own":     func() { n.files.check.LacksOwn = []string{value} },
		"lacks-file":    func() { n.files.check.Lacks = []string{value} },
		"wrong-key":     func() { n.files.check.WrongKey = "no key reads it" },
		"quota":         func() { n.files.check.Quota = int64(number(t, value)) },
		"stored-origin": func() { n.files.origin = cluster.UID(value) },
		"keys":          func() { n.setup.Keys.CA = cluster.Fingerprint(value) },
		"snapshot":      func() { n.host.Snapshots = []cluster.SnapshotFile{{Path: value, Time: backupTime}} },
	}[verb]
	if ok {
		event()
	}
	return ok
}

// readFiles adds what is read of a cluster without quorum.
func (w *world) readFiles(n *node, h *cluster.Host) {
	h.K0s.HasCA = h.Etcd.CA != "" || h.K0s.CA != ""
	if h.Failure != nil {
		return
	}
	h.Files = new(n.files.check)
	if h.Etcd.Origin != "" {
		h.Etcd.Founded = backupTime
	}
	if n.files.reaches != 0 {
		h.Etcd.Peers = []cluster.Peer{{ID: n.files.reaches, PortOpen: true}}
	}
	if !h.Etcd.HasData {
		return
	}
	members, _ := w.members()
	stored := &cluster.Stored{Term: cmp.Or(n.files.term, 2), Index: n.applied, Revision: int64(n.applied / 2), Members: members}
	for _, other := range w.nodes {
		if !other.member && other.Started() && other != n && !n.alone {
			stored.Removed = append(stored.Removed, other.ID)
		}
	}
	if n.alone {
		stored.Members = []cluster.Member{n.Member}
	}
	h.Etcd.Staged = n.files.newMember == "staged"
	if n.files.newMember == "placed" {
		founder := cluster.Member{ID: 0xe1, Name: n.Name, PeerURLs: n.PeerURLs}
		stored = &cluster.Stored{Term: 1, Members: []cluster.Member{founder}, Removed: cluster.Identity{Members: members}.IDs()}
		h.Etcd.StoredID, h.Etcd.StoredClusterID = founder.ID, "e"
	}
	if n.files.problem != "" {
		stored = &cluster.Stored{Problem: n.files.problem}
	}
	stored.Alarms, stored.Origin = n.files.alarms, n.files.origin
	if n.files.neverJoined {
		stored = &cluster.Stored{Problem: "it has no write-ahead log", NeverJoined: true}
		h.Etcd.StoredID, h.Etcd.StoredClusterID = 0, ""
	}
	h.Etcd.Stored = stored
}

// snapshotOf reads the argument file=KIND.
// written-by=V, founded=SPAN, undated, no-config, no-flags, drop-in=FILE, auth, of=DISTRIBUTION, backend=B,
// lies-on=HOST and record=CLUSTER:HOST say more of the file.
func (w *world) snapshotOf(t *testing.T, args map[string]string) *cluster.Snapshot {
	t.Helper()
	if args["file"] == "" {
		return nil
	}
	members, _ := w.members()
	file := &cluster.Snapshot{
		Path: "/backup", Time: backupTime, Age: 5 * time.Hour, Revision: 400, DBSize: 1 << 20, EtcdVersion: "3.6.0", Members: members,
		InUse: 1 << 19, K0sVersion: args["written-by"], LacksConfig: args["no-config"] != "", LacksFlags: args["no-flags"] != "",
	}
	if args["undated"] != "" {
		file.Time = time.Time{}
	}
	if args["founded"] != "" {
		file.Origin, file.Founded = "other", backupTime.Add(span(t, args["founded"]))
	}
	switch kind := args["file"]; kind {
	case "bare":
	case "bare-of-another":
		// Its founder had the same address, and so the same ID.
		file.Members = []cluster.Member{members[0], {ID: 0xf2}, {ID: 0xf3}}
	case "damaged", "locked", "no-room":
		return &cluster.Snapshot{Path: file.Path, Fault: cluster.SnapshotFault(kind), Problem: "it is " + kind}
	default:
		file.CA = cluster.Fingerprint(kind)
		file.Keys.CA = "kubernetes-ca"
		file.Controller = &cluster.Host{
			ID: "the backup", Hostname: "old-1", Addresses: []string{"198.51.100.1"},
			K0s: cluster.Controller{DataDir: "/k0s", Storage: cluster.ManagedEtcd, PeerAddress: "198.51.100.1"},
			Setup: &cluster.Setup{
				Flags:     []string{"--data-dir=/k0s"},
				Additions: strings.Fields(args["drop-in"]),
				Settings:  []cluster.Setting{{Path: "spec.api.address", Value: "198.51.100.1"}},
			},
		}
	}
	asBackupOf(cluster.Distribution(args["of"]), file)
	name, host, _ := strings.Cut(args["record"], ":")
	file.Host, file.TakenOf, file.TakenOn = cluster.HostID(args["lies-on"]), cluster.Name(name), cluster.HostID(host)
	file.Auth = args["auth"] != ""
	if backend := args["backend"]; backend != "" {
		asBackupOn(cluster.Backend(backend), file)
	}
	return file
}

// backupsOf reads the argument backups=CA:AGE+CA:AGE:ORIGIN+CA:AGE:ORIGIN:ALTERED:CIPHERTEXT.
func backupsOf(t *testing.T, list string) *plan.Backups {
	t.Helper()
	if list == "" {
		return nil
	}
	backups := &plan.Backups{Now: backupTime, MaxAge: 26 * time.Hour}
	for entry := range strings.SplitSeq(list, "+") {
		parts := strings.Split(entry+":::", ":")
		backups.Found = append(backups.Found, plan.Backup{
			File: "backups/" + parts[1],
			CA:   cluster.Fingerprint(parts[0]), Time: backupTime.Add(-span(t, parts[1])), Origin: cluster.UID(parts[2]), Altered: parts[3],
			OriginHash: cluster.Digest(parts[4]),
		})
	}
	return backups
}
