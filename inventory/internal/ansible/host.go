package ansible

import (
	"cmp"
	"fmt"
	"net/netip"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"muster/inventory/internal/source"
)

// resolver takes the folders of the inventory's files, the innermost last.
func (a *ansible) resolver(folders []string) *resolver {
	r := &resolver{ansible: a, project: a.reader.projectOf(folders[len(folders)-1]), folders: folders, inherited: map[string][]variables{}}
	if r.playbooks != "" {
		r.folders = append(r.folders, r.playbooks)
	}
	return r
}

// cluster makes one cluster of the hosts in the controller groups.
func (a *ansible) cluster(folders []string) source.Cluster {
	plane, etcdOnly := a.controllers()
	c := a.clusterOf(plane, etcdOnly, folders)
	// With --group, one file may hold several clusters, and nothing says whose the workers are.
	if len(a.Groups) == 0 {
		a.addWorkers(&c, folders)
		a.warnOfOtherControllers(slices.Concat(plane, etcdOnly))
	}
	return c
}

func (a *ansible) addWorkers(c *source.Cluster, folders []string) {
	r := a.resolver(folders)
	// The workers' variables must not use up what the next cluster of the file may spend.
	defer func(visits int) { a.Visits = visits }(a.Visits)
	groups := a.groupsThat(workerGroups.MatchString)
	for _, name := range a.hostsOf(groups) {
		c.AddWorker(a.File, a.hosts[name].at, func() source.Host {
			if a.Visits > source.MaxVisits {
				a.Fail(c.Source, "its variables are too many to work out", "split the inventory")
				return source.Host{}
			}
			return r.scopeOf(name).host()
		})
	}
}

func (a *ansible) clusterOf(plane, etcdOnly, folders []string) source.Cluster {
	r := a.resolver(folders)
	c := source.Cluster{Source: source.Position{File: a.Path, Line: 1}, Format: source.AnsibleFormat}
	onPlane := map[string]bool{}
	for i, name := range slices.Concat(plane, etcdOnly) {
		if a.Visits > source.MaxVisits && len(a.Errs) == 0 {
			a.Fail(c.Source, "its variables are too many to work out", "split the inventory")
		}
		if a.Full() || a.Visits > source.MaxVisits {
			break
		}
		h := r.scopeOf(name).host()
		// One machine may be cp1 in one group, and etcd1 in the other.
		if i >= len(plane) && onPlane[h.Route()] {
			continue
		}
		if i < len(plane) && len(etcdOnly) > 0 {
			onPlane[h.Route()] = true
		}
		c.Hosts = append(c.Hosts, h)
	}
	return c
}

// kubesprayBastion returns the host or group called "bastion", through which Kubespray connects without any ProxyJump.
func (a *ansible) kubesprayBastion() string {
	switch g := a.groups["bastion"]; {
	case !a.isKubespray():
	case a.hosts["bastion"] != nil:
		return "bastion"
	case g != nil && len(g.hosts) > 0:
		return g.hosts[0]
	}
	return ""
}

func (a *ansible) isKubespray() bool {
	return a.groups["kube_control_plane"] != nil || a.groups["kube-master"] != nil || a.groups["kube_master"] != nil
}

// A setting is a variable about connecting, with its template worked out.
type setting struct {
	name, text string
	at         source.Position
	err        error
	// fromConfig is set if no inventory variable gives the value, so that a flag may override it.
	fromConfig bool
}

// setting evaluates a variable that has several names. As in Ansible, the last name that is set wins, at whatever level.
func (s *scope) setting(names ...string) setting {
	found := setting{name: names[0], at: s.at, fromConfig: true}
	v, set := s.config[names[0]]
	for _, name := range names {
		if own, has := s.find(name); has {
			v, set = own, true
			found.name = name
			found.fromConfig = false
		}
	}
	if set {
		found.at = v.at
		found.text, found.err = s.textOf(v, 0)
	}
	return found
}

// orFlag applies a flag of muster's. It overrides ansible.cfg, but an inventory variable only if that is empty or cannot be evaluated.
func (found setting) orFlag(flag string) setting {
	if flag != "" && (found.fromConfig || found.err != nil || found.text == "") {
		found.text = flag
		found.err = nil
	}
	return found
}

const writeItOut = "define what it needs, or write its value out"

// need returns a setting's text, and records an error if it could not be evaluated.
func (s *scope) need(found setting, fix string) string {
	if found.err != nil {
		s.Fail(found.at, fmt.Sprintf("cannot work out %s: %v", found.name, found.err), fix)
	}
	return found.text
}

// sshArgumentVariables are in the order of ssh's command line, where the first value of an option wins.
var sshArgumentVariables = []string{"ansible_ssh_args", "ansible_ssh_common_args", "ansible_ssh_extra_args"}

