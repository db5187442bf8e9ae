package plan

import (
	"muster/cluster"
	"muster/internal/op"
)

// A Hop is one change of version, as a step of upgrade or of rollback knows it.
type Hop struct {
	// To is the version of k0s. Without a part such as +k0s.1, any build of that release will do.
	To string `json:"to"`
	// Back is set in rollback.
	Back bool `json:"back,omitempty"`
	// Hosts are those that the step works on, or judges.
	Hosts []HopHost `json:"hosts"`
	// CA is the cluster's Kubernetes CA. A listed worker with another one belongs to another cluster.
	CA cluster.Fingerprint `json:"ca,omitempty"`

	// Path and Accepted are for the verdict: the versions from To on, and the findings that an ignore rule accepts.
	Path            []string `json:"path,omitempty"`
	Accepted        []Code   `json:"accepted,omitempty"`
	ControllersOnly bool     `json:"controllersOnly,omitempty"`
	// Backups, EncryptTo and Plaintext are for the backup. Backups is empty for the folder under --state-dir.
	Backups   string   `json:"backups,omitempty"`
	EncryptTo []string `json:"encryptTo,omitempty"`
	Plaintext bool     `json:"plaintext,omitempty"`
	// Asset is the file that the step sends.
	Asset        *op.Asset `json:"asset,omitempty"`
	DrainSeconds int       `json:"drainSeconds,omitempty"`
}

// A HopHost is a controller or a worker whose version is to change.
type HopHost struct {
	ID     cluster.HostID `json:"id"`
	Worker bool           `json:"worker,omitempty"`
	// From is the version that it has before that change.
	From string `json:"from,omitempty"`
	// SHA256 is that of the binary that it is to get. It is empty if the host has kept that binary itself.
	SHA256 string `json:"sha256,omitempty"`
}

// Workers lists those of the step's hosts that are no controllers.
func (hop Hop) Workers() (ids []cluster.HostID) {
	for _, h := range hop.Hosts {
		if h.Worker {
			ids = append(ids, h.ID)
		}
	}
	return ids
}

// A Build is one binary of k0s.
type Build struct{ Version, Arch string }
