package cluster

// EtcdClient is how a control plane reaches an etcd that it does not run itself. The files are on its own host.
type EtcdClient struct {
	Endpoints []string `json:"endpoints"`
	CAFile    string   `json:"caFile,omitempty"`
	CertFile  string   `json:"certFile,omitempty"`
	KeyFile   string   `json:"keyFile,omitempty"`
}

// Endpoint is what one URL of an external etcd said to a control plane. Nothing is known of its host.
type Endpoint struct {
	URL string `json:"url"`
	// Listed is set if the control plane is configured with the URL.
	Listed bool `json:"listed,omitempty"`
	// AdvertisedBy is the member that has it among its client URLs, if one is known to.
	AdvertisedBy MemberID `json:"advertisedBy,omitempty"`
	Etcd         Etcd     `json:"etcd"`
}
