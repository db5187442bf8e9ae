package source

import (
	"cmp"
	"errors"
	"fmt"
	"path"
	"regexp"
	"slices"
	"strings"

	"github.com/google/shlex"
)

// An SSHOption is a keyword of ssh_config with its value. A flag that has no keyword keeps its dash.
type SSHOption struct {
	Key, Value string
	At         Position
}

const flagsWithValues = "BbcDEeFIiJLlmOoPpQRSWw"

var (
	flagKeywords = map[string]string{"l": "User", "p": "Port", "i": "IdentityFile", "J": "ProxyJump"}
	optionSyntax = regexp.MustCompile(`(?s)^\s*([^=\s]*)\s*=?\s*(.*?)\s*$`)
	// tuning matches the options that change neither where a connection leads nor who logs in.
	tuning = regexp.MustCompile(`(?i)^(control(master|path|persist)|serveralive\w+|connect(ionattempts|timeout)|compression|` +
		`forward(agent|x11)|loglevel|tcpkeepalive|batchmode|(password|kbdinteractive)authentication|-[AaCqTtvxN46])$`)
)

// ParseSSHArguments reads a command line of ssh. The first operand is the destination, and the rest are a command.
func ParseSSHArguments(text string, at Position) (options []SSHOption, operands []string, err error) {
	words, err := shlex.Split(text)
	for ; err == nil && len(words) > 0; words = words[1:] {
		letters, isFlag := strings.CutPrefix(words[0], "-")
		if !isFlag || len(operands) > 1 {
			operands = append(operands, words[0])
			continue
		}
		for letters != "" && !strings.Contains(flagsWithValues, letters[:1]) {
			options = append(options, SSHOption{"-" + letters[:1], "yes", at})
			letters = letters[1:]
		}
		if letters == "" {
			continue
		}
		flag, value := letters[:1], letters[1:]
		if value == "" && len(words) == 1 {
			return nil, nil, errors.New("a flag has no value")
		} else if value == "" {
			words = words[1:]
			value = words[0]
		}
		option := SSHOption{cmp.Or(flagKeywords[flag], "-"+flag), value, at}
		if m := optionSyntax.FindStringSubmatch(value); flag == "o" && m != nil {
			option = SSHOption{m[1], Unquote(m[2]), at}
		}
		options = append(options, option)
	}
	return options, operands, err
}

// RouteInSSHConfig is the fix for a route that muster cannot follow.
const RouteInSSHConfig = "move the route to your ssh_config, which Ansible reads too"

// WithOptions applies options as ssh does, where the first value of each wins. routed is set
// if one says how the host is reached. The transport changes only if an option needs OpenSSH.
func (f *File) WithOptions(c Connection, options []SSHOption, locate func(string) string) (_ Connection, routed bool) {
	c.Transport = OpenSSH
	var proxy SSHOption
	for _, o := range options {
		switch name := strings.ToLower(o.Key); {
		case f.setLogin(&c, o, locate):
		case o.Key == "-F":
			c.ConfigPath = locate(o.Value)
		case name == "proxyjump" || name == "proxycommand":
			proxy = cmp.Or(proxy, o)
		case tuning.MatchString(o.Key) || c.Options[name] != "":
		case strings.HasPrefix(name, "-"):
			f.Warn(o.At, fmt.Sprintf("the ssh argument %s is not used", o.Key))
		default:
			f.setOption(&c, o.Key, o.Value, o.At)
		}
	}
	if proxy.Key != "" && !f.setProxy(&c, proxy, locate, 0) {
		cause := "this ProxyCommand is not a plain `ssh -W %h:%p BASTION`, and muster runs no command from an inventory"
		f.Fail(proxy.At, cause, RouteInSSHConfig)
	}
	if len(c.Options) == 0 && c.ConfigPath == "" {
		c.Transport = SSH
	}
	return c, proxy.Key != ""
}

// setLogin takes a user, a port or a key, unless the connection has one. It reports whether the option is one of those.
func (f *File) setLogin(c *Connection, o SSHOption, locate func(string) string) bool {
	switch strings.ToLower(o.Key) {
	case "user":
		c.User = cmp.Or(c.User, f.ParseUser(o.Value, o.At))
	case "port":
		c.Port = cmp.Or(c.Port, f.port(o.Value, o.At))
	case "identityfile":
		c.KeyPath = cmp.Or(c.KeyPath, locate(strings.TrimSuffix(o.Value, ".pub")))
	default:
		return false
	}
	return true
}

// setProxy takes a ProxyJump, or a ProxyCommand that means the same. It reports whether that was understood.
func (f *File) setProxy(c *Connection, proxy SSHOption, locate func(string) string, depth int) bool {
	text := strings.ReplaceAll(proxy.Value, "%r@", cmp.Or(c.User, "%r")+"@")
	switch {
	case strings.EqualFold(text, "none"):
		// This must outrank a bastion in ssh_config, and only ssh can be told so.
		if c.Transport == OpenSSH {
			c.Options = Overlay(c.Options, map[string]string{"proxycommand": "none"})
		}
	case strings.EqualFold(proxy.Key, "proxyjump"):
		c.Bastion = f.jumps(text, proxy.At)
		for hop := c.Bastion; hop != nil; hop = hop.Bastion {
			hop.AsOperator = true
		}
	default:
		c.Bastion = f.jumpCommand(SSHOption{proxy.Key, text, proxy.At}, locate, depth)
		return c.Bastion != nil
	}
	return true
}

var (
	forwardedTo = regexp.MustCompile(`^\[?%h\]?:%p$`)
	// netcat matches a command on the bastion that does what -W does, as in `ssh BASTION nc %h %p`.
	netcat = regexp.MustCompile(`^(exec )?(\S*/)?(nc|ncat|netcat)( -[qw] ?\d+s?)* %h %p( 2> ?/dev/null)?$`)
)

// jumpCommand gives the bastion of a ProxyCommand that only runs ssh to it, and nil for any other.
func (f *File) jumpCommand(command SSHOption, locate func(string) string, depth int) *Connection {
	program, arguments, _ := strings.Cut(strings.TrimPrefix(command.Value, "exec "), " ")
	options, operands, err := ParseSSHArguments(arguments, command.At)
	if path.Base(program) != "ssh" || err != nil || len(operands) == 0 || depth == maxBastions {
		return nil
	}
	isForward := func(o SSHOption) bool { return o.Key == "-W" && forwardedTo.MatchString(o.Value) }
	forwards := slices.ContainsFunc(options, isForward)
	remoteCommand := operands[1:]
	if forwards && len(remoteCommand) > 0 || !forwards && !netcat.MatchString(strings.Join(remoteCommand, " ")) {
		return nil
	}
	hop := f.ParseTarget(operands[0], command.At)
	hop.AsOperator = true
	for _, o := range options {
		switch name := strings.ToLower(o.Key); {
		case f.setLogin(&hop, o, locate):
		case name == "proxyjump" || name == "proxycommand":
			o.Value = strings.ReplaceAll(o.Value, "%%", "%")
			if hop.Bastion == nil && !f.setProxy(&hop, o, locate, depth+1) {
				return nil
			}
		case isAboutTrust(name, o.Value):
			f.setOption(&hop, o.Key, o.Value, o.At)
		case !isForward(o) && !tuning.MatchString(o.Key) && name != "identitiesonly" && (o.Key != "-F" || o.Value != "/dev/null"):
			return nil
		}
	}
	return &hop
}
