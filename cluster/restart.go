package cluster

// BootID is the kernel's name for one boot of a machine.
type BootID string

// Boot is a machine's present boot, and what its next one would change.
type Boot struct {
	ID BootID `json:"id"`
	// AgeSeconds is how long it has lasted.
	AgeSeconds int `json:"ageSeconds,omitempty"`
	// Hostname is the name that the next boot would set, and HostnameFrom is what sets it.
	// Both are empty if nothing on the host does, as when the name comes by DHCP.
	Hostname     string `json:"hostname,omitempty"`
	HostnameFrom string `json:"hostnameFrom,omitempty"`
	// Inhibitor says who has asked logind to block a shutdown, and why.
	Inhibitor string `json:"inhibitor,omitempty"`
}

// Maintenance is the record that muster leaves on a controller which it stops for the
// operator's program. Nothing else would tell a later run whether that program has succeeded.
type Maintenance struct {
	// Of identifies the plan. If one plan has several records, the last one counts.
	Of string `json:"of"`
	// DoneIn is the boot in which the program succeeded. It is empty until then.
	DoneIn BootID `json:"doneIn,omitempty"`
}

// Readiness is what a host's own API server said at /readyz. It is empty where that was not asked.
type Readiness string

// ReadinessUnknown means that the host has no kubectl, and that curl has not seen the API server fail.
const (
	Ready            Readiness = "ready"
	NotReady         Readiness = "not-ready"
	ReadinessUnknown Readiness = "unknown"
)
