package hostops

import (
	"cmp"
	"errors"
	"sync"
	"time"

	"filippo.io/age"
	"github.com/hashicorp/go-hclog"

	"muster/cluster"
	"muster/hostops/internal/backup"
	"muster/hostops/internal/script"
	"muster/internal/store"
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
	// BackupKeys are files with age identities or a private SSH key. Any of them may open an encrypted backup.
	BackupKeys []string
	// AskSecret asks a person for a passphrase or the sudo password, once for
	// each. It is nil if nobody is there.
	AskSecret func(prompt string) (string, error)
	Logger    hclog.Logger
}

// Dialer shares host keys, the agent, secrets and bastions across a run. It is
// safe for concurrent use.
type Dialer struct {
	sessions *script.Dialer
	backups  *backup.Opener
	logger   hclog.Logger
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
	sessions := &script.Dialer{
		Transport: transport.NewDialer(transport.Options{
			SSHConfig: options.SSHConfig, KnownHosts: options.KnownHosts, AcceptNewHostKeys: options.AcceptNewHostKeys,
			AskSecret: options.AskSecret, Timeout: options.Timeout, Logger: options.Logger,
		}),
		Timeout:      options.Timeout,
		SudoPassword: sync.OnceValues(options.sudoPassword),
	}
	keys := sync.OnceValues(func() ([]age.Identity, error) { return backup.ReadKeys(options.BackupKeys, options.AskSecret) })
	backups := &backup.Opener{Keys: keys, Stores: store.Options{Timeout: options.Timeout}}
	return &Dialer{sessions: sessions, backups: backups, logger: options.Logger}
}

func (o Options) sudoPassword() (string, error) {
	switch {
	case o.SudoPassword != "":
		return o.SudoPassword, nil
	case o.AskSecret == nil:
		return "", errors.New("no password was given")
	}
	return o.AskSecret("sudo password")
}

// Close ends the connections to bastions and to the agent.
func (d *Dialer) Close() { d.sessions.Transport.Close() }

// Logins lists the bastions of a host, and then the host, with ssh_config applied. It contacts nobody.
func (d *Dialer) Logins(c inventory.Connection) ([]cluster.Login, error) {
	return d.sessions.Transport.Logins(c)
}
