package cluster

import "time"

// Name is a cluster's name in the inventory.
type Name string

// Observation is one look at a cluster: all that diagnosis and planning use.
// It holds no secret, so it can be saved and sent.
type Observation struct {
	Name   Name              `json:"name"`
	Labels map[string]string `json:"labels,omitempty"`
	// Listed is the distribution that the inventory names, if it does.
	Listed Distribution `json:"listed,omitempty"`
	// MKE3 is set if the inventory describes an MKE 3 cluster.
	MKE3 bool `json:"mke3,omitempty"`
	// MKE4 is set if the inventory says that mkectl manages the cluster.
	MKE4 bool `json:"mke4,omitempty"`
	// AllowOutage is the inventory's permission to restart one of two voters.
	AllowOutage bool `json:"allowOutage,omitempty"`

	Hosts   []Host  `json:"hosts"`
	Objects Listing `json:"objects,omitzero"`
	// Endpoints are those of an external etcd. They are asked only if none of that etcd's own hosts was read.
	Endpoints []Endpoint `json:"endpoints,omitempty"`
	// Management is set if the inventory names a management cluster.
	Management *Management `json:"management,omitempty"`
	// ListedWorkers counts the workers in the inventory. Upgrade is nil unless they were to be read.
	ListedWorkers int           `json:"listedWorkers,omitempty"`
	Upgrade       *UpgradeFacts `json:"upgrade,omitempty"`

	// Earlier is the progress that learners and unstarted voters had made SettledSeconds before this observation.
	Earlier        []Progress `json:"earlier,omitempty"`
	SettledSeconds int        `json:"settledSeconds,omitempty"`
}

// Host returns the host with the given ID, or nil.
func (o *Observation) Host(id HostID) *Host {
	for i := range o.Hosts {
		if o.Hosts[i].ID == id {
			return &o.Hosts[i]
		}
	}
	return nil
}

// Progress is how far a joining member has come.
type Progress struct {
	ID       MemberID `json:"id"`
	Started  bool     `json:"started,omitempty"`
	CaughtUp bool     `json:"caughtUp,omitempty"`
	// AppliedIndex is set only while the member is seen to lag.
	AppliedIndex uint64 `json:"appliedIndex,omitempty,string"`
}

// Listing is the result of asking the cluster's Kubernetes API. A failed listing
// is not an empty one: the rest means nothing unless From is set.
type Listing struct {
	// From is the host that answered.
	From HostID `json:"from,omitempty"`
	// Unsupported is set if the cluster has no such thing as EtcdMember objects.
	Unsupported bool     `json:"unsupported,omitempty"`
	Items       []Object `json:"items,omitempty"`
	// Autopilot is the state of k0s's autopilot Plan, while one is under way.
	Autopilot string `json:"autopilot,omitempty"`
	// AutopilotMoved is when that Plan was made, or last changed the state of a node.
	AutopilotMoved time.Time `json:"autopilotMoved,omitzero"`
	// OpenShift is set on that distribution.
	OpenShift *Platform `json:"openShift,omitempty"`
	Problem   string    `json:"problem,omitempty"`
}

// Condition is the status of an object's Joined condition; empty if it has none.
type Condition string

// The two definite values of a Condition.
const (
	ConditionTrue  Condition = "True"
	ConditionFalse Condition = "False"
)

// Object is a k0s EtcdMember resource.
type Object struct {
	Name            string `json:"name"`
	UID             UID    `json:"uid,omitempty"`
	ResourceVersion string `json:"resourceVersion,omitempty"`
	Leave           bool   `json:"leave,omitempty"`
	// MemberID is zero if the status was never written.
	MemberID    MemberID  `json:"memberID,omitempty"`
	PeerAddress string    `json:"peerAddress,omitempty"`
	Joined      Condition `json:"joined,omitempty"`
	// Lease names the controller's lease, on versions that record it.
	Lease string `json:"lease,omitempty"`
}
