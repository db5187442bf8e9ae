package etcd

import (
	"errors"
	"regexp"

	"muster/cluster"
	"muster/hostops/internal/script"
	"muster/internal/op"
)

// examine asks a member for its status, its member list and its origin. It
// returns an error, and leaves e as it was, if the member gives no status.
func examine(e *cluster.Etcd, call caller) error {
	reply, err := call(statusRequest)
	if err != nil {
		return err
	}
	status, learner, err := parseStatus(reply)
	if err != nil {
		return err
	}
	e.Status = status
	// The IDs from the log on disk only stand in for a member that does not answer.
	e.StoredID = 0
	e.StoredClusterID = ""
	if learner {
		// A learner refuses every other request.
		e.Problem = "it is a learner"
		return nil
	}
	e.Members, err = agreedMembers(status, call)
	if err != nil {
		e.Problem = script.Printable(err.Error())
		// The member's own list may be stale, but it still shows whom it expects.
		e.Members, _ = listMembers(localMembersRequest, call)
		return nil
	}
	e.Linearizable = true
	e.Problem = ""
	if reply, err := call(originRequest); err == nil {
		e.Origin, e.Founded = parseOrigin(reply)
	}
	return nil
}

var beforeLinearizableLists = regexp.MustCompile(`^3\.[0-4]\.`)

// agreedMembers succeeds only if the member can reach a quorum.
func agreedMembers(status cluster.Status, call caller) ([]cluster.Member, error) {
	// Without a leader, a linearizable read would only wait for its deadline.
	if status.Leader == 0 {
		return nil, errors.New("it has no leader")
	}
	// Before 3.5 a member list cannot be linearizable, so a read of a key goes first.
	if beforeLinearizableLists.MatchString(status.Version) {
		if _, err := call(keyRequest); err != nil {
			return nil, err
		}
	}
	return listMembers(membersRequest, call)
}

func listMembers(request op.EtcdRequest, call caller) ([]cluster.Member, error) {
	reply, err := call(request)
	if err != nil {
		return nil, err
	}
	return parseMembers(reply)
}
