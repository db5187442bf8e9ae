package inventory

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/bmatcuk/doublestar/v4"
)

// The limits are far above real use. They keep a wrong file from costing more
// than a moment and a few hundred megabytes.
const (
	maxFileBytes = 32 << 20
	maxHosts     = 100_000
	maxNodes     = 2_500_000
	maxVisits    = 20_000_000
	maxDepth     = 32
	maxVarsDepth = 6
	maxErrors    = 20
)

// Options adjusts Load.
type Options struct {
	// Stdin is read for the path "-".
	Stdin io.Reader
	// Groups are the Ansible groups that hold the controllers. If empty, the
	// usual names are tried.
	Groups []string
	// Env is the environment for ${VAR}, as os.Environ gives it; nil means that.
	Env []string
	// User and IdentityFile are used for the hosts whose inventory names none.
	// They override ansible.cfg, as Ansible's own flags do.
	User, IdentityFile string
}

// Load reads files, folders and globs into one fleet. Its error joins an
// [*Error] for each mistake, up to twenty.
func Load(paths []string, options Options) (*Fleet, error) {
	if options.Env == nil {
		options.Env = os.Environ()
	}
	l := newLoader(options)
	l.User = l.user(l.User, Position{File: "--user"})
	for _, path := range paths {
		l.expand(path, Position{File: path})
	}
	l.fleet.Clusters = slices.DeleteFunc(l.fleet.Clusters, func(c Cluster) bool { return c.Source.File == "" })
	l.mergeFormats()
	l.nameClusters()
	l.fillLogins()
	if len(l.errs) == 0 && len(l.fleet.Clusters) == 0 {
		l.errs = l.withoutControllers[:min(len(l.withoutControllers), maxErrors)]
	}
	if len(l.errs) == 0 && len(l.fleet.Clusters) == 0 {
		l.fail(Position{File: strings.Join(paths, ", ")}, fmt.Sprintf("no cluster found; files passed over: %d", len(l.fleet.PassedOver)),
			"give a muster, k0sctl, MKE, Launchpad, KubeOne or Ansible inventory")
	}
	if len(l.errs) > 0 {
		errs := make([]error, len(l.errs))
		for i, err := range l.errs {
			errs[i] = err
		}
		return nil, errors.Join(errs...)
	}
	return &l.fleet, nil
}

type loader struct {
	Options
	fleet Fleet
	errs  []*Error
	// reached gets a cluster's index each time that a file leads to it. An include uses it to find its clusters.
	reached []int
	// loaded has those indexes by each file's real path, so that a file that is reached twice is read once.
	loaded map[string][]int
	// including is the chain of files being read, to find a loop.
	including []string
	// hosts says where each controller was first listed, in each format.
	hosts map[hostKey]Position

	// parts are the Ansible files of the folder or glob that is being read.
	parts []*part
	// withoutControllers explain why no cluster was found, if none is.
	withoutControllers []*Error
	// projects and varsFolders are by folder, since many inventories may share them.
	projects    map[string]*project
	varsFolders map[[2]string]varsFolder
	// scratch is a second loader for trial readings, whose errors and warnings are dropped.
	scratch *loader
}

func newLoader(options Options) *loader {
	return &loader{
		Options: options, loaded: map[string][]int{}, hosts: map[hostKey]Position{},
		projects: map[string]*project{}, varsFolders: map[[2]string]varsFolder{},
	}
}

func (l *loader) fillLogins() {
	for _, c := range l.fleet.Clusters {
		for _, hosts := range [][]Host{c.Hosts, c.Workers} {
			for i := range hosts {
				if h := &hosts[i]; h.Transport != Localhost {
					h.User = cmp.Or(h.User, l.User)
					h.KeyPath = cmp.Or(h.KeyPath, l.IdentityFile)
				}
			}
		}
	}
}

func (l *loader) fail(at Position, cause, fix string) {
	err := &Error{Position: at, Cause: cause, Fix: fix}
	if !l.full() && !slices.ContainsFunc(l.errs, func(old *Error) bool { return *old == *err }) {
		l.errs = append(l.errs, err)
	}
}

// full reports whether there is no point in reading on.
func (l *loader) full() bool { return len(l.errs) >= maxErrors || len(l.hosts) > maxHosts }

func (l *loader) warn(at Position, message string) {
	// A group's variable is met once for each of its hosts.
	recent := l.fleet.Warnings[max(0, len(l.fleet.Warnings)-8):]
	if warning := fmt.Sprintf("%s: %s", at, message); !slices.Contains(recent, warning) && len(l.fleet.Warnings) < maxHosts {
		l.fleet.Warnings = append(l.fleet.Warnings, warning)
	}
}

// expand reads a file, a folder or a glob. from is where the path was named, for errors.
func (l *loader) expand(path string, from Position) {
	if path == "-" && l.Stdin != nil {
		l.read("stdin", l.Stdin, true)
		return
	}
	outer, top := l.parts, ""
	l.parts = nil
	defer func() {
		l.assemble(l.parts, top)
		l.parts = outer
	}()
	info, err := os.Stat(path)
	switch {
	case err == nil && info.IsDir():
		top = filepath.Clean(path)
		l.walk(path)
	case err == nil:
		l.open(path, from, true)
	case strings.ContainsAny(path, "*?[{"):
		matches, _ := doublestar.FilepathGlob(path)
		if len(matches) == 0 {
			l.fail(from, fmt.Sprintf("%s matches no file", path), "check the pattern")
		}
		slices.Sort(matches)
		for _, match := range matches {
			if info, err := os.Stat(match); err == nil && info.IsDir() {
				l.walk(match)
			} else {
				l.open(match, from, false)
			}
		}
	default:
		l.cannotRead(path, from, err)
	}
}

