package transport

import (
	"cmp"
	"context"
	"fmt"
	"os/user"
	"sync"
	"time"

	"github.com/hashicorp/go-hclog"
	"golang.org/x/crypto/ssh"

	"muster/inventory"
)

// Options apply to every host of a run.
type Options struct {
	// SSHConfig and KnownHosts replace the user's and the system's files.
	SSHConfig, KnownHosts string
	AcceptNewHostKeys     bool
	// AskSecret asks the user for a passphrase; nil if nobody is there.
	AskSecret func(prompt string) (string, error)
	// Timeout bounds the connection to a bastion, which no one host owns.
	Timeout time.Duration
	Logger  hclog.Logger
}

// Dialer shares ssh_config, host keys, the agent, unlocked keys and bastions
// across a run.
type Dialer struct {
	options  Options
	keys     *keyring
	hostKeys memo[*hostKeys]
	// processes bounds the ssh programs that run at once, each some megabytes.
	processes chan struct{}

	mu       sync.Mutex
	bastions map[string]*bastion
	configs  map[string]*sshConfig
	// behindBastions has the names in known_hosts of the hosts that this run reaches through a bastion.
	behindBastions sync.Map
}

// NewDialer reads nothing and connects to nothing yet.
func NewDialer(options Options) *Dialer {
	return &Dialer{
		options: options, configs: map[string]*sshConfig{}, keys: &keyring{ask: options.AskSecret},
		processes: make(chan struct{}, 64), bastions: map[string]*bastion{},
	}
}

// Close ends the shared connections.
func (d *Dialer) Close() {
	d.mu.Lock()
	defer d.mu.Unlock()
	for _, b := range d.bastions {
		b.close()
	}
	d.keys.close()
	for _, config := range d.configs {
		config.close()
	}
}

// A Route is a target with ssh_config applied and its keys unlocked.
type Route struct {
	dialer *Dialer
	target inventory.Connection
	// endpoint is host:port; keyName is the same under any HostKeyAlias.
	endpoint, keyName string
	user              string
	settings          settings
	signers           []ssh.Signer
	// keyProblems say why a key is not among the signers.
	keyProblems []string
	hostKeys    *hostKeys
	via         *Route
}

// Route applies ssh_config and unlocks the keys. It may ask for a passphrase,
// so call it before a deadline starts.
func (d *Dialer) Route(target inventory.Connection) (*Route, error) {
	if !isNative(target) && !target.NeedsProxy {
		return &Route{dialer: d, target: target}, nil
	}
	r, err := d.resolve(target)
	if err != nil || !isNative(target) {
		return r, err
	}
	// What only OpenSSH can do is left to it, for the whole route.
	for hop := r; hop != nil; hop = hop.via {
		if hop.target.Transport == inventory.OpenSSH || hop.proxied() || hop.settings.first("pkcs11provider") != "" {
			r.target.Transport, r.target.User = inventory.OpenSSH, r.user
			return r, nil
		}
	}
	return r, r.openKeys()
}

// isNative reports whether muster's own SSH client makes the connection, as it does unless the inventory names another way.
func isNative(c inventory.Connection) bool {
	return c.Transport != inventory.OpenSSH && c.Transport != inventory.Localhost
}

// openKeys begins with the first bastion, whose passphrase is needed first.
func (r *Route) openKeys() (err error) {
	if r.via != nil {
		r.dialer.behindBastions.Store(r.keyName, true)
		if err := r.via.openKeys(); err != nil {
			return err
		}
	}
	if r.hostKeys, err = r.dialer.hostKeysFor(r); err == nil {
		r.signers, r.keyProblems = r.dialer.keys.signers(r.target.KeyPath, r.settings)
	}
	return err
}

// Dial connects and logs in, within ctx.
func (r *Route) Dial(ctx context.Context) (Conn, error) {
	if !isNative(r.target) {
		return r.external()
	}
	client, err := r.login(ctx)
	if err != nil {
		return nil, err
	}
	return newNativeConn(client), nil
}

func (r *Route) String() string {
	name := fmt.Sprintf("%s@%s", r.user, r.endpoint)
	if r.via != nil {
		name += " via " + r.via.String()
	}
	return name
}

var localUser = sync.OnceValue(func() string {
	u, _ := user.Current()
	return cmp.Or(u, &user.User{Username: "root"}).Username
})

// A memo computes each key's value once, however many hosts ask at a time.
type memo[V any] struct {
	mu     sync.Mutex
	values map[string]func() (V, error)
}

func (m *memo[V]) get(key string, compute func() (V, error)) (V, error) {
	m.mu.Lock()
	if m.values == nil {
		m.values = map[string]func() (V, error){}
	}
	if m.values[key] == nil {
		m.values[key] = sync.OnceValues(compute)
	}
	once := m.values[key]
	m.mu.Unlock()
	return once()
}
