package script

import (
	"sync"
	"time"

	"muster/internal/transport"
	"muster/inventory"
)

// Dialer is what all sessions of a run share.
type Dialer struct {
	Transport *transport.Dialer
	// Timeout bounds one look at a host, login included.
	Timeout      time.Duration
	SudoPassword func() (string, error)
	// Prompting is held while a program on this machine runs that may ask the
	// operator to sign on, so that the operator is asked only once.
	Prompting sync.Mutex
}

// Session returns a session that connects at its first use.
func (d *Dialer) Session(host inventory.Host) *Session { return &Session{Dialer: d, host: host} }

// CommandSeconds bounds each command of a probe. Several may hang on one host,
// and the probe must still come back with the rest.
func (d *Dialer) CommandSeconds() int { return max(1, int(d.Timeout.Seconds())/5) }

// CommandLimit is [Dialer.CommandSeconds] as a duration.
func (d *Dialer) CommandLimit() time.Duration { return time.Duration(d.CommandSeconds()) * time.Second }
