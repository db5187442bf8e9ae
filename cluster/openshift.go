package cluster

// Platform is what an OpenShift cluster's API says of its nodes and its etcd.
type Platform struct {
	Nodes []Node `json:"nodes,omitempty"`
	// Machines are those of the control plane; none without the Machine API.
	Machines []Machine `json:"machines,omitempty"`
	// MachineSet is set if an active ControlPlaneMachineSet replaces them.
	MachineSet bool `json:"machineSet,omitempty"`
	// Secrets are those in openshift-etcd, by name alone.
	Secrets  []Resource `json:"secrets,omitempty"`
	Operator Operator   `json:"operator"`
	// Configs says, of the machine configs of nodes in trouble, whether each exists.
	Configs map[string]bool `json:"configs,omitempty"`
}

// The keys on the etcd operator's resource by which the quorum guard is switched off.
const (
	// GuardOverride is the key among spec.unsupportedConfigOverrides.
	GuardOverride = "useUnsupportedUnsafeNonHANonProductionUnstableEtcd"
	// GuardAnnotation holds the override's previous value. The patch that lifts
	// the guard writes it, so any later run, from any machine, can put that back.
	GuardAnnotation = "muster/quorum-guard-was"
)

// Operator is the etcd operator's own resource.
type Operator struct {
	// Guard is the JSON of the override that switches the quorum guard off:
	// "null" if it is not among the overrides, "" if there are none at all.
	Guard string `json:"guard,omitempty"`
	// OtherOverrides counts the overrides beside that one.
	OtherOverrides int `json:"otherOverrides,omitempty"`
	// GuardWas is set while muster has the guard off, to what Guard was before.
	GuardWas *string `json:"guardWas,omitempty"`
	// Redeploy is spec.forceRedeploymentReason.
	Redeploy string `json:"redeploy,omitempty"`
	// RedeployPending is set until the operator's latest revision is seen to bear that reason.
	RedeployPending bool `json:"redeployPending,omitempty"`
}

// DaemonState is the machine-config daemon's state on a node.
type DaemonState string

// The states in which the daemon is not at work.
const (
	DaemonDone           DaemonState = "Done"
	DaemonDegraded       DaemonState = "Degraded"
	DaemonUnreconcilable DaemonState = "Unreconcilable"
)

// Node is an OpenShift node, with its machine-config annotations.
type Node struct {
	Resource
	Ready     bool     `json:"ready,omitempty"`
	Master    bool     `json:"master,omitempty"`
	Addresses []string `json:"addresses,omitempty"`

	CurrentConfig string      `json:"currentConfig,omitempty"`
	DesiredConfig string      `json:"desiredConfig,omitempty"`
	State         DaemonState `json:"state,omitempty"`
	Reason        string      `json:"reason,omitempty"`
	// PendingDrain is the daemon's request to drain or uncordon the node, for as
	// long as the machine-config controller has not carried it out.
	PendingDrain string `json:"pendingDrain,omitempty"`
}

// Daemon is what a host's disk says of its machine config.
type Daemon struct {
	Boot StartID `json:"boot,omitempty"`
	// Forced is set while the forcefile waits for the daemon.
	Forced bool `json:"forced,omitempty"`
	// Config is the one that the disk is on, where the files were to be compared.
	// Drifted means nothing unless that is the node's current config.
	Config  string `json:"config,omitempty"`
	Drifted []File `json:"drifted,omitempty"`
}

// File is one that differs from what the machine config has.
type File struct {
	Path string `json:"path"`
	// Difference is in words.
	Difference string `json:"difference"`
	// Diff leads from the disk to the config. A file that may hold a secret has none.
	Diff []string `json:"diff,omitempty"`
}
