package cluster

import "time"

// HostID names a host within its cluster: the inventory's address, with the
// port unless that is 22. It holds no credentials.
type HostID string

// Distribution is the kind of control plane on a host.
type Distribution string

// A host with NoDistribution gets the hostname checks only.
const (
	K0s            Distribution = "k0s"
	Kubeadm        Distribution = "kubeadm"
	OpenShift      Distribution = "openshift"
	PlainEtcd      Distribution = "etcd"
	NoDistribution Distribution = "none"
)

// The kinds of control plane that muster can name and cannot audit.
const (
	K3s  Distribution = "k3s"
	RKE2 Distribution = "rke2"
)

// Instance identifies a running machine, until it reboots or is renamed. It is made from the boot ID, the root mount, the
// hostname and the first address, since clones share a machine ID and containers share a boot ID.
type Instance string

// Host is what was read from one host. It holds no secret.
type Host struct {
	ID      HostID `json:"id"`
	Address string `json:"address"`
	// PrivateAddress is the peer address according to the inventory.
	PrivateAddress string            `json:"privateAddress,omitempty"`
	Labels         map[string]string `json:"labels,omitempty"`

	// Failure is set if the host could not be read. Hostname may still be known.
	Failure      *Failure     `json:"failure,omitempty"`
	Hostname     string       `json:"hostname,omitempty"`
	Distribution Distribution `json:"distribution,omitempty"`
	// Instance is the same for two entries of an inventory that lead to one machine.
	Instance Instance `json:"instance,omitempty"`
	// Unaudited names a control plane on the host that muster cannot audit.
	Unaudited Distribution `json:"unaudited,omitempty"`
	// Traces names the distribution whose program or folder is on a host that has no control plane.
	Traces Distribution `json:"traces,omitempty"`
	// Worker is set on a host that is not a controller.
	Worker bool `json:"worker,omitempty"`
	// Addresses are the IP addresses of the host's interfaces.
	Addresses []string `json:"addresses,omitempty"`
	// CloudInit is set if cloud-init may set the hostname at a boot.
	CloudInit bool `json:"cloudInit,omitempty"`
	// Boot and Maintenance are read on controllers only.
	Boot        Boot          `json:"boot,omitzero"`
	Maintenance []Maintenance `json:"maintenance,omitempty"`
	// StoppedVersion is the k0s that ran when muster last stopped the controller for a program.
	StoppedVersion string `json:"stoppedVersion,omitempty"`
	Setup          *Setup `json:"setup,omitempty"`
	// Unmounted are the file systems that etcd's data or the PKI should lie on, and that are not mounted.
	Unmounted []Mount `json:"unmounted,omitempty"`
	// Snapshots are those that muster has left here. They are listed only while no quorum is seen.
	Snapshots []SnapshotFile `json:"snapshots,omitempty"`

	// Leftovers are all that muster has saved or set aside here.
	Leftovers []Leftover `json:"leftovers,omitempty"`
	// Unfinished is set if a run has taken the controller out of service, and etcd has not run there since.
	Unfinished *Unfinished `json:"unfinished,omitempty"`
	// Files is read for recover and restore only. It is not saved, since it holds for one backup.
	Files *FileCheck `json:"-"`

	// External is set on a control plane that uses an external etcd.
	External *EtcdClient `json:"external,omitempty"`

	Service Service    `json:"service,omitzero"`
	K0s     Controller `json:"k0s,omitzero"`
	Pod     Pod        `json:"pod,omitzero"`
	Daemon  Daemon     `json:"daemon,omitzero"`
	Etcd    Etcd       `json:"etcd,omitzero"`
	Vitals  Vitals     `json:"vitals,omitzero"`
	Shared  Shared     `json:"shared,omitzero"`
}

