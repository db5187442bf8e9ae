package cluster

import "time"

// Vitals are the facts that say why a controller is sick, or that it soon will be.
// A saved observation may lack them, and then they are zero.
type Vitals struct {
	// Time is the host's clock at the end of the probe, or muster's if that could not be read.
	Time time.Time `json:"time"`
	// Offset is nil if the host's clock could not be read.
	Offset *ClockOffset `json:"offset,omitempty"`

	Certificates []Certificate `json:"certificates,omitempty"`
	// OldCertsLoaded is set if a static pod has run since before its certificate was renewed.
	OldCertsLoaded bool `json:"oldCertsLoaded,omitempty"`
	// FileSystems are those under etcd's data and its write-ahead log.
	FileSystems []FileSystem `json:"fileSystems,omitempty"`

	Process EtcdProcess `json:"process,omitzero"`
	// ForcedBy is the file that would give etcd --force-new-cluster at its next start.
	ForcedBy string `json:"forcedBy,omitempty"`
	// Exit is how the latest start failed. The log is read only on a host that is unwell.
	Exit Exit `json:"exit,omitzero"`

	// Defragmenting is set while etcd writes a second copy of its database.
	Defragmenting bool `json:"defragmenting,omitempty"`
	// DefragService is a running service that defragments by its own schedule.
	DefragService string `json:"defragService,omitempty"`

	// API, Serving and Node are asked in an audit, and by the plays that wait for them.
	API     Readiness   `json:"api,omitempty"`
	Serving Serving     `json:"serving,omitzero"`
	Node    *NodeStatus `json:"node,omitempty"`
	// Stopped are the programs of the control plane that should run and do not. It is read if the API server is ready.
	Stopped []Exit `json:"stopped,omitempty"`
	// SettledSeconds is set with Stopped, and is the time since the API server started.
	// On kubeadm, a later start of the kubelet or of etcd counts too, and so does a change to a manifest.
	SettledSeconds int `json:"settledSeconds,omitempty"`
	// Paths has each peer URL that was tried. If one is in doubt, the host's own is among them.
	Paths []PeerPath `json:"paths,omitempty"`
	// Locked is set while a run of muster holds the host's lock.
	Locked bool `json:"locked,omitempty"`

	// Deep is set by a deep audit, on each healthy voter.
	Deep *Deep `json:"deep,omitempty"`
	// NotChecked says which of these facts could not be had, and why.
	NotChecked []string `json:"notChecked,omitempty"`
}

// ClockOffset bounds how far a host's clock is ahead of muster's. The bounds differ by the probe's round-trip time.
type ClockOffset struct {
	AtLeast time.Duration `json:"atLeast,string"`
	AtMost  time.Duration `json:"atMost,string"`
}

// CertUse says what a certificate is for. It is empty for any other client certificate.
type CertUse string

// The uses that muster tells apart.
const (
	CertCA         CertUse = "ca"
	CertEtcdServer CertUse = "etcd-server"
	CertEtcdPeer   CertUse = "etcd-peer"
	CertEtcdClient CertUse = "etcd-client"
	CertAPIServer  CertUse = "api-server"
	// CertKubelet lies inside kubelet.conf, where neither kubeadm nor the kubelet ever renews it.
	CertKubelet CertUse = "kubelet"
)

// Certificate is one file of a controller's PKI, or the client certificate inside one of its kubeconfigs.
type Certificate struct {
	File      string    `json:"file"`
	Use       CertUse   `json:"use,omitempty"`
	NotBefore time.Time `json:"notBefore"`
	NotAfter  time.Time `json:"notAfter"`
	// Issuer is the common name of the CA that signed it.
	Issuer string `json:"issuer,omitempty"`
	// Renewable is set on a leaf whose CA is on the host, with its key.
	Renewable bool `json:"renewable,omitempty"`
	// KeyMissing is set on a CA whose key is not beside it.
	KeyMissing bool `json:"keyMissing,omitempty"`
	// ServedUntil is the expiry of the certificate that the running server presents, if it was asked.
	ServedUntil time.Time `json:"servedUntil,omitzero"`
}

// FileSystem is the room that a file system has. Sizes are in bytes.
type FileSystem struct {
	Mount string `json:"mount"`
	Size  int64  `json:"size,string"`
	// Free leaves out what is reserved for root.
	Free int64 `json:"free,string"`
	// Inodes is 0 where their number is unknown or has no limit.
	Inodes     int64 `json:"inodes,omitempty,string"`
	FreeInodes int64 `json:"freeInodes,omitempty,string"`
}

// EtcdProcess is what the kernel shows of a running etcd.
type EtcdProcess struct {
	Start      StartID `json:"start,omitempty"`
	AgeSeconds int     `json:"ageSeconds,omitempty"`
	// Frozen is set if a signal has stopped it.
	Frozen bool `json:"frozen,omitempty"`
	// Proxy is its HTTPS_PROXY and HTTPProxy its HTTP_PROXY, each without the login. NoProxy is its NO_PROXY.
	Proxy     string `json:"proxy,omitempty"`
	HTTPProxy string `json:"httpProxy,omitempty"`
	NoProxy   string `json:"noProxy,omitempty"`
	// Forced is set if it was started with --force-new-cluster.
	Forced bool `json:"forced,omitempty"`
}

// Exit describes how a program exited, if it has not stayed up since.
type Exit struct {
	// Program is k0s, etcd, kine or one of Kubernetes'.
	Program string `json:"program"`
	// Line is the log line that says why, with secrets taken out.
	Line string `json:"line"`
	// Repeated is set if the program has ended more than once in a row, or has given up its own retries.
	Repeated bool `json:"repeated,omitempty"`
	// Runs is set if the program does not exit, and logs that line again and again.
	Runs bool `json:"runs,omitempty"`
	// Killed is set if SIGKILL has ended it. ForMemory is the evidence, if any, that it was for lack of memory.
	Killed    bool   `json:"killed,omitempty"`
	ForMemory string `json:"forMemory,omitempty"`
}

// Deep has the measurements of `audit --deep`, which cost a member time or work.
type Deep struct {
	// Seconds is how long the member was watched. It is 0 if its metrics could not be read.
	Seconds int `json:"seconds,omitempty"`
	// Fsync and Commit are lower bounds on the 99th percentile of those operations' latency.
	Fsync     time.Duration `json:"fsync,omitempty,string"`
	Commit    time.Duration `json:"commit,omitempty,string"`
	Elections int           `json:"elections,omitempty"`

	Hash Hash `json:"hash,omitzero"`
}

// Hash is a member's answer to HashKV. Two can be compared if their revisions are equal.
type Hash struct {
	Revision        int64  `json:"revision,omitempty,string"`
	CompactRevision int64  `json:"compactRevision,omitempty,string"`
	Sum             uint32 `json:"sum,omitempty"`
	// Missing is set if the member has applied all that is committed, and still lacks the revision.
	Missing bool `json:"missing,omitempty"`
	// Problem is why there is no answer.
	Problem string `json:"problem,omitempty"`
}
