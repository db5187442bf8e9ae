package cluster

// Login is one SSH connection on the way to a host.
type Login struct {
	// Address is as the inventory or ssh_config names the host, and HostName is what is dialled.
	Address  string `json:"address"`
	HostName string `json:"hostName"`
	Port     int    `json:"port"`
	User     string `json:"user"`
	// KeyPath is the key that is offered first. It is empty if that is left to the agent and the default files.
	KeyPath string `json:"keyPath,omitempty"`
	// Proxied is set if a ProxyCommand of ssh_config makes the connection.
	Proxied bool `json:"proxied,omitempty"`
}