// Pod is etcd as a static pod, which is how kubeadm and OpenShift run it.
type Pod struct {
	// Manifest is the file's path; empty if it is not there.
	Manifest    string `json:"manifest,omitempty"`
	MemberName  string `json:"memberName,omitempty"`
	PeerAddress string `json:"peerAddress,omitempty"`
	// Version is that of kubeadm or of OpenShift.
	Version string `json:"version,omitempty"`
	// Kubeconfig is the path of the one with which oc reaches the API.
	Kubeconfig string `json:"kubeconfig,omitempty"`
	// ExternalEtcd is set if the API server uses an etcd that kubeadm does not run.
	ExternalEtcd bool `json:"externalEtcd,omitempty"`

	// The rest is read on kubeadm only.

	// Kubelet is the service that starts the pod.
	Kubelet Service `json:"kubelet,omitzero"`
	// Runs is set if the kubelet is stopped, and a static pod of the control plane still has a process.
	Runs bool `json:"runs,omitempty"`
	// BadManifests are the programs of the control plane whose manifest is missing or not valid.
	BadManifests []string `json:"badManifests,omitempty"`
	// NoKubectl is set if the API server had to be asked without it.
	NoKubectl bool `json:"noKubectl,omitempty"`
	// APIServer is the URL of the host's own API server.
	APIServer string `json:"apiServer,omitempty"`
	// APIImage is set only on the host that a backup describes.
	APIImage string `json:"apiImage,omitempty"`
	// ClusterAPI is set if Cluster API has set the host up.
	ClusterAPI bool `json:"clusterAPI,omitempty"`
}

// InitSystem is a host's service manager.
type InitSystem string

// The init systems that muster can drive.
const (
	Systemd InitSystem = "systemd"
	OpenRC  InitSystem = "openrc"
)

// StartID tells one run of a service from the next.
type StartID string

// Service is the state of the k0scontroller service, of a kubelet's, or of etcd's own.
type Service struct {
	// Name is set only where etcd is a service of its own.
	Name string `json:"name,omitempty"`
	// Failed is set if etcd is a service of its own, and systemd has given up starting it.
	Failed bool `json:"failed,omitempty"`
	// Init is empty if no init system knows the service.
	Init InitSystem `json:"init,omitempty"`
	// Unread is set if the service is installed, but systemd did not report its state.
	Unread bool `json:"unread,omitempty"`
	// Active includes the pause between two automatic restarts.
	Active  bool `json:"active,omitempty"`
	Enabled bool `json:"enabled,omitempty"`
	// Stopping is set while systemd stops it.
	Stopping bool    `json:"stopping,omitempty"`
	Start    StartID `json:"start,omitempty"`
	// NeedsReload is set if systemd reports that the unit on disk differs from the one that it has loaded.
	NeedsReload bool `json:"needsReload,omitempty"`
	// AgeSeconds is how long the run named by Start has lasted.
	AgeSeconds int `json:"ageSeconds,omitempty"`
}

// Storage is where a k0s controller keeps the cluster's state.
type Storage string

// Only ManagedEtcd has a membership for muster to look after.
const (
	ManagedEtcd  Storage = "etcd"
	ExternalEtcd Storage = "external-etcd"
	Kine         Storage = "kine"
)

