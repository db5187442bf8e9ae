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

	sshconfig "github.com/kevinburke/ssh_config"
)

// noUser marks, in what `ssh -G` prints, that no file names a user.
const noUser = "muster-no-user"

var (
	keywords = []string{
		"hostname", "user", "port", "identityfile", "certificatefile", "identitiesonly", "identityagent", "proxyjump",
		"proxycommand", "pkcs11provider", "userknownhostsfile", "globalknownhostsfile", "hostkeyalias", "hashknownhosts",
	}
	// beyondLibrary finds what the library would misread without saying so.
	beyondLibrary = regexp.MustCompile(`(?im)^\s*(match\s|canonicalizehostname\s+(yes|always)|include\s.*["%$])`)
)

// sshConfig answers from the parsed files where it can, which takes
// microseconds, and asks `ssh -G` where it cannot, which takes milliseconds.
type sshConfig struct {
	paths []string
	// parsed gives nil if only ssh can read the files.
	parsed func() ([]*sshconfig.Config, error)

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
	c.parsed = sync.OnceValues(func() ([]*sshconfig.Config, error) {
		configs := []*sshconfig.Config{}
		for _, file := range c.paths {
			text, err := os.ReadFile(file)
			if errors.Is(err, fs.ErrNotExist) && path == "" {
				continue
			}
			if err != nil {
				return nil, fail(LocalFault, "cannot read ssh_config: %v", err)
			}
			config, err := sshconfig.DecodeBytes(text)
			if err != nil || beyondLibrary.Match(text) {
				return nil, c.wrap()
			}
			configs = append(configs, config)
		}
		return configs, nil
	})
	return c
}

// wrap writes a file that includes the real ones and then marks the default
// user, which `ssh -G` would otherwise give as the local one.
func (c *sshConfig) wrap() (err error) {
	var text strings.Builder
	for _, path := range c.paths {
		path, _ = filepath.Abs(path)
		fmt.Fprintf(&text, "Include \"%s\"\n", path)
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.wrapper, err = writeTemp("muster-ssh-config-", text.String()+"Host *\nUser "+noUser+"\n"); err != nil {
		return fail(LocalFault, "cannot prepare `ssh -G`: %v", err)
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

func (c *sshConfig) lookUp(target Target, defaultUser string) (settings, error) {
	s := settings{alias: target.Address, hostName: target.Address, values: map[string]valueList{}}
	configs, err := c.parsed()
	if err == nil && configs == nil {
		err = c.askSSH(target, s.values)
	}
	if err != nil {
		return s, err
	}
	for _, config := range configs {
		collect(config, target.Address, s.values)
	}
	configuredPort, _ := strconv.Atoi(s.first("port"))
	s.port = cmp.Or(target.Port, configuredPort, 22)
	s.user = cmp.Or(target.User, strings.TrimPrefix(s.first("user"), noUser), defaultUser)
	s.hostName = cmp.Or(s.expand(s.first("hostname")), target.Address)
	return s, nil
}

func collect(config *sshconfig.Config, alias string, values map[string]valueList) {
	for _, host := range config.Hosts {
		if !host.Matches(alias) {
			continue
		}
		for _, node := range host.Nodes {
			switch node := node.(type) {
			case *sshconfig.KV:
				key := strings.ToLower(node.Key)
				values[key] = append(values[key], strings.TrimSpace(node.Value))
			case *sshconfig.Include:
				for _, key := range keywords {
					included, _ := node.GetAll(alias, key)
					values[key] = append(values[key], included...)
				}
			}
		}
	}
}

func (c *sshConfig) askSSH(target Target, values map[string]valueList) error {
	c.asking <- struct{}{}
	defer func() { <-c.asking }()
	args := []string{"-G", "-F", c.wrapper}
	if target.User != "" {
		args = append(args, "-l", target.User)
	}
	if target.Port != 0 {
		args = append(args, "-p", strconv.Itoa(target.Port))
	}
	ctx, cancel := context.WithTimeout(context.Background(), time.Minute)
	defer cancel()
	out, err := exec.CommandContext(ctx, "ssh", append(args, "--", target.Address)...).Output()
	if exit, ok := errors.AsType[*exec.ExitError](err); ok {
		return fail(LocalFault, "`ssh -G` cannot read your ssh_config: %s", strings.TrimSpace(string(exit.Stderr)))
	} else if err != nil {
		return fail(LocalFault, "your ssh_config needs OpenSSH to read it: %v", err)
	}
	for line := range strings.Lines(string(out)) {
		key, value, _ := strings.Cut(strings.TrimSpace(line), " ")
		values[key] = append(values[key], value)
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

var word = regexp.MustCompile(`"[^"]*"|\S+`)

// pathsOr gives the words of a keyword that takes a list.
func (s settings) pathsOr(keyword string, paths ...string) []string {
	if values := s.values[keyword]; len(values) > 0 {
		paths = word.FindAllString(values[0], -1)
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
