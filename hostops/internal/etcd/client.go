// Package etcd is the one client of etcd's API on a host.
//
// A request is an [op.EtcdRequest] and a reply is JSON, as etcd's gateway has
// them. They travel by curl on the host (curl.go), or are translated to gRPC
// through an SSH forward (forward.go). Only replies.go reads a reply, and only
// member.go decides what the replies say about a member.
package etcd

import (
	"encoding/base64"

	"muster/hostops/internal/database"
	"muster/internal/op"
)

// A caller sends one request to one member, and returns the reply.
type caller func(op.EtcdRequest) ([]byte, error)

// These are the requests of a probe.
var (
	statusRequest       = op.EtcdRequest{Path: "/v3/maintenance/status", Body: `{}`}
	membersRequest      = op.EtcdRequest{Path: "/v3/cluster/member/list", Body: `{"linearizable":true}`}
	localMembersRequest = op.EtcdRequest{Path: "/v3/cluster/member/list", Body: `{}`}
	keyRequest          = op.EtcdRequest{Path: "/v3/kv/range", Body: `{"key":"` + encodeKey("health") + `"}`}
	originRequest       = op.EtcdRequest{
		Path: "/v3/kv/range",
		Body: `{"serializable":true,"key":"` + encodeKey(database.OriginKey) + `"}`,
	}
)

func encodeKey(key string) string { return base64.StdEncoding.EncodeToString([]byte(key)) }
