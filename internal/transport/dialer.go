package transport

import (
	"cmp"
	"context"
	"fmt"
	"net"
	"os/user"
	"strconv"
	"strings"
	"sync"
	"time"

	"github.com/hashicorp/go-hclog"
	"golang.org/x/crypto/ssh"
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
	config   *sshConfig
	keys     *keyring
	hostKeys memo[*hostKeys]
	// processes bounds the ssh programs that run at once, each some megabytes.
	processes chan struct{}

	mu       sync.Mutex
	bastions map[string]*bastion
}

// NewDialer reads nothing and connects to nothing yet.
func NewDialer(options Options) *Dialer {
	logRigTo(options.Logger)
	return &Dialer{
		options: options, config: newSSHConfig(options.SSHConfig), keys: &keyring{ask: options.AskSecret},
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
	d.config.close()
}

// A Route is a target with ssh_config applied and its keys unlocked.
type Route struct {
	dialer *Dialer
	target Target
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

const maxHops = 9

// Route does all that may have to wait for a person, so call it before a
// deadline starts.
func (d *Dialer) Route(target Target) (*Route, error) { return d.route(target, "root", 0) }

func (d *Dialer) route(target Target, defaultUser string, hops int) (*Route, error) {
	r := &Route{dialer: d, target: target}
	if target.Kind != Native {
		return r, nil
	}
	if hops > maxHops {
		return nil, fail(LocalFault, "the bastions of %s form a loop; exempt the bastion from ProxyJump in ssh_config", target.Address)
	}
	var err error
	if r.settings, err = d.config.lookUp(target, defaultUser); err != nil {
		return nil, err
	}
	s := r.settings
	r.user, r.endpoint = s.user, net.JoinHostPort(s.hostName, strconv.Itoa(s.port))
	r.keyName = strings.ToLower(r.endpoint)
	if alias := s.first("hostkeyalias"); alias != "" {
		r.keyName = net.JoinHostPort(strings.ToLower(alias), "22")
	}
	bastion, bastionUser := target.Bastion, "root"
	if bastion == nil {
		bastion, bastionUser = parseJumps(s.expand(s.first("proxyjump"))), localUser()
	}
	if bastion != nil {
		if r.via, err = d.route(*bastion, bastionUser, hops+1); err != nil {
			return nil, err
		}
	}
	// What only OpenSSH can do is left to it, for the whole route.
	if bastion == nil && s.first("proxycommand") != "" || s.first("pkcs11provider") != "" || r.via != nil && r.via.target.Kind == OpenSSH {
		r.target.Kind, r.target.User = OpenSSH, r.user
		return r, nil
	}
	if r.hostKeys, err = d.hostKeysFor(r); err != nil {
		return nil, err
	}
	r.signers, r.keyProblems = d.keys.signers(target.KeyPath, s)
	return r, nil
}

// Dial connects and logs in, within ctx.
func (r *Route) Dial(ctx context.Context) (Conn, error) {
	if r.target.Kind != Native {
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

// parseJumps reads ProxyJump's list into a chain, the last hop first.
func parseJumps(list string) *Target {
	var chain *Target
	for hop := range strings.SplitSeq(list, ",") {
		if hop = strings.TrimPrefix(strings.TrimSpace(hop), "ssh://"); hop == "" {
			continue
		}
		chain = &Target{Address: hop, Bastion: chain}
		if i := strings.LastIndex(hop, "@"); i >= 0 {
			chain.User, chain.Address = hop[:i], hop[i+1:]
		}
		if host, port, err := net.SplitHostPort(chain.Address); err == nil {
			chain.Address = host
			chain.Port, _ = strconv.Atoi(port)
		}
		chain.Address = strings.Trim(chain.Address, "[]")
	}
	return chain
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
