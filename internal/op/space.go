package op

import (
	"fmt"
	"strings"

	"muster/cluster"
)

// Compact discards the history of every key before a revision, on all members.
type Compact struct {
	Etcd     EtcdClient
	Revision int64
}

// Call implements [EtcdCall]. A physical compaction answers only once the pages are free.
func (o Compact) Call() (EtcdClient, EtcdRequest) {
	return o.Etcd, EtcdRequest{"/v3/kv/compaction", fmt.Sprintf(`{"revision":"%d","physical":true}`, o.Revision)}
}

func (o Compact) Text() string { return callText(o) }

// Defragment has the host's member rewrite its database without the free pages.
type Defragment struct{ Etcd EtcdClient }

func (o Defragment) Call() (EtcdClient, EtcdRequest) {
	return o.Etcd, EtcdRequest{"/v3/maintenance/defragment", "{}"}
}

func (o Defragment) Text() string { return callText(o) }

// Disarm clears the NOSPACE alarm of each of the members. One that is left would still stop all writes.
type Disarm struct {
	Etcd    EtcdClient
	Members []cluster.MemberID
}

// Calls has one call for each member.
func (o Disarm) Calls() (calls []EtcdCall) {
	for _, id := range o.Members {
		calls = append(calls, disarmOne{o.Etcd, id})
	}
	return calls
}

func (o Disarm) Text() string {
	var texts []string
	for _, call := range o.Calls() {
		texts = append(texts, call.Text())
	}
	return strings.Join(texts, " && ")
}

type disarmOne struct {
	etcd EtcdClient
	id   cluster.MemberID
}

func (o disarmOne) Call() (EtcdClient, EtcdRequest) {
	body := fmt.Sprintf(`{"action":"DEACTIVATE","alarm":"NOSPACE","memberID":"%d"}`, uint64(o.id))
	return o.etcd, EtcdRequest{"/v3/maintenance/alarm", body}
}

func (o disarmOne) Text() string { return callText(o) }

// TestWrite asks for a lease of five seconds. etcd stores that as it does a key,
// and refuses it under NOSPACE, but it leaves nothing among Kubernetes's keys.
type TestWrite struct{ Etcd EtcdClient }

func (o TestWrite) Call() (EtcdClient, EtcdRequest) {
	return o.Etcd, EtcdRequest{"/v3/lease/grant", `{"TTL":"5"}`}
}

func (o TestWrite) Text() string { return callText(o) }
