package transport

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"sync"
	"time"

	"muster/cluster"
	"muster/inventory"
)

// noUser marks, in what `ssh -G` prints, that no file names a user.
const noUser = "muster-no-user"

// sshConfig answers from the parsed files where it can, which takes
// microseconds, and asks `ssh -G` where it cannot, which takes milliseconds.
type sshConfig struct {
	paths  []string
	parsed func() (*parsedConfig, error)

	mu      sync.Mutex
	wrapper string
	// asking bounds the ssh programs that run at once.
	asking chan struct{}
}

func newSSHConfig(path string) *sshConfig {
	c := &sshConfig{paths: []string{path}, asking: make(chan struct{}, 8)}
	if path == "" {
		c.paths = []string{expandHome("~/.ssh/config"), "/etc/ssh/ssh_config"}
	}
	c.parsed = sync.OnceValues(func() (*parsedConfig, error) {
		parsed := &parsedConfig{}
		for i, file := range c.paths {
			directives, err := parsed.read(file, []string{expandHome("~/.ssh"), "/etc/ssh"}[i], 0)
			if err != nil && (path != "" || !errors.Is(err, fs.ErrNotExist)) {
				return nil, fail(cluster.CauseLocal, "cannot read ssh_config: %v", err)
			}
			parsed.files = append(parsed.files, directives)
		}
		parsed.needsSSH = parsed.needsSSH || parsed.hasNoJump && parsed.hasProxyCommand
		if parsed.needsSSH {
			return parsed, c.wrap(parsed.twoPasses)
		}
		return parsed, nil
	})
	return c
}

// wrap writes a file that includes the real ones and then marks the default
// user, which `ssh -G` would otherwise give as the local one.
func (c *sshConfig) wrap(twoPasses bool) (err error) {
	var text strings.Builder
	for _, path := range c.paths {
		path, _ = filepath.Abs(path)
		fmt.Fprintf(&text, "Include \"%s\"\n", path)
	}
	if twoPasses {
		text.WriteString("Match final all\n")
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.wrapper, err = writeTemp("muster-ssh-config-", text.String()+"User "+noUser+"\n"); err != nil {
		return fail(cluster.CauseLocal, "cannot prepare `ssh -G`: %v", err)
	}
	return nil
}

func (c *sshConfig) close() {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.wrapper != "" {
		_ = os.Remove(c.wrapper)
	}
}

type valueList []string

func (v valueList) first() string {
	if len(v) == 0 {
		return ""
	}
	return strings.Trim(v[0], `"`)
}

// settings is what ssh_config and the inventory together say of one host.
type settings struct {
	alias, hostName, user string
	port                  int
	values                map[string]valueList
}

func (c *sshConfig) lookUp(target inventory.Connection, defaultUser string) (settings, error) {
	s := settings{alias: target.Address, hostName: target.Address, values: optionValues(target.Options)}
	parsed, err := c.parsed()
	switch {
	case err != nil:
		return s, err
	case parsed.needsSSH:
		if err := c.askSSH(target, s.values); err != nil {
			return s, err
		}
	default:
		for _, file := range parsed.files {
			collect(file, target.Address, false, s.values)
		}
	}
	s.hostName = cmp.Or(s.expand(s.first("hostname")), target.Address)
	if parsed.twoPasses && !parsed.needsSSH {
		for _, file := range parsed.files {
			collect(file, strings.ToLower(s.hostName), true, s.values)
		}
	}
	configuredPort, _ := strconv.Atoi(s.first("port"))
	s.port = cmp.Or(target.Port, configuredPort, 22)
	s.user = cmp.Or(target.User, strings.TrimPrefix(s.first("user"), noUser), defaultUser)
	return s, nil
}

func (c *sshConfig) askSSH(target inventory.Connection, values map[string]valueList) error {
	c.asking <- struct{}{}
	defer func() { <-c.asking }()
	args := append([]string{"-G", "-F", c.wrapper}, userAndPortArgs(target)...)
	ctx, cancel := context.WithTimeout(context.Background(), time.Minute)
	defer cancel()
	out, err := exec.CommandContext(ctx, "ssh", append(args, "--", target.Address)...).Output()
	if exit, ok := errors.AsType[*exec.ExitError](err); ok {
		return fail(cluster.CauseLocal, "`ssh -G` cannot read your ssh_config: %s", strings.TrimSpace(string(exit.Stderr)))
	} else if err != nil {
		return fail(cluster.CauseLocal, "your ssh_config needs OpenSSH to read it: %v", err)
	}
	for line := range strings.Lines(string(out)) {
		key, value, _ := strings.Cut(strings.TrimSpace(line), " ")
		if strings.HasPrefix(key, "proxy") && key != "proxyusefdpass" {
			addValue(values, key, []string{value})
		} else {
			values[key] = append(values[key], value)
		}
	}
	// ssh lists its default keys as if the user had named them.
	if files := values["identityfile"]; slices.Contains(files, "~/.ssh/id_ecdsa_sk") && slices.Contains(files, "~/.ssh/id_rsa") {
		delete(values, "identityfile")
	}
	return nil
}

// first gives the value that counts, with "none" as no value.
func (s settings) first(keyword string) string {
	if value := s.values[keyword].first(); !strings.EqualFold(value, "none") {
		return value
	}
	return ""
}

// paths gives every value of a keyword that may be repeated.
func (s settings) paths(keyword string) []string {
	var paths []string
	for _, value := range s.values[keyword] {
		if value != "none" {
			paths = append(paths, expandHome(s.expand(strings.Trim(value, `"`))))
		}
	}
	return paths
}

// namedKeys lists the inventory's key, and then those of ssh_config.
func (s settings) namedKeys(keyPath string) []string {
	if keyPath == "" {
		return s.paths("identityfile")
	}
	return append([]string{expandHome(keyPath)}, s.paths("identityfile")...)
}

var quotedOrBareWord = regexp.MustCompile(`"[^"]*"|\S+`)

// pathsOr gives the words of a keyword that takes a list.
func (s settings) pathsOr(keyword string, paths ...string) []string {
	if values := s.values[keyword]; len(values) > 0 {
		paths = quotedOrBareWord.FindAllString(values[0], -1)
	}
	for i, path := range paths {
		paths[i] = expandHome(s.expand(strings.Trim(path, `"`)))
	}
	return paths
}

// expand replaces ssh_config's tokens and ${VAR}.
func (s settings) expand(value string) string {
	if strings.Contains(value, "${") {
		value = os.ExpandEnv(value)
	}
	if !strings.Contains(value, "%") {
		return value
	}
	return strings.NewReplacer("%%", "%", "%h", s.hostName, "%n", s.alias, "%p", strconv.Itoa(s.port),
		"%r", s.user, "%u", localUser(), "%i", strconv.Itoa(os.Getuid()), "%d", expandHome("~/")).Replace(value)
}

func expandHome(path string) string {
	if rest, ok := strings.CutPrefix(path, "~/"); ok {
		if home, err := os.UserHomeDir(); err == nil {
			return filepath.Join(home, rest)
		}
	}
	return path
}
