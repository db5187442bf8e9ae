package transport

import (
	"maps"
	"net"
	"slices"
	"strconv"
	"strings"

	"muster/cluster"
	"muster/inventory"
)

const maxHops = 9

// resolve applies ssh_config to a target and to its bastions. It opens no key.
func (d *Dialer) resolve(target inventory.Connection) (*Route, error) {
	return d.resolveHop(target, d.configAt(d.options.SSHConfig), 0)
}

func (d *Dialer) resolveHop(target inventory.Connection, config *sshConfig, hops int) (*Route, error) {
	if hops > maxHops {
		return nil, fail(cluster.CauseLocal, "the bastions of %s form a loop; exempt the bastion from ProxyJump in ssh_config", target.Address)
	}
	if target.ConfigPath != "" {
		config = d.configAt(expandHome(target.ConfigPath))
	}
	defaultUser := "root"
	if target.AsOperator || target.Transport == inventory.OpenSSH {
		defaultUser = localUser()
	}
	s, err := config.lookUp(target, defaultUser)
	if err != nil {
		return nil, err
	}
	r := &Route{dialer: d, target: target, settings: s, user: s.user, endpoint: net.JoinHostPort(s.hostName, strconv.Itoa(s.port))}
	r.keyName = strings.ToLower(r.endpoint)
	if alias := s.first("hostkeyalias"); alias != "" {
		r.keyName = net.JoinHostPort(strings.ToLower(alias), "22")
	}
	bastion := target.Bastion
	if bastion == nil {
		bastion = parseJumps(s.expand(s.first("proxyjump")))
	}
	if bastion != nil {
		hop := *bastion
		hop.AsOperator = hop.AsOperator || target.Transport == inventory.OpenSSH
		if r.via, err = d.resolveHop(hop, config, hops+1); err != nil {
			return nil, err
		}
	}
	if target.NeedsProxy && r.via == nil && !r.proxied() {
		return nil, &Error{cluster.CauseLocal, "the inventory reaches " + target.Address + " by a ProxyCommand, which muster does not run",
			"Put that ProxyCommand in your ssh_config."}
	}
	return r, nil
}

func (r *Route) proxied() bool { return r.via == nil && r.settings.first("proxycommand") != "" }

// Logins lists the connections that lead to a target, which is the last. It contacts nobody.
func (d *Dialer) Logins(target inventory.Connection) (logins []cluster.Login, err error) {
	r, err := d.resolve(target)
	for ; err == nil && r != nil; r = r.via {
		s := r.settings
		login := cluster.Login{Address: s.alias, HostName: s.hostName, Port: s.port, User: s.user, Proxied: r.proxied()}
		if keys := s.namedKeys(r.target.KeyPath); len(keys) > 0 {
			login.KeyPath = keys[0]
		}
		logins = slices.Insert(logins, 0, login)
	}
	return logins, err
}

// configAt returns the file at a path, or the user's and the system's for an empty one.
func (d *Dialer) configAt(path string) *sshConfig {
	d.mu.Lock()
	defer d.mu.Unlock()
	if d.configs[path] == nil {
		d.configs[path] = newSSHConfig(path)
	}
	return d.configs[path]
}

// optionValues come before any file, as on the command line of ssh.
func optionValues(options map[string]string) map[string]valueList {
	values := map[string]valueList{}
	for _, keyword := range slices.Sorted(maps.Keys(options)) {
		addValue(values, keyword, []string{options[keyword]})
	}
	return values
}

// parseJumps reads ProxyJump's list into a chain, the last hop first.
func parseJumps(list string) *inventory.Connection {
	var chain *inventory.Connection
	for hop := range strings.SplitSeq(list, ",") {
		if hop = strings.TrimPrefix(strings.TrimSpace(hop), "ssh://"); hop == "" {
			continue
		}
		chain = &inventory.Connection{Address: hop, Bastion: chain, AsOperator: true}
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
