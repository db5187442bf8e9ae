package cluster

// Name is a cluster's name in the inventory.
type Name string

// Observation is one look at a cluster: all that diagnosis and planning use.
// It holds no secret, so it can be saved and sent.
type Observation struct {
	Name   Name              `json:"name"`
	Labels map[string]string `json:"labels,omitempty"`
	// MKE3 is set if the inventory describes an MKE 3 cluster.
	MKE3 bool `json:"mke3,omitempty"`
	// AllowOutage is the inventory's permission to restart one of two voters.
	AllowOutage bool `json:"allowOutage,omitempty"`

	Hosts   []Host  `json:"hosts"`
	Objects Listing `json:"objects,omitzero"`

	// Earlier is how learners and unstarted voters stood SettledSeconds before.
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

// Listing is the result of asking for the EtcdMember objects. A failed listing
// is not an empty one: Items means nothing unless From is set.
type Listing struct {
	// From is the host that answered.
	From HostID `json:"from,omitempty"`
	// Unsupported is set if the answer was that there is no such resource.
	Unsupported bool     `json:"unsupported,omitempty"`
	Items       []Object `json:"items,omitempty"`
	Problem     string   `json:"problem,omitempty"`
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
	UID             string `json:"uid,omitempty"`
	ResourceVersion string `json:"resourceVersion,omitempty"`
	Leave           bool   `json:"leave,omitempty"`
	// MemberID is zero if the status was never written.
	MemberID    MemberID  `json:"memberID,omitempty"`
	PeerAddress string    `json:"peerAddress,omitempty"`
	Joined      Condition `json:"joined,omitempty"`
	// Lease names the controller's lease, on versions that record it.
	Lease string `json:"lease,omitempty"`
}

// Kind is a kind of Kubernetes resource that a member leaves behind.
type Kind string

// The resources that k0s keeps for each controller.
const (
	KindEtcdMember  Kind = "EtcdMember"
	KindControlNode Kind = "ControlNode"
	KindLease       Kind = "Lease"
)

// Path is the API path of the named resource of this kind, or of all of them
// if name is empty.
func (k Kind) Path(name string) string {
	path := map[Kind]string{
		KindEtcdMember:  "/apis/etcd.k0sproject.io/v1beta1/etcdmembers",
		KindControlNode: "/apis/autopilot.k0sproject.io/v1beta2/controlnodes",
		KindLease:       "/apis/coordination.k8s.io/v1/namespaces/kube-node-lease/leases",
	}[k]
	if name == "" {
		return path
	}
	return path + "/" + name
}
