package cluster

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
	// CauseLocal is a fault on this machine, which says nothing about the host.
	CauseLocal Cause = "local"
)

// Failure says why a host could not be read, and what to do about it.
type Failure struct {
	Cause   Cause  `json:"cause"`
	Message string `json:"message"`
	Remedy  string `json:"remedy,omitempty"`
}

func (f *Failure) Error() string { return string(f.Cause) + ": " + f.Message }
