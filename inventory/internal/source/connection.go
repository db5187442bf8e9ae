package source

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

// ReadConnection reads whichever of the keys ssh, openSSH and localhost a host has, in k0sctl's syntax.
// The transport is empty if it has none, so that a typing mistake never selects the local machine.
func ReadConnection(host Fields, strict bool) Connection {
	var found []Connection
	for _, transport := range []Transport{SSH, OpenSSH} {
		if block := host.Get(string(transport)); !block.Absent() {
			found = append(found, readBlock(block, transport, strict, 0))
		}
	}
	local := host.Get(string(Localhost))
	if local.IsMap() {
		settings := local.Fields()
		if strict {
			settings.Only("enabled")
		}
		local = settings.Get("enabled")
	}
	if local.Flag() {
		found = append(found, Connection{Transport: Localhost, Address: "127.0.0.1"})
	}
	if len(found) > 1 {
		host.Fail("this host has more than one of ssh, openSSH and localhost", "keep one")
	}
	if len(found) == 0 {
		return Connection{}
	}
	return found[0]
}

func readBlock(block Node, transport Transport, strict bool, depth int) Connection {
	f := block.Fields()
	if strict {
		f.Only(connectionKeys[transport]...)
	}
	c := ReadLogin(f, "port", "keyPath")
	c.Transport = transport
	c.HostKey = f.Get("hostKey").Text()
	c.ConfigPath = f.File.LocalPath(f.Get("configPath").Text())
	switch bastion := f.Get("bastion"); {
	case bastion.Absent():
	case depth == maxBastions:
		bastion.Fail(fmt.Sprintf("more than %d bastions in a row", maxBastions), "remove the loop")
	case bastion.IsMap():
		c.Bastion = new(readBlock(bastion, SSH, strict, depth+1))
		bastion.RequireAddress(*c.Bastion)
	default:
		c.Bastion = f.File.jumps(bastion.Text(), bastion.Position())
	}
	// The login comes first, since a ProxyCommand may refer to the user.
	options := slices.DeleteFunc(f.Get("options").Entries(), func(option Entry) bool {
		return f.File.setLogin(&c, SSHOption{option.Key, option.Value.Text(), option.Value.Position()}, f.File.LocalPath)
	})
	for _, option := range options {
		if strings.EqualFold(option.Key, "HostName") && transport == SSH {
			c.Address = f.File.ParseTarget(option.Value.Text(), option.Value.Position()).Address
		} else {
			f.File.setOption(&c, option.Key, option.Value.Text(), option.Value.Position())
		}
	}
	return c
}

// ReadLogin reads address, user, port and key, under the given names for the
// last two.
func ReadLogin(f Fields, portKey, keyPathKey string) Connection {
	c := f.File.ParseTarget(f.Get("address").Text(), f.Get("address").Position())
	c.Port = cmp.Or(f.Get(portKey).Port(), c.Port)
	c.User = cmp.Or(f.File.ParseUser(f.Get("user").Text(), f.Get("user").Position()), c.User)
	c.KeyPath = f.File.KeyPath(f.Get(keyPathKey).Optional())
	return c
}

// RequireAddress records an error for a missing address, unless the last error already explains why it is missing.
func (n Node) RequireAddress(c Connection) {
	last := len(n.File.Errs) - 1
	explained := last >= 0 && n.File.Errs[last].File == n.File.Path && n.File.Errs[last].Line >= n.Line
	if c.Address == "" && !explained {
		n.Fail("there is no address here", "add one, as in `ssh: {address: 192.0.2.11}`")
	}
}

// ParseTarget reads [user@]host[:port]. An IPv6 address needs brackets only with a port.
func (l *Loader) ParseTarget(text string, at Position) Connection {
	c := Connection{Transport: SSH}
	if text == "" {
		return c
	}
	address := strings.TrimPrefix(text, "ssh://")
	if i := strings.LastIndex(address, "@"); i >= 0 {
		c.User = l.ParseUser(address[:i], at)
		address = address[i+1:]
	}
	if host, port, err := net.SplitHostPort(address); err == nil && !TemplateMark.MatchString(address) {
		address = host
		c.Port = l.port(port, at)
	}
	ip, err := netip.ParseAddr(strings.TrimSuffix(strings.TrimPrefix(address, "["), "]"))
	switch {
	case err == nil && (ip.Zone() == "" || hostPattern.MatchString(ip.Zone())):
		c.Address = ip.String()
	case TemplateMark.MatchString(text) || strings.ContainsAny(text, "<$"):
		l.Fail(at, fmt.Sprintf("the address %q is an unrendered template", text), "render the file first, or write the address out")
	case len(address) > 253 || !hostPattern.MatchString(address) || strings.Trim(address, "0123456789.") == "":
		l.Fail(at, fmt.Sprintf("%q is not a host name or an IP address", text), "write it as host, user@host or user@host:port")
	default:
		c.Address = address
	}
	return c
}

// ParseUser returns the text if it is a valid user name, and records a mistake otherwise.
func (l *Loader) ParseUser(text string, at Position) string {
	switch {
	case TemplateMark.MatchString(text):
		l.Fail(at, fmt.Sprintf("the user %q is an unrendered template", text), "render the file first, or write the user out")
	case len(text) > 255 || text != "" && !userPattern.MatchString(text):
		l.Fail(at, fmt.Sprintf("%q is not a valid user name", text), "use letters, digits and . _ @ -")
	default:
		return text
	}
	return ""
}

// jumps reads a ProxyJump list into a chain of bastions, the last hop first.
func (l *Loader) jumps(list string, at Position) *Connection {
	var chain *Connection
	for i, hop := range strings.Split(list, ",") {
		if i == maxBastions {
			l.Fail(at, fmt.Sprintf("more than %d bastions in a row", maxBastions), "remove some")
			break
		}
		if hop = strings.TrimSpace(hop); hop != "" && hop != "none" {
			next := l.ParseTarget(hop, at)
			next.Bastion = chain
			chain = &next
		}
	}
	return chain
}

// KeyPath returns the path of a private key. Given a .pub file, it means the private key beside that.
func (f *File) KeyPath(text string) string { return f.LocalPath(strings.TrimSuffix(text, ".pub")) }

// LocalPath looks for a relative path beside the inventory first. k0sctl is
// run from there, but muster is often run from above many such folders.
func (f *File) LocalPath(path string) string {
	if path == "" || filepath.IsAbs(path) || strings.HasPrefix(path, "~") {
		return path
	}
	beside := filepath.Join(filepath.Dir(f.Path), path)
	if Exists(beside) || Exists(beside+".pub") {
		return beside
	}
	return path
}
