package source

import (
	"cmp"
	"fmt"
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
	// sshBooleans has ssh_config's words for those of YAML.
	sshBooleans = map[string]string{"true": "yes", "false": "no"}
)

// setOption takes an ssh_config option from an inventory.
func (f *File) setOption(c *Connection, key, value string, at Position) {
	switch name := strings.ToLower(key); {
	case (name == "proxyjump" || name == "proxycommand") && f.setProxy(c, SSHOption{key, value, at}, f.KeyPath, 0):
	case slices.Contains(optionsThatRun, name):
		c.NeedsProxy = c.NeedsProxy || name == "proxycommand"
		f.Warn(at, key+" is not used: muster runs no command from an inventory. Put it in your ssh_config")
	case isAboutTrust(name, value):
		if !slices.Contains([]string{"yes", "true"}, strings.ToLower(value)) {
			f.Warn(at, key+" is not used: muster always checks host keys. See --accept-new-host-keys")
		}
	case !optionPattern.MatchString(key) || strings.ContainsAny(value, "\n\x00`$;|&"):
		f.Fail(at, fmt.Sprintf("%q is not a plain ssh option", key+"="+value), "put it in your ssh_config")
	case c.Transport != OpenSSH:
		f.Warn(at, key+" is not used with ssh:. Put it in your ssh_config, or use openSSH:")
	default:
		c.Options = Overlay(c.Options, map[string]string{name: cmp.Or(sshBooleans[value], value)})
	}
}

func isAboutTrust(name, value string) bool {
	return slices.Contains(optionsThatTrust, name) || strings.HasSuffix(name, "knownhostsfile") && value == "/dev/null"
}
