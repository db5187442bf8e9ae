package inventory

import (
	"cmp"
	"fmt"
	"regexp"
	"slices"
	"strings"
)

var (
	// optionsThatRun would let an inventory run a program on the operator's machine.
	optionsThatRun = []string{
		"proxycommand", "localcommand", "permitlocalcommand", "knownhostscommand", "remotecommand",
		"pkcs11provider", "securitykeyprovider", "xauthlocation", "include", "match",
	}
	optionsThatTrust = []string{"stricthostkeychecking", "nohostauthenticationforlocalhost", "checkhostip"}
	// plainJump is the ProxyCommand that people wrote before there was ProxyJump.
	plainJump = regexp.MustCompile(`^ssh(?: -q)?(?: -W \[?%h\]?:%p(?: -q)? ([^-\s]\S*)| ([^-\s]\S*) -W \[?%h\]?:%p(?: -q)?)$`)
)

// setOption takes an ssh_config option from an inventory.
func (f *file) setOption(c *Connection, key, value string, at Position) {
	switch name, jump := strings.ToLower(key), plainJump.FindStringSubmatch(value); {
	case name == "proxyjump":
		c.Bastion = f.jumps(value, at)
	case name == "proxycommand" && jump != nil:
		c.Bastion = f.jumps(jump[1]+jump[2], at)
	case slices.Contains(optionsThatRun, name):
		f.warn(at, key+" is not used: muster runs no command from an inventory. Put it in your ssh_config")
	case slices.Contains(optionsThatTrust, name) || name == "userknownhostsfile" && value == "/dev/null":
		if !slices.Contains([]string{"yes", "true"}, strings.ToLower(value)) {
			f.warn(at, key+" is not used: muster always checks host keys. See --accept-new-host-keys")
		}
	case !optionPattern.MatchString(key) || strings.ContainsAny(value, "\n\x00`$;|&"):
		f.fail(at, fmt.Sprintf("%q is no plain ssh option", key+"="+value), "put it in your ssh_config")
	case c.Transport != OpenSSH:
		f.warn(at, key+" is not used with ssh:. Put it in your ssh_config, or use openSSH:")
	default:
		c.Options = overlay(c.Options, map[string]string{name: cmp.Or(map[string]string{"true": "yes", "false": "no"}[value], value)})
	}
}
