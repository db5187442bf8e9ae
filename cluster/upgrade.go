package cluster

// UpgradeFacts are read only for an upgrade, a rollback, and an audit that has a target version.
type UpgradeFacts struct {
	// Workers are those that the inventory lists. A step of an apply gets only those that it works on.
	Workers []Host `json:"workers,omitempty"`
	// Nodes counts the cluster's Nodes. OldestNode is the one with the oldest kubelet.
	Nodes      int         `json:"nodes,omitempty"`
	OldestNode NodeVersion `json:"oldestNode,omitzero"`
	// Kubelets has every Node.
	Kubelets []NodeVersion `json:"kubelets,omitempty"`
	// Deprecated are the APIs that have been asked for, and that a later release removes.
	Deprecated []DeprecatedAPI `json:"deprecated,omitempty"`
	// Problem says why the Nodes, or some API server's counts, could not be read.
	Problem string `json:"problem,omitempty"`
}

// NodeVersion is a Node with the version of its kubelet.
type NodeVersion struct {
	Name    string `json:"name"`
	Version string `json:"version"`
}

// DeprecatedAPI is what one API server has counted since its start.
type DeprecatedAPI struct {
	// Resource reads as servicecidrs.v1beta1.networking.k8s.io, and RemovedIn as 1.37.
	Resource  string `json:"resource"`
	RemovedIn string `json:"removedIn"`
	Requests  int64  `json:"requests,string"`
}

// Component is a Kubernetes program that k0s starts.
type Component string

// The components whose flags a user can set.
const (
	APIServer         Component = "kube-apiserver"
	ControllerManager Component = "kube-controller-manager"
	Scheduler         Component = "kube-scheduler"
	KubeletComponent  Component = "kubelet"
)

// Kubelet is what decides whether a later k0s can run a kubelet on the host.
type Kubelet struct {
	// Cgroups is 1 or 2, or 0 if no cgroup file system was found.
	Cgroups int `json:"cgroups,omitempty"`
	// AllowsCgroupV1 is set on a controller whose worker profile has failCgroupV1: false.
	AllowsCgroupV1 bool `json:"allowsCgroupV1,omitempty"`
	// Profile is set on a worker, whose profile only the controllers have.
	Profile string `json:"profile,omitempty"`
	// SkipsPreflight is set by --ignore-pre-flight-checks.
	SkipsPreflight bool `json:"skipsPreflight,omitempty"`
	// OldDropIns describes each containerd drop-in that is not in the format of containerd 2.
	OldDropIns []string `json:"oldDropIns,omitempty"`
	// NextDropIns are those that have a file for containerd 2 waiting beside them. That file is judged in their place.
	NextDropIns []string `json:"nextDropIns,omitempty"`
}
