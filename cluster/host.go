package cluster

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
	NoDistribution Distribution = "none"
)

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
	// Worker is set on a host that is no controller.
	Worker bool `json:"worker,omitempty"`
	// Addresses are the IP addresses of the host's interfaces.
	Addresses []string `json:"addresses,omitempty"`
	// CloudInit is set if cloud-init may set the hostname at a boot.
	CloudInit bool `json:"cloudInit,omitempty"`

	Service Service    `json:"service,omitzero"`
	K0s     Controller `json:"k0s,omitzero"`
	Pod     Pod        `json:"pod,omitzero"`
	Daemon  Daemon     `json:"daemon,omitzero"`
	Etcd    Etcd       `json:"etcd,omitzero"`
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
}

// Cause is the stage at which reaching a host failed.
type Cause string

// The causes of a Failure.
const (
	CauseDNS            Cause = "dns"
	CauseRoute          Cause = "route"
	CauseRefused        Cause = "refused"
	CauseTimeout        Cause = "timeout"
	CauseHostKey        Cause = "host-key"
	CauseHostKeyChanged Cause = "host-key-changed"
	CauseLogin          Cause = "login"
	CauseSudo           Cause = "sudo"
	CauseBastion        Cause = "bastion"
	CauseGarbled        Cause = "garbled"
	CauseLocal          Cause = "local"
)

// Failure says why a host could not be read, and what to do about it.
type Failure struct {
	Cause   Cause  `json:"cause"`
	Message string `json:"message"`
	Remedy  string `json:"remedy,omitempty"`
}

func (f *Failure) Error() string { return string(f.Cause) + ": " + f.Message }

// InitSystem is a host's service manager.
type InitSystem string

// The init systems that muster can drive.
const (
	Systemd InitSystem = "systemd"
	OpenRC  InitSystem = "openrc"
)

// StartID tells one run of a service from the next.
type StartID string

// Service is the state of the k0scontroller service.
type Service struct {
	// Init is empty if no init system knows the service.
	Init InitSystem `json:"init,omitempty"`
	// Active includes the pause between two automatic restarts.
	Active  bool    `json:"active,omitempty"`
	Enabled bool    `json:"enabled,omitempty"`
	Start   StartID `json:"start,omitempty"`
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
	// Version is that of the running process; empty if `k0s status` failed.
	Version     string `json:"version,omitempty"`
	DiskVersion string `json:"diskVersion,omitempty"`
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
	// TokenFile is where the service looks for a join token. InlineToken is set
	// if it holds one itself.
	TokenFile   string `json:"tokenFile,omitempty"`
	InlineToken bool   `json:"inlineToken,omitempty"`
	// Tokens names the hosts for which muster has made a join token here
	// which is still valid.
	Tokens []string `json:"tokens,omitempty"`
	// MemberList is `k0s etcd member-list`, name to peer URL, where it was run.
	// It merges members with equal or empty names, so it is never counted.
	MemberList map[string]string `json:"memberList,omitempty"`
}

// Access is the way to a host's etcd API.
type Access string

// With AccessNone, nothing is known of etcd but whether its process runs.
const (
	AccessCurl    Access = "curl"
	AccessForward Access = "forward"
	AccessNone    Access = "none"
)

// Etcd is what a host's own etcd said.
type Etcd struct {
	Access Access `json:"access,omitempty"`
	// Endpoint and the three files are how a client on the host connects.
	Endpoint string `json:"endpoint,omitempty"`
	CAFile   string `json:"caFile,omitempty"`
	CertFile string `json:"certFile,omitempty"`
	KeyFile  string `json:"keyFile,omitempty"`

	CA      Fingerprint `json:"ca,omitempty"`
	DataDir string      `json:"dataDir,omitempty"`
	HasData bool        `json:"hasData,omitempty"`
	Running bool        `json:"running,omitempty"`
	// Remains is set if there is a member's folder, but no database in it.
	Remains bool `json:"remains,omitempty"`
	// Problem is why the status or the linearizable read failed.
	Problem string `json:"problem,omitempty"`

	// Status is zero if etcd did not answer.
	Status  Status   `json:"status,omitzero"`
	Members []Member `json:"members,omitempty"`
	// Linearizable is set if Members came through a quorum. Otherwise it is
	// this member's own view, which may be old.
	Linearizable bool `json:"linearizable,omitempty"`
	// Peers is this member's view of those that muster did not find healthy.
	Peers []Peer `json:"peers,omitempty"`
}

// Status is a member's answer about itself. It needs no quorum.
type Status struct {
	ClusterID    ID       `json:"clusterID"`
	MemberID     MemberID `json:"memberID"`
	Leader       MemberID `json:"leader,omitempty"`
	Version      string   `json:"version,omitempty"`
	AppliedIndex uint64   `json:"appliedIndex,string"`
	DBSize       int64    `json:"dbSize,string"`
	Alarms       []Alarm  `json:"alarms,omitempty"`
}

// AlarmKind is the reason for an etcd alarm.
type AlarmKind string

// The alarms that etcd raises.
const (
	AlarmNoSpace AlarmKind = "NOSPACE"
	AlarmCorrupt AlarmKind = "CORRUPT"
)

// Alarm is an etcd alarm. Member is zero if it is about the whole cluster.
type Alarm struct {
	Kind   AlarmKind `json:"kind"`
	Member MemberID  `json:"member,omitempty"`
}

// Peer is one member's view of another.
type Peer struct {
	ID MemberID `json:"id"`
	// Connected is set if raft traffic flows between the two.
	Connected bool `json:"connected,omitempty"`
	// PortOpen is set if something listens at the other's peer URL.
	PortOpen bool `json:"portOpen,omitempty"`
}
