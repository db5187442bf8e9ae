// Package hostops is all that touches a host. A [Reader] only looks, so an
// audit or a dry run cannot change anything. A [Changer] acts, and only while
// it holds the host's lock.
package hostops

import (
	"cmp"
	"errors"
	"sync"
	"time"

	"github.com/hashicorp/go-hclog"

	"muster/internal/transport"
	"muster/inventory"
)

// DefaultTimeout is how long one host's probe may take unless told otherwise.
const DefaultTimeout = 30 * time.Second

// Options apply to every host of a run. The zero value does as ssh would.
type Options struct {
	// SSHConfig and KnownHosts replace the user's and the system's files.
	SSHConfig, KnownHosts string
	// AcceptNewHostKeys records the key of a host that has none on record. A
	// changed key is never accepted.
	AcceptNewHostKeys bool
	// Timeout bounds one host's probe, login included.
	Timeout time.Duration
	// SudoPassword is sent only to hosts that ask for one.
	SudoPassword string
	// AskSecret asks a person for a passphrase or the sudo password, once for
	// each. It is nil if nobody is there.
	AskSecret func(prompt string) (string, error)
	Logger    hclog.Logger
}

// Dialer shares host keys, the agent, secrets and bastions across a run. It is
// safe for concurrent use.
type Dialer struct {
	options      Options
	transport    *transport.Dialer
	sudoPassword func() (string, error)
	managing     sync.Mutex
}

// NewDialer connects to nothing yet. Close it when the run is over.
func NewDialer(options Options) *Dialer {
	options.Timeout = cmp.Or(options.Timeout, DefaultTimeout)
	if options.Logger == nil {
		options.Logger = hclog.NewNullLogger()
	}
	if ask := options.AskSecret; ask != nil {
		var oneAtATime sync.Mutex
		options.AskSecret = func(prompt string) (string, error) {
			oneAtATime.Lock()
			defer oneAtATime.Unlock()
			return ask(prompt)
		}
	}
	return &Dialer{
		options: options,
		transport: transport.NewDialer(transport.Options{
			SSHConfig: options.SSHConfig, KnownHosts: options.KnownHosts, AcceptNewHostKeys: options.AcceptNewHostKeys,
			AskSecret: options.AskSecret, Timeout: options.Timeout, Logger: options.Logger,
		}),
		sudoPassword: sync.OnceValues(func() (string, error) {
			switch {
			case options.SudoPassword != "":
				return options.SudoPassword, nil
			case options.AskSecret == nil:
				return "", errors.New("no password was given")
			}
			return options.AskSecret("sudo password")
		}),
	}
}

// Close ends the connections to bastions and to the agent.
func (d *Dialer) Close() { d.transport.Close() }

// commandSeconds bounds each command of a probe. Several may hang on one host,
// and the probe must still come back with the rest.
func (d *Dialer) commandSeconds() int { return max(1, int(d.options.Timeout.Seconds())/5) }

func targetOf(c inventory.Connection) transport.Target {
	t := transport.Target{
		Kind:    map[inventory.Transport]transport.Kind{inventory.OpenSSH: transport.OpenSSH, inventory.Localhost: transport.Local}[c.Transport],
		Address: c.Address, Port: c.Port, User: c.User, KeyPath: c.KeyPath, HostKey: c.HostKey,
		ConfigPath: c.ConfigPath, Options: c.Options,
	}
	if c.Bastion != nil {
		t.Bastion = new(targetOf(*c.Bastion))
	}
	return t
}
