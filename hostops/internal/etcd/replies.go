package etcd

import (
	"encoding/json"
	"errors"
	"net/http"
	"regexp"
	"strconv"

	"go.etcd.io/etcd/api/v3/v3rpc/rpctypes"
	"google.golang.org/grpc/codes"
	grpcstatus "google.golang.org/grpc/status"

	"muster/cluster"
	"muster/hostops/internal/change"
	"muster/hostops/internal/database"
	"muster/hostops/internal/script"
)

// In the gateway's JSON, 64-bit numbers are decimal strings and zero values are absent.
type (
	statusReply struct {
		Header struct {
			ClusterID uint64 `json:"cluster_id,string"`
			MemberID  uint64 `json:"member_id,string"`
			Revision  int64  `json:"revision,string"`
		} `json:"header"`
		Version      string   `json:"version"`
		DBSize       int64    `json:"dbSize,string"`
		DBSizeInUse  int64    `json:"dbSizeInUse,string"`
		DBQuota      int64    `json:"dbSizeQuota,string"`
		Leader       uint64   `json:"leader,string"`
		AppliedIndex uint64   `json:"raftAppliedIndex,string"`
		Errors       []string `json:"errors"`
		Learner      bool     `json:"isLearner"`
	}
	membersReply struct {
		Members []struct {
			ID       uint64   `json:"ID,string"`
			Name     string   `json:"name"`
			PeerURLs []string `json:"peerURLs"`
			Learner  bool     `json:"isLearner"`
		} `json:"members"`
	}
	rangeReply struct {
		KVs []struct {
			Value []byte `json:"value"`
		} `json:"kvs"`
	}
	errorReply struct {
		Code    codes.Code `json:"code"`
		Message string     `json:"message"`
	}
)

var alarmText = regexp.MustCompile(`(?:memberID:\s*(\d+))?\s*alarm:\s*(NOSPACE|CORRUPT)`)

func parseStatus(text []byte) (status cluster.Status, learner bool, err error) {
	var reply statusReply
	if json.Unmarshal(text, &reply) != nil || reply.Header.MemberID == 0 {
		return status, false, errors.New("etcd's gateway answered: " + script.LastLine(text))
	}
	status = cluster.Status{
		ClusterID:    clusterID(reply.Header.ClusterID),
		MemberID:     cluster.MemberID(reply.Header.MemberID),
		Leader:       cluster.MemberID(reply.Leader),
		Version:      script.Printable(reply.Version),
		AppliedIndex: reply.AppliedIndex,
		DBSize:       reply.DBSize,
		DBSizeInUse:  reply.DBSizeInUse,
		DBQuota:      max(0, reply.DBQuota),
		Revision:     reply.Header.Revision,
	}
	for _, problem := range reply.Errors {
		if match := alarmText.FindStringSubmatch(problem); match != nil {
			id, _ := strconv.ParseUint(match[1], 10, 64)
			status.Alarms = append(status.Alarms, cluster.Alarm{Kind: cluster.AlarmKind(match[2]), Member: cluster.MemberID(id)})
		}
	}
	return status, reply.Learner, nil
}

func clusterID(id uint64) cluster.ID { return cluster.ID(strconv.FormatUint(id, 16)) }

func parseMembers(text []byte) ([]cluster.Member, error) {
	var reply membersReply
	if json.Unmarshal(text, &reply) != nil || len(reply.Members) == 0 {
		return nil, errors.New("the member list is empty")
	}
	var members []cluster.Member
	for _, listed := range reply.Members {
		if listed.ID == 0 {
			return nil, errors.New("the member list has an entry without an ID")
		}
		member := cluster.Member{ID: cluster.MemberID(listed.ID), Name: script.Printable(listed.Name), Learner: listed.Learner}
		for _, peerURL := range listed.PeerURLs {
			member.PeerURLs = append(member.PeerURLs, script.Printable(peerURL))
		}
		members = append(members, member)
	}
	return members, nil
}

// readOrigin keeps what the API server has said of an encrypted namespace.
func readOrigin(e *cluster.Etcd, text []byte) {
	var reply rangeReply
	if json.Unmarshal(text, &reply) != nil || len(reply.KVs) == 0 {
		return
	}
	if e.OriginHash = database.CiphertextHash(reply.KVs[0].Value); e.OriginHash == "" {
		e.Origin, e.Founded = database.OriginIn(reply.KVs[0].Value)
	}
}

// parseError returns nil if the reply to a change says that it was made.
func parseError(text []byte) error {
	var reply errorReply
	switch err := json.Unmarshal(text, &reply); {
	case err == nil && reply.Message == "":
		return nil
	case script.LastLine(text) == http.StatusText(http.StatusNotFound) || reply.Message == http.StatusText(http.StatusNotFound):
		return replyError{change.Failure(script.LastLine(text)), errNoPath}
	}
	return replyError{change.Failure(script.LastLine(text)), rpctypes.Error(grpcstatus.Error(reply.Code, reply.Message))}
}

var errNoPath = errors.New("etcd's gateway has no such path")

// A replyError has the text of a reply, and wraps the error of etcd's own client that it stands for.
type replyError struct {
	error
	cause error
}

func (e replyError) Unwrap() []error { return []error{e.error, e.cause} }
