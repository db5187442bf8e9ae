package cluster

// Kind is a kind of Kubernetes resource that a member leaves behind.
type Kind string

// k0s keeps the first three for each controller. A Secret is one in
// openshift-etcd, and a Machine is one of OpenShift's Machine API.
const (
	KindEtcdMember  Kind = "EtcdMember"
	KindControlNode Kind = "ControlNode"
	KindLease       Kind = "Lease"
	KindNode        Kind = "Node"
	KindSecret      Kind = "Secret"
	KindMachine     Kind = "Machine"
)

var collections = map[Kind]string{
	KindEtcdMember:  "/apis/etcd.k0sproject.io/v1beta1/etcdmembers",
	KindControlNode: "/apis/autopilot.k0sproject.io/v1beta2/controlnodes",
	KindLease:       "/apis/coordination.k8s.io/v1/namespaces/kube-node-lease/leases",
	KindNode:        "/api/v1/nodes",
	KindSecret:      "/api/v1/namespaces/openshift-etcd/secrets",
	KindMachine:     "/apis/machine.openshift.io/v1beta1/namespaces/openshift-machine-api/machines",
}

// Path is the API path of the named resource of this kind, or of all of them
// if name is empty.
func (k Kind) Path(name string) string {
	if name == "" {
		return collections[k]
	}
	return collections[k] + "/" + name
}

// UID tells a resource from a later one of the same name.
type UID string

// Resource names one Kubernetes resource.
type Resource struct {
	Kind Kind   `json:"kind"`
	Name string `json:"name"`
	UID  UID    `json:"uid,omitempty"`
}

func (r Resource) String() string { return string(r.Kind) + " " + r.Name }

// RemediateAnnotation on a Machine asks Cluster API to replace it.
const RemediateAnnotation = "cluster.x-k8s.io/remediate-machine"

// Machine is a control-plane Machine, of Cluster API or of OpenShift.
type Machine struct {
	Resource
	// Node is empty until the machine has registered one.
	Node      string   `json:"node,omitempty"`
	Addresses []string `json:"addresses,omitempty"`
	Deleting  bool     `json:"deleting,omitempty"`
	// BareMetal is set if deleting the Machine would not bring another.
	BareMetal bool `json:"bareMetal,omitempty"`
	// Remediating is set once Cluster API has been asked to replace it.
	Remediating bool `json:"remediating,omitempty"`
	// Unwatched says why Cluster API would not act on that, if it would not.
	Unwatched string `json:"unwatched,omitempty"`
	// HeldBack is the reason that Cluster API itself gives for not replacing it yet.
	HeldBack string `json:"heldBack,omitempty"`
}

// Management is what Cluster API's management cluster says of a cluster.
type Management struct {
	// Kubectl is the command that reaches it, up to the verb.
	Kubectl []string `json:"kubectl,omitempty"`
	// Read is false where there was no cause to ask, or where Problem is set.
	Read     bool      `json:"read,omitempty"`
	Problem  string    `json:"problem,omitempty"`
	Machines []Machine `json:"machines,omitempty"`
	// Cluster is the name of the Cluster object. Paused is set if Cluster API leaves its Machines alone.
	Cluster string `json:"cluster,omitempty"`
	Paused  bool   `json:"paused,omitempty"`
}
