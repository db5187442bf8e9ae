package inventory

import (
	"cmp"
	"fmt"
	"strings"

	"github.com/google/shlex"
)

// host turns Ansible's connection variables into ours.
func (a *ansible) host(name string, h *ansibleHost, inherited variables) Host {
	get := func(keys ...string) variable {
		for _, vars := range []variables{h.vars, inherited} {
			for _, key := range keys {
				if v, ok := vars[key]; ok {
					v.value = strings.NewReplacer("{{ inventory_hostname }}", name, "{{inventory_hostname}}", name).Replace(v.value)
					return v
				}
			}
		}
		return variable{at: h.at}
	}
	address := get("ansible_host", "ansible_ssh_host")
	port := get("ansible_port", "ansible_ssh_port")
	user := get("ansible_user", "ansible_ssh_user")
	c := a.target(cmp.Or(address.value, name), address.at)
	if address.value != "" && strings.Count(name, ":") == 1 {
		_, namedPort, _ := strings.Cut(name, ":")
		c.Port = a.port(namedPort, h.at)
	}
	c.Port, c.User = cmp.Or(c.Port, a.port(port.value, port.at)), cmp.Or(a.user(user.value, user.at), c.User)
	if key := get("ansible_ssh_private_key_file", "ansible_private_key_file"); templateMark.MatchString(key.value) {
		a.warn(key.at, "the key path is a template, and is not used")
	} else {
		c.KeyPath = a.keyPath(key.value)
	}
	for _, key := range []string{"ansible_ssh_common_args", "ansible_ssh_extra_args"} {
		a.applySSHArgs(&c, get(key))
	}
	switch connection := get("ansible_connection"); connection.value {
	case "", "ssh", "smart", "paramiko", "ansible.builtin.ssh":
	case "local":
		c = Connection{Transport: Localhost, Address: "127.0.0.1"}
	default:
		a.fail(connection.at, fmt.Sprintf("%s is reached by %q", name, connection.value), "muster needs SSH to a controller")
	}
	return Host{Connection: c, Source: h.at}
}

// applySSHArgs takes -J, -F and -o from arguments that were meant for ssh.
func (a *ansible) applySSHArgs(c *Connection, args variable) {
	if args.value == "" {
		return
	}
	words, err := shlex.Split(args.value)
	if err != nil || templateMark.MatchString(args.value) {
		a.fail(args.at, "these ssh arguments are an unrendered template, or badly quoted",
			"write them out, or move them to your ssh_config")
		return
	}
	// Options are kept, and the transport is changed, only if some are left over.
	c.Transport = OpenSSH
	for i := 0; i < len(words); i++ {
		flag, value := words[i][:min(2, len(words[i]))], words[i][min(2, len(words[i])):]
		if value == "" && i+1 < len(words) && (flag == "-o" || flag == "-J" || flag == "-F") {
			i++
			value = words[i]
		}
		switch flag {
		case "-o":
			key, setting, _ := strings.Cut(value, "=")
			a.setOption(c, key, setting, args.at)
		case "-J":
			c.Bastion = a.jumps(value, args.at)
		case "-F":
			c.ConfigPath = a.localPath(value)
		default:
			a.warn(args.at, fmt.Sprintf("the ssh argument %q is not used", words[i]))
		}
	}
	if len(c.Options) == 0 && c.ConfigPath == "" {
		c.Transport = SSH
	}
}
