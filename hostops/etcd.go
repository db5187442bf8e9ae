package hostops

import (
	"crypto/sha256"
	"encoding/base64"
	"encoding/hex"
	"encoding/json"
	"encoding/pem"
	"regexp"
	"strconv"
	"strings"

	"muster/cluster"
)

// The exit statuses of curl that are etcd's own doing: nothing listens, or it
// does not answer, as after a start without quorum.
const (
	curlRefused  = 7
	curlTimedOut = 28
)

// isLearner is the problem of a member that is asked for its status alone.
const isLearner = "it is a learner"

// The gateway's JSON: 64-bit numbers are decimal strings, and zero values are absent.
type (
	gatewayHeader struct {
		ClusterID uint64 `json:"cluster_id,string"`
		MemberID  uint64 `json:"member_id,string"`
	}
	gatewayStatus struct {
		Header       gatewayHeader `json:"header"`
		Version      string        `json:"version"`
		DBSize       int64         `json:"dbSize,string"`
		Leader       uint64        `json:"leader,string"`
		AppliedIndex uint64        `json:"raftAppliedIndex,string"`
		Errors       []string      `json:"errors"`
		Learner      bool          `json:"isLearner"`
	}
	gatewayMember struct {
		ID       uint64   `json:"ID,string"`
		Name     string   `json:"name"`
		PeerURLs []string `json:"peerURLs"`
		Learner  bool     `json:"isLearner"`
	}
	// gatewayReply is any reply: it has a header if it is no error.
	gatewayReply struct {
		Header  *gatewayHeader  `json:"header"`
		Members []gatewayMember `json:"members"`
		Message string          `json:"message"`
	}
)

func readEtcd(e *cluster.Etcd, found answers) {
	*e = cluster.Etcd{
		Endpoint: found.line("etcd-client", 0), CAFile: found.line("etcd-client", 1),
		CertFile: found.line("etcd-client", 2), KeyFile: found.line("etcd-client", 3),
		DataDir: found.line("etcd-dir", 0), HasData: found.has("etcd-data"), Running: found.has("etcd-process"), Access: cluster.AccessNone,
	}
	e.WALDir = found.line("wal-dir", 0)
	e.StoredID, e.StoredClusterID = storedIDs(found["wal-head"].stdout)
	bundle, _ := found.output("ca")
	for block, rest := pem.Decode(bundle); block != nil; block, rest = pem.Decode(rest) {
		sum := sha256.Sum256(block.Bytes)
		if fingerprint := cluster.Fingerprint(hex.EncodeToString(sum[:])); e.CA == "" {
			e.CA = fingerprint
		} else {
			e.OtherCAs = append(e.OtherCAs, fingerprint)
		}
	}
	a, asked := found["status"]
	if !asked {
		e.Problem = "its certificates cannot be read"
		return
	}
	// curl fails with 58 and 77 before it connects, on files that it cannot read.
	connected := a.exit != curlRefused && a.exit != 58 && a.exit != 77
	e.Access, e.Running = cluster.AccessCurl, e.Running || connected
	var status gatewayStatus
	switch {
	case a.exit == curlRefused || a.exit == curlTimedOut:
		e.Problem = curlComplaint(a)
		return
	case a.exit != 0:
		// A handshake that fails says nothing of etcd, which may be taking writes.
		e.Access, e.Problem = cluster.AccessNone, curlComplaint(a)
		return
	case json.Unmarshal(a.stdout, &status) != nil || status.Header.MemberID == 0:
		// Something answers that is not the gateway, so etcd's health is unknown.
		e.Access, e.Problem = cluster.AccessNone, "etcd's gateway answered: "+lastLine(a.stdout)
		return
	}
	if takeStatus(e, status); status.Learner {
		e.Problem = isLearner
		return
	}
	e.Origin = readOrigin(found)
	if e.Linearizable = takeMembers(e, found, "members"); !e.Linearizable {
		takeMembers(e, found, "local-members")
		if e.Problem = "it has no leader"; status.Leader != 0 {
			e.Problem = "a linearizable read failed: " + found["members"].complaint()
		}
	}
}

// curlComplaint is curl's own line. After a TLS error it goes on with general advice.
func curlComplaint(a answer) string {
	for line := range strings.Lines(string(a.stderr)) {
		if strings.HasPrefix(line, "curl: (") {
			return printable(strings.TrimSpace(line))
		}
	}
	return a.complaint()
}

// originKey is an object that an API server makes once, in a database that is empty.
const originKey = "/registry/namespaces/kube-system"

var (
	originRequest = `{"serializable":true,"key":"` + base64.StdEncoding.EncodeToString([]byte(originKey)) + `"}`
	uuid          = regexp.MustCompile(`[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}`)
)

// uidIn relies on an object's UID coming before its labels and annotations.
// An object that is encrypted shows none.
func uidIn(object []byte) cluster.UID { return cluster.UID(uuid.Find(object)) }

func readOrigin(found answers) cluster.UID {
	var reply struct {
		KVs []struct {
			Value []byte `json:"value"`
		} `json:"kvs"`
	}
	if out, ok := found.output("origin"); !ok || json.Unmarshal(out, &reply) != nil || len(reply.KVs) == 0 {
		return ""
	}
	return uidIn(reply.KVs[0].Value)
}

var alarmText = regexp.MustCompile(`(?:memberID:\s*(\d+))?\s*alarm:\s*(NOSPACE|CORRUPT)`)

func takeStatus(e *cluster.Etcd, s gatewayStatus) {
	e.StoredID, e.StoredClusterID = 0, ""
	e.Status = cluster.Status{
		ClusterID: cluster.ID(strconv.FormatUint(s.Header.ClusterID, 16)), MemberID: cluster.MemberID(s.Header.MemberID),
		Leader: cluster.MemberID(s.Leader), Version: printable(s.Version), AppliedIndex: s.AppliedIndex, DBSize: s.DBSize,
	}
	for _, text := range s.Errors {
		if m := alarmText.FindStringSubmatch(text); m != nil {
			id, _ := strconv.ParseUint(m[1], 10, 64)
			e.Status.Alarms = append(e.Status.Alarms, cluster.Alarm{Kind: cluster.AlarmKind(m[2]), Member: cluster.MemberID(id)})
		}
	}
}

// takeMembers reports whether the answer was a member list.
func takeMembers(e *cluster.Etcd, found answers, name string) bool {
	var reply gatewayReply
	out, ok := found.output(name)
	return ok && json.Unmarshal(out, &reply) == nil && setMembers(e, reply.Members)
}

func setMembers(e *cluster.Etcd, listed []gatewayMember) bool {
	members := make([]cluster.Member, len(listed))
	for i, m := range listed {
		if m.ID == 0 {
			return false
		}
		members[i] = cluster.Member{ID: cluster.MemberID(m.ID), Name: printable(m.Name), Learner: m.Learner}
		for _, peerURL := range m.PeerURLs {
			members[i].PeerURLs = append(members[i].PeerURLs, printable(peerURL))
		}
	}
	e.Members = members
	return len(members) > 0
}
