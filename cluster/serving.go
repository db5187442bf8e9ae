package cluster

// Serving is what a host's own API server has shown, beside its [Readiness].
type Serving struct {
	// Failing are the checks of /readyz that fail. Problem is why there is no such list.
	Failing []string `json:"failing,omitempty"`
	Problem string   `json:"problem,omitempty"`
	// AgeSeconds is how long the API server has had to become ready. It is set only if it is not.
	AgeSeconds int `json:"ageSeconds,omitempty"`
	// Rejection is its answer to a dry run of a write, if it has rejected that.
	Rejection string `json:"rejection,omitempty"`
	// Unknown says what of this could not be established, and why.
	Unknown string `json:"unknown,omitempty"`
}

// NodeStatus is the Node of a host that runs a kubelet.
type NodeStatus struct {
	Name string `json:"name"`
	// Missing is set if the API has no Node of that name.
	Missing bool `json:"missing,omitempty"`
	Ready   bool `json:"ready,omitempty"`
	// Why is the reason and the message of the condition Ready, unless that is true.
	Why string `json:"why,omitempty"`
	// Current is set if the kubelet has reported since its latest start. A Node stays Ready for most of a minute without one.
	Current bool `json:"current,omitempty"`
	// Version is the kubelet's. Posted is set if the kubelet has written the condition Ready since its latest start.
	Version string `json:"version,omitempty"`
	Posted  bool   `json:"posted,omitempty"`
	// Cordoned is set while the Node has a cordon of muster's.
	Cordoned bool `json:"cordoned,omitempty"`
	// KubeletSeconds is how long the kubelet has run. It is 0 if that is stopped.
	KubeletSeconds int `json:"kubeletSeconds,omitempty"`
}