func (l *loader) walk(root string) {
	var unusual []string
	// The trailing separator makes WalkDir follow a root that is a link.
	err := filepath.WalkDir(root+string(filepath.Separator), func(path string, entry fs.DirEntry, err error) error {
		path = filepath.Clean(path)
		switch {
		case err != nil:
			return err
		case path == filepath.Clean(root):
		case entry.IsDir() && (strings.HasPrefix(entry.Name(), ".") || entry.Name() == "group_vars" || entry.Name() == "host_vars"):
			return fs.SkipDir
		case entry.IsDir() || strings.HasPrefix(entry.Name(), "."):
		case slices.Contains([]string{".yaml", ".yml", ".json", ".ini", ""}, strings.ToLower(filepath.Ext(path))):
			if isFile(path) {
				l.open(path, Position{File: path}, false)
			} else {
				l.fleet.PassedOver = append(l.fleet.PassedOver, path)
			}
		default:
			unusual = append(unusual, path)
		}
		return nil
	})
	l.readUnusual(unusual)
	if err != nil {
		l.fail(Position{File: root}, err.Error(), "make the folder readable")
	}
}

// open reads one file. named is false if a folder or a glob led to it.
func (l *loader) open(path string, from Position, named bool) {
	resolved, _ := filepath.Abs(path)
	if target, err := filepath.EvalSymlinks(resolved); err == nil {
		resolved = target
	}
	if named && slices.Contains(l.including, resolved) {
		l.fail(from, fmt.Sprintf("including %s makes a loop", path), "remove this include")
	}
	if clusters, ok := l.loaded[resolved]; ok || l.full() {
		l.reached = append(l.reached, clusters...)
		return
	}
	first := len(l.reached)
	l.loaded[resolved] = nil
	defer func() { l.loaded[resolved] = slices.Compact(slices.Sorted(slices.Values(l.reached[first:]))) }()
	file, err := os.Open(path)
	if err != nil {
		l.cannotRead(path, from, err)
		return
	}
	defer file.Close()
	l.including = append(l.including, resolved)
	l.read(filepath.Clean(path), file, named)
	l.including = l.including[:len(l.including)-1]
}

// cannotRead names the file only if the error's position does not.
func (l *loader) cannotRead(path string, from Position, err error) {
	if pathErr, ok := errors.AsType[*fs.PathError](err); ok {
		err = pathErr.Err
	}
	if from.File == path {
		path = "it"
	}
	l.fail(from, fmt.Sprintf("cannot read %s: %v", path, err), "check the path and its permissions")
}

// add takes a cluster into the fleet.
func (l *loader) add(c Cluster, workers ...Host) {
	l.checkHosts(c, workers...)
	slot := l.reserve()
	l.fleet.Clusters[slot] = c
}

// reserve keeps the next place in the fleet. One that is never filled is dropped at the end.
func (l *loader) reserve() int {
	l.reached = append(l.reached, len(l.fleet.Clusters))
	l.fleet.Clusters = append(l.fleet.Clusters, Cluster{})
	return len(l.fleet.Clusters) - 1
}

// checkHosts finds a host that is listed twice. workers are only checked for sharing an
// address with a controller, which is what a forgotten placeholder looks like.
func (l *loader) checkHosts(c Cluster, workers ...Host) {
	own := make(map[string]Position, len(c.Hosts))
	for _, h := range c.Hosts {
		if h.Address == "" {
			continue
		}
		id := strings.ToLower(h.ID())
		if first, ok := own[id]; ok {
			l.listedTwice(h, first)
		} else if first, ok := l.hosts[hostKey{h.route(), c.Format}]; ok {
			l.listedTwice(h, first)
		}
		if len(l.hosts) == maxHosts {
			l.fail(h.Source, fmt.Sprintf("more than %d hosts", maxHosts), "split the inventory")
		}
		own[id] = h.Source
		l.hosts[hostKey{h.route(), c.Format}] = h.Source
	}
	for _, w := range workers {
		if first, ok := own[strings.ToLower(w.ID())]; ok && w.Address != "" {
			l.listedTwice(w, first)
		}
	}
}

type hostKey struct {
	route  string
	format Format
}

func (l *loader) listedTwice(h Host, first Position) {
	l.fail(h.Source, fmt.Sprintf("host %s is listed twice, also at %s", h.ID(), first),
		"list each host once, and replace any placeholder with the real address")
}

// route tells hosts apart across clusters, where one private address may be
// many hosts behind different bastions.
func (c Connection) route() string {
	route := strings.ToLower(c.ID()) + " " + c.ConfigPath + c.Options["hostname"]
	if c.Bastion != nil {
		route += " via " + c.Bastion.route()
	}
	return route
}

// nameClusters gives a cluster its file's path if it has no name, or one that
// another file uses too. k0sctl's default name is the same everywhere.
func (l *loader) nameClusters() {
	uses, perFile := map[string]int{}, map[string]int{}
	for _, c := range l.fleet.Clusters {
		uses[c.Name]++
		perFile[c.Source.File]++
	}
	taken := map[string]Position{}
	for i := range l.fleet.Clusters {
		c := &l.fleet.Clusters[i]
		path := filepath.ToSlash(c.Source.File)
		switch {
		case c.Name != "" && uses[c.Name] == 1:
		case perFile[c.Source.File] == 1:
			c.Name = path
		case c.Name != "":
			c.Name = path + "#" + c.Name
		default:
			c.Name = fmt.Sprintf("%s#%d", path, c.Source.Line)
		}
		if first, ok := taken[c.Name]; ok {
			l.fail(c.Source, fmt.Sprintf("this cluster has the same name as the one at %s", first), "rename one of them")
		}
		taken[c.Name] = c.Source
	}
}