// host turns Ansible's connection variables into ours.
func (s *scope) host() source.Host {
	h := source.Host{Source: s.at}
	connection := s.setting("ansible_connection")
	plugin := s.need(connection, writeItOut)
	switch strings.TrimPrefix(strings.TrimPrefix(plugin, "ansible.builtin."), "ansible.legacy.") {
	case "", "ssh", "smart", "paramiko", "paramiko_ssh":
		h.Connection = s.connection(true)
	case "local":
		h.Connection = source.Connection{Transport: source.Localhost, Address: "127.0.0.1"}
	default:
		s.Fail(connection.at, fmt.Sprintf("%s is reached by %q", s.name, plugin), "muster needs SSH to a controller")
	}
	if s.isKubespray() {
		if address, err := netip.ParseAddr(s.setting("ip", "access_ip", "etcd_access_address").text); err == nil {
			h.PrivateAddress = address.String()
		}
	}
	return h
}

func (s *scope) connection(mayJump bool) source.Connection {
	address := s.setting("ansible_host", "ansible_ssh_host")
	text := s.need(address, writeItOut)
	if address.err != nil {
		return source.Connection{}
	}
	listed := s.ParseTarget(cmp.Or(text, s.name), address.at)
	options := s.sshArguments(sshArgumentVariables[0])
	options = append(options, s.login()...)
	for _, name := range sshArgumentVariables[1:] {
		options = append(options, s.sshArguments(name)...)
	}
	if proxy := s.setting("ansible_paramiko_proxy_command"); strings.Contains(s.setting("ansible_connection").text, "paramiko") {
		options = append(options, source.SSHOption{Key: "ProxyCommand", Value: s.need(proxy, writeItOut), At: proxy.at})
	}
	if program := s.setting("ansible_ssh_executable"); program.err != nil || program.text != "" && filepath.Base(program.text) != "ssh" {
		s.Fail(program.at, fmt.Sprintf("%s is reached through a program of its own, which muster does not run", s.name),
			source.RouteInSSHConfig)
	}
	options = slices.DeleteFunc(options, func(o source.SSHOption) bool { return o.Value == "" })
	c, routed := s.WithOptions(source.Connection{Transport: source.SSH, Address: listed.Address, Port: listed.Port}, options, s.localFile)
	c.User = cmp.Or(c.User, listed.User)
	if vault, hidden := s.find(encryptedFile); hidden && c.User == "" && s.setting("ansible_user", "ansible_ssh_user").err == nil {
		s.Fail(vault.at, "this file is encrypted, and no other names the user to log in as",
			"pass --user, or give muster the output of `ansible-inventory --list --ask-vault-pass`")
	}
	if name := s.kubesprayBastion(); name != "" && name != s.name && mayJump && !routed && c.ConfigPath == "" {
		bastion := s.scopeOf(name).connection(false)
		bastion.KeyPath = cmp.Or(bastion.KeyPath, c.KeyPath)
		bastion.AsOperator = true
		c.Bastion = &bastion
	}
	return c
}

// login gives the options that Ansible makes of the port, the key and the user.
func (s *scope) login() []source.SSHOption {
	port := s.setting("ansible_port", "ansible_ssh_port")
	user := s.setting("ansible_user", "ansible_ssh_user").orFlag(s.User)
	key := s.setting("ansible_private_key_file", "ansible_ssh_private_key_file").orFlag(s.IdentityFile)
	// A missing key is only a warning: it cannot lead to the wrong machine or account, and ssh-agent may hold it.
	if key.err != nil {
		s.Warn(key.at, fmt.Sprintf("%s is not used: %v. See --identity-file", key.name, key.err))
	}
	return []source.SSHOption{
		{Key: "Port", Value: s.need(port, writeItOut), At: port.at},
		{Key: "IdentityFile", Value: key.text, At: key.at},
		{Key: "User", Value: s.need(user, "pass --user, "+writeItOut), At: user.at},
	}
}

func (s *scope) sshArguments(name string) []source.SSHOption {
	args := s.setting(name)
	if s.need(args, "write its value out, or "+source.RouteInSSHConfig) == "" {
		return nil
	}
	options, operands, err := source.ParseSSHArguments(args.text, args.at)
	s.Visits += len(args.text)/bytesPerVisit + visitsPerOption*len(options)
	if err != nil || len(operands) > 0 {
		s.Fail(args.at, name+" is badly quoted, or has a word that is no option of ssh", "quote a ProxyCommand as a whole")
		return nil
	}
	return options
}

// localFile looks where Ansible would be run, and then beside the inventory.
func (s *scope) localFile(path string) string {
	if strings.Contains(path, "$") {
		path = os.Expand(path, s.reader.getenv)
	}
	if inRoot := filepath.Join(s.root, path); s.root != "" && !filepath.IsAbs(path) && !strings.HasPrefix(path, "~") &&
		source.Exists(inRoot) {
		return inRoot
	}
	return (&source.File{Path: s.at.File}).LocalPath(path)
}