// Controller is what k0s says of itself, and what its next start would use.
type Controller struct {
	Binary  string  `json:"binary,omitempty"`
	DataDir string  `json:"dataDir,omitempty"`
	Storage Storage `json:"storage,omitempty"`
	// NextDataDir and NextStorage are set if the next start would use others than DataDir and Storage.
	NextDataDir string  `json:"nextDataDir,omitempty"`
	NextStorage Storage `json:"nextStorage,omitempty"`
	// OldData are the files and folders of another storage, which k0s no longer uses.
	OldData []string  `json:"oldData,omitempty"`
	Kine    KineStore `json:"kine,omitzero"`
	// CA is the Kubernetes CA, and Origin and Founded are as in [Etcd]. They are set on a controller without a member.
	CA      Fingerprint `json:"ca,omitempty"`
	Origin  UID         `json:"origin,omitempty"`
	Founded time.Time   `json:"founded,omitzero"`
	// Version is that of the running process; empty if `k0s status` failed.
	Version     string `json:"version,omitempty"`
	DiskVersion string `json:"diskVersion,omitempty"`
	// LastVersion is that of the Kubernetes which k0s has unpacked at its last start. It is read only while k0s has no process.
	LastVersion string `json:"lastVersion,omitempty"`
	// Workloads is set on a controller that is also a worker.
	Workloads bool `json:"workloads,omitempty"`
	// MemberName is the configured etcd name, which replaces the hostname.
	MemberName string `json:"memberName,omitempty"`
	// NodeName is the kubelet's --hostname-override.
	NodeName string `json:"nodeName,omitempty"`
	// PeerAddress is the one in use; ConfiguredPeerAddress is the one on disk.
	PeerAddress           string `json:"peerAddress,omitempty"`
	ConfiguredPeerAddress string `json:"configuredPeerAddress,omitempty"`
	// FloatingAddresses are the virtual IPs that move between controllers.
	FloatingAddresses []string `json:"floatingAddresses,omitempty"`
	// JoinURL is where a token from this controller sends a joining one.
	JoinURL string `json:"joinURL,omitempty"`
	// ExternalPort is set if spec.api.externalAddress has a port. JoinURL is
	// then that of the Kubernetes API, where no controller can join.
	ExternalPort bool `json:"externalPort,omitempty"`
	// HasCA is set if the cluster's CA and its key are in the data directory.
	HasCA bool `json:"hasCA,omitempty"`
	// KubeletDir is --kubelet-root-dir, where that is given.
	KubeletDir string `json:"kubeletDir,omitempty"`
	// StagedBinary is a k0s that k0sctl or autopilot has uploaded in the last
	// half hour, and has not yet put in place.
	StagedBinary string `json:"stagedBinary,omitempty"`
	// Untouched is set if an upgrade has put this k0s in place, and nothing has opened the data since.
	Untouched bool `json:"untouched,omitempty"`
	// AsRestored is set if a restore has put the data in place, and nothing has opened it since.
	AsRestored bool `json:"asRestored,omitempty"`
	// EtcdFlags are the names of the flags that the configuration on disk gives etcd.
	EtcdFlags []string `json:"etcdFlags,omitempty"`
	// Flags are the same for Kubernetes' components.
	Flags map[Component][]string `json:"flags,omitempty"`
	// FeatureGates are those that the configuration on disk or the service gives any of them, each as NAME=true or NAME=false.
	FeatureGates []string `json:"featureGates,omitempty"`
	// CgroupV1Profiles are the worker profiles on disk that have failCgroupV1: false.
	CgroupV1Profiles []string `json:"cgroupV1Profiles,omitempty"`
	// Kubelet is set on a host that runs one.
	Kubelet Kubelet `json:"kubelet,omitzero"`
	// Config is what `k0s config validate` said, where it was run.
	Config ConfigCheck `json:"config,omitzero"`
	// TokenFile is where the service looks for a join token. InlineToken is set
	// if it holds one itself.
	TokenFile   string `json:"tokenFile,omitempty"`
	InlineToken bool   `json:"inlineToken,omitempty"`
	// Join is set while k0s runs without data, and has begun to join.
	Join *JoinAttempt `json:"join,omitempty"`
	// Tokens names the hosts for which muster has made a join token here
	// which is still valid.
	Tokens []string `json:"tokens,omitempty"`
	// MemberList is `k0s etcd member-list`, name to peer URL, where it was run.
	// It merges members with equal or empty names, so it is never counted.
	MemberList map[string]string `json:"memberList,omitempty"`
}

// ConfigCheck is the result of validating the file that the next start would read.
type ConfigCheck struct {
	File string `json:"file"`
	// Problem is empty if the file is valid.
	Problem string `json:"problem,omitempty"`
	// Invalid is set if Problem is k0s's verdict. Otherwise the check itself failed.
	Invalid bool `json:"invalid,omitempty"`
}
