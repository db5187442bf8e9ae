package etcd

import (
	"errors"
	"regexp"

	"go.etcd.io/etcd/api/v3/v3rpc/rpctypes"

	"muster/cluster"
	"muster/hostops/internal/script"
	"muster/internal/op"
)

// examine asks a member for its status, its member list and its origin. It
// returns an error, and leaves e as it was, if the member gives no status, or its list only to a user.
func examine(e *cluster.Etcd, call caller) error {
	reply, err := call(statusRequest)
	if err != nil {
		return err
	}
	status, learner, err := parseStatus(reply)
	if err != nil {
		return err
	}
	members, errAgreed := agreedMembers(status, learner, call)
	if errAgreed != nil && !learner {
		// The member's own list may be stale, but it still shows whom it expects.
		if members, err = listMembers(localMembersRequest, call); isRefusedUser(err) {
			return err
		}
	}
	e.Status, e.Members = status, members
	// The IDs from the log on disk only stand in for a member that does not answer.
	e.StoredID = 0
	e.StoredClusterID = ""
	if errAgreed != nil {
		e.Problem = script.Printable(errAgreed.Error())
		return nil
	}
	e.Linearizable = true
	e.Problem = ""
	if reply, err := call(originRequest); err == nil {
		readOrigin(e, reply)
	}
	return nil
}

var beforeLinearizableLists = regexp.MustCompile(`^3\.[0-4]\.`)

// agreedMembers succeeds only if the member can reach a quorum.
func agreedMembers(status cluster.Status, learner bool, call caller) ([]cluster.Member, error) {
	if learner {
		// A learner refuses every other request.
		return nil, errors.New("it is a learner")
	}
	// Without a leader, a linearizable read would only wait for its deadline.
	if status.Leader == 0 {
		return nil, errors.New("it has no leader")
	}
	// Before 3.5 a member list cannot be linearizable, so a read of a key goes first.
	// etcd looks at the user only once a quorum has confirmed that read.
	if beforeLinearizableLists.MatchString(status.Version) {
		if _, err := call(keyRequest); err != nil && !isRefusedUser(err) {
			return nil, err
		}
	}
	return listMembers(membersRequest, call)
}

// isRefusedUser reports whether etcd has authentication on, and wants a user that muster is not.
func isRefusedUser(err error) bool {
	return errors.Is(rpctypes.Error(err), rpctypes.ErrUserEmpty) || errors.Is(rpctypes.Error(err), rpctypes.ErrPermissionDenied)
}

func listMembers(request op.EtcdRequest, call caller) ([]cluster.Member, error) {
	reply, err := call(request)
	if err != nil {
		return nil, err
	}
	if err := parseError(reply); err != nil {
		return nil, err
	}
	return parseMembers(reply)
}
