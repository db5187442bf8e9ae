package transport

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/google/shlex"
)

// keywords are those that decide where a connection leads, and who logs in with what.
var keywords = []string{
	"hostname", "user", "port", "identityfile", "certificatefile", "identitiesonly", "identityagent", "proxyjump",
	"proxycommand", "pkcs11provider", "userknownhostsfile", "globalknownhostsfile", "hostkeyalias", "hashknownhosts",
}

// A directive is a line of ssh_config that matters to muster.
type directive struct {
	keyword string
	args    []string
	// included has the directives of each file of an Include.
	included [][]directive
}

// parsedConfig is the user's and the system's file, in that order.
type parsedConfig struct {
	files [][]directive
	// needsSSH is set by any line that only OpenSSH can be trusted to read, in any included file too.
	needsSSH bool
	// twoPasses is set by `Match final`, after which ssh reads the files again for the real host name.
	twoPasses bool
	// Whether "ProxyJump none" switches a later ProxyCommand off depends on the release of OpenSSH.
	hasNoJump, hasProxyCommand bool
}

// maxIncludes is OpenSSH's own limit on nesting.
const maxIncludes = 16

var configLine = regexp.MustCompile(`^\s*([^\s=#][^\s=]*)\s*=?\s*(.*?)\s*$`)

// read takes a relative Include from the folder base.
func (c *parsedConfig) read(path, base string, depth int) ([]directive, error) {
	text, err := os.ReadFile(path)
	if err != nil {
		return nil, err
	}
	var directives []directive
	for line := range strings.Lines(string(text)) {
		d, matters := c.parseLine(line)
		if d.keyword == "include" {
			d.included = c.include(d.args, base, depth)
		}
		if matters {
			directives = append(directives, d)
		}
	}
	return directives, nil
}

func (c *parsedConfig) parseLine(line string) (d directive, matters bool) {
	m := configLine.FindStringSubmatch(line)
	if m == nil {
		return d, false
	}
	d.keyword = strings.ToLower(m[1])
	rest := m[2]
	switch lower := strings.ToLower(strings.Join(strings.Fields(rest), " ")); {
	case d.keyword == "proxyjump" && strings.Contains(lower, "none"):
		c.hasNoJump = true
	case d.keyword == "proxycommand":
		c.hasProxyCommand = true
		return directive{keyword: d.keyword, args: []string{rest}}, true
	case d.keyword == "match":
		c.twoPasses = c.twoPasses || slices.Contains(strings.Fields(lower), "final")
		c.needsSSH = c.needsSSH || lower != "all" && lower != "final all"
		return directive{keyword: d.keyword, args: []string{lower}}, true
	case d.keyword == "canonicalizehostname" && lower != "no":
		c.twoPasses = true
		c.needsSSH = true
		return d, false
	case d.keyword != "host" && d.keyword != "include" && !slices.Contains(keywords, d.keyword):
		c.needsSSH = c.needsSSH || strings.ContainsAny(d.keyword, `"'`)
		return d, false
	}
	var err error
	// A backslash escapes less for ssh than for a shell.
	if d.args, err = shlex.Split(rest); err != nil || len(d.args) == 0 || strings.Contains(rest, `\`) {
		c.needsSSH = true
		return directive{}, false
	}
	return d, true
}

func (c *parsedConfig) include(patterns []string, base string, depth int) (files [][]directive) {
	for _, pattern := range patterns {
		if pattern = expandHome(pattern); !filepath.IsAbs(pattern) && !strings.HasPrefix(pattern, "~") {
			pattern = filepath.Join(base, pattern)
		}
		paths, err := filepath.Glob(pattern)
		if err != nil || depth == maxIncludes || strings.ContainsAny(pattern, "%$~[") {
			c.needsSSH = true
		}
		for _, path := range paths {
			// Go's * takes hidden files, and that of ssh does not.
			hidden := strings.HasPrefix(filepath.Base(path), ".") && !strings.HasPrefix(filepath.Base(pattern), ".")
			if hidden || c.needsSSH && depth > 0 {
				continue
			}
			directives, err := c.read(path, base, depth+1)
			c.needsSSH = c.needsSSH || err != nil && !errors.Is(err, fs.ErrNotExist)
			files = append(files, directives)
		}
	}
	return files
}

// collect adds the values that apply to a host. A block that an included file begins ends with that file.
func collect(directives []directive, host string, final bool, values map[string]valueList) {
	applies := true
	for _, d := range directives {
		switch {
		case d.keyword == "host":
			applies = matchesHost(d.args, host)
		case d.keyword == "match":
			applies = d.args[0] == "all" || final
		case !applies:
		case d.keyword == "include":
			for _, file := range d.included {
				collect(file, host, final, values)
			}
		default:
			addValue(values, d.keyword, d.args)
		}
	}
}

// addValue lets the first of ProxyJump and ProxyCommand switch the other off, even if it is "none".
func addValue(values map[string]valueList, keyword string, args []string) {
	value := args[0]
	if strings.HasSuffix(keyword, "knownhostsfile") {
		value = `"` + strings.Join(args, `" "`) + `"`
	}
	routed := len(values["proxyjump"])+len(values["proxycommand"]) > 0
	if !slices.Contains(values[keyword], value) && (!routed || !strings.HasPrefix(keyword, "proxy")) {
		values[keyword] = append(values[keyword], value)
	}
}

func matchesHost(patterns []string, host string) (matched bool) {
	for _, pattern := range patterns {
		pattern, negated := strings.CutPrefix(pattern, "!")
		if wildcardMatch(pattern, host) {
			if negated {
				return false
			}
			matched = true
		}
	}
	return matched
}

var globLiterals = strings.NewReplacer("[", "[[]")

// wildcardMatch has only * and ?, of which the second stands for exactly one character.
func wildcardMatch(pattern, host string) bool {
	if !strings.ContainsAny(pattern, "*?") {
		return pattern == host
	}
	matched, _ := filepath.Match(globLiterals.Replace(pattern), host)
	return matched
}
