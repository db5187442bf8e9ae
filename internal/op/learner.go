package op

import (
	"encoding/json"
	"fmt"

	"muster/cluster"
)

// AddLearner adds a member that gets a copy of the data, and has no vote.
type AddLearner struct {
	Etcd     EtcdClient
	PeerURLs []string
}

func (o AddLearner) Call() (EtcdClient, EtcdRequest) {
	// Marshal cannot fail on strings.
	urls, _ := json.Marshal(o.PeerURLs)
	return o.Etcd, EtcdRequest{"/v3/cluster/member/add", fmt.Sprintf(`{"peerURLs":%s,"isLearner":true}`, urls)}
}

func (o AddLearner) Text() string { return callText(o) }

// PromoteLearner gives a learner its vote. While that has not caught up, the error is [ErrDeclined].
type PromoteLearner struct {
	Etcd EtcdClient
	ID   cluster.MemberID
}

func (o PromoteLearner) Call() (EtcdClient, EtcdRequest) {
	return o.Etcd, EtcdRequest{"/v3/cluster/member/promote", fmt.Sprintf(`{"ID":%q}`, decimal(o.ID))}
}

func (o PromoteLearner) Text() string { return callText(o) }

// SetInitialCluster sets initial-cluster-state to "existing", so that a start without data can only join.
// It replaces the file by one rename, and keeps the old one in [AsideFolder]. Any failure before that is [ErrBlocked].
type SetInitialCluster struct {
	Distribution cluster.Distribution
	File         string
	Form         cluster.SettingsForm
	// Members, if set, is the new value of initial-cluster.
	Members string
	// EtcdDir gets the old file. User is as in [cluster.EtcdSettings].
	EtcdDir, User string
}

func (o SetInitialCluster) Text() string {
	settings := "initial-cluster-state=existing"
	if o.Members != "" {
		settings += " and " + Argv{"initial-cluster=" + o.Members}.String()
	}
	return describe("write %s into %s; the old file goes to %s", settings, Argv{o.File}, asideIn(o.EtcdDir))
}
