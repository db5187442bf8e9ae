package inventory

import (
	"cmp"
	"fmt"
	"net"
	"net/netip"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
)

const maxBastions = 8

// These keep addresses and users from being read as options or as shell by
// ssh, or by a ProxyCommand that is handed them.
var (
	hostPattern   = regexp.MustCompile(`^[A-Za-z0-9_][A-Za-z0-9_.+-]*$`)
	userPattern   = regexp.MustCompile(`^[\pL\pN_][\pL\pN_.@+\\-]*$`)
	optionPattern = regexp.MustCompile(`^[A-Za-z0-9]+$`)
)

var connectionKeys = map[Transport][]string{
	SSH:     {"address", "port", "user", "keyPath", "hostKey", "bastion"},
	OpenSSH: {"address", "port", "user", "keyPath", "configPath", "options", "disableMultiplexing"},
}

// readConnection reads whichever of the keys ssh, openSSH and localhost a host has, in k0sctl's syntax.
// The transport is empty if it has none, so that a typing mistake never selects the local machine.
func readConnection(host fields, strict bool) Connection {
	var found []Connection
	for _, transport := range []Transport{SSH, OpenSSH} {
		if block := host.get(string(transport)); !block.absent() {
			found = append(found, readBlock(block, transport, strict, 0))
		}
	}
	local := host.get(string(Localhost))
	if local.isMap() {
		settings := local.fields()
		if strict {
			settings.only("enabled")
		}
		local = settings.get("enabled")
	}
	if local.flag() {
		found = append(found, Connection{Transport: Localhost, Address: "127.0.0.1"})
	}
	if len(found) > 1 {
		host.fail("this host has more than one of ssh, openSSH and localhost", "keep one")
	}
	if len(found) == 0 {
		return Connection{}
	}
	return found[0]
}

func readBlock(block node, transport Transport, strict bool, depth int) Connection {
	f := block.fields()
	if strict {
		f.only(connectionKeys[transport]...)
	}
	c := readLogin(f, "port", "keyPath")
	c.Transport = transport
	c.HostKey = f.get("hostKey").text()
	c.ConfigPath = f.file.localPath(f.get("configPath").text())
	switch bastion := f.get("bastion"); {
	case bastion.absent():
	case depth == maxBastions:
		bastion.fail(fmt.Sprintf("more than %d bastions in a row", maxBastions), "remove the loop")
	case bastion.isMap():
		c.Bastion = new(readBlock(bastion, SSH, strict, depth+1))
		bastion.requireAddress(*c.Bastion)
	default:
		c.Bastion = f.file.jumps(bastion.text(), bastion.position())
	}
	// The login comes first, since a ProxyCommand may refer to the user.
	options := slices.DeleteFunc(f.get("options").entries(), func(option entry) bool {
		return f.file.setLogin(&c, sshOption{option.key, option.value.text(), option.value.position()}, f.file.localPath)
	})
	for _, option := range options {
		if strings.EqualFold(option.key, "HostName") && transport == SSH {
			c.Address = f.file.target(option.value.text(), option.value.position()).Address
		} else {
			f.file.setOption(&c, option.key, option.value.text(), option.value.position())
		}
	}
	return c
}

// readLogin reads address, user, port and key, under the given names for the
// last two.
func readLogin(f fields, portKey, keyPathKey string) Connection {
	c := f.file.target(f.get("address").text(), f.get("address").position())
	c.Port = cmp.Or(f.get(portKey).port(), c.Port)
	c.User = cmp.Or(f.file.user(f.get("user").text(), f.get("user").position()), c.User)
	c.KeyPath = f.file.keyPath(f.get(keyPathKey).optional())
	return c
}

// requireAddress records an error for a missing address, unless the last error already explains why it is missing.
func (n node) requireAddress(c Connection) {
	last := len(n.file.errs) - 1
	explained := last >= 0 && n.file.errs[last].File == n.file.path && n.file.errs[last].Line >= n.line
	if c.Address == "" && !explained {
		n.fail("there is no address here", "add one, as in `ssh: {address: 192.0.2.11}`")
	}
}

// target reads [user@]host[:port]. An IPv6 address needs brackets only with a port.
func (l *loader) target(text string, at Position) Connection {
	c := Connection{Transport: SSH}
	if text == "" {
		return c
	}
	address := strings.TrimPrefix(text, "ssh://")
	if i := strings.LastIndex(address, "@"); i >= 0 {
		c.User = l.user(address[:i], at)
		address = address[i+1:]
	}
	if host, port, err := net.SplitHostPort(address); err == nil && !templateMark.MatchString(address) {
		address = host
		c.Port = l.port(port, at)
	}
	ip, err := netip.ParseAddr(strings.TrimSuffix(strings.TrimPrefix(address, "["), "]"))
	switch {
	case err == nil && (ip.Zone() == "" || hostPattern.MatchString(ip.Zone())):
		c.Address = ip.String()
	case templateMark.MatchString(text) || strings.ContainsAny(text, "<$"):
		l.fail(at, fmt.Sprintf("the address %q is an unrendered template", text), "render the file first, or write the address out")
	case len(address) > 253 || !hostPattern.MatchString(address) || strings.Trim(address, "0123456789.") == "":
		l.fail(at, fmt.Sprintf("%q is not a host name or an IP address", text), "write it as host, user@host or user@host:port")
	default:
		c.Address = address
	}
	return c
}

func (l *loader) user(text string, at Position) string {
	switch {
	case templateMark.MatchString(text):
		l.fail(at, fmt.Sprintf("the user %q is an unrendered template", text), "render the file first, or write the user out")
	case len(text) > 255 || text != "" && !userPattern.MatchString(text):
		l.fail(at, fmt.Sprintf("%q is not a valid user name", text), "use letters, digits and . _ @ -")
	default:
		return text
	}
	return ""
}

// jumps reads a ProxyJump list into a chain of bastions, the last hop first.
func (l *loader) jumps(list string, at Position) *Connection {
	var chain *Connection
	for i, hop := range strings.Split(list, ",") {
		if i == maxBastions {
			l.fail(at, fmt.Sprintf("more than %d bastions in a row", maxBastions), "remove some")
			break
		}
		if hop = strings.TrimSpace(hop); hop != "" && hop != "none" {
			next := l.target(hop, at)
			next.Bastion = chain
			chain = &next
		}
	}
	return chain
}

// keyPath returns the path of a private key. Given a .pub file, it means the private key beside that.
func (f *file) keyPath(text string) string { return f.localPath(strings.TrimSuffix(text, ".pub")) }

// localPath looks for a relative path beside the inventory first. k0sctl is
// run from there, but muster is often run from above many such folders.
func (f *file) localPath(path string) string {
	if path == "" || filepath.IsAbs(path) || strings.HasPrefix(path, "~") {
		return path
	}
	beside := filepath.Join(filepath.Dir(f.path), path)
	if exists(beside) || exists(beside+".pub") {
		return beside
	}
	return path
}
