package inventory

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"muster/inventory/internal/ansible"
	"muster/inventory/internal/source"

	"github.com/bmatcuk/doublestar/v4"
)

// Load reads files, folders and globs into one fleet. Its error joins an
// [*Error] for each mistake, up to twenty.
func Load(paths []string, options Options) (*Fleet, error) {
	if options.Env == nil {
		options.Env = os.Environ()
	}
	l := newWalker(options)
	l.User = l.ParseUser(l.User, Position{File: "--user"})
	for _, path := range paths {
		l.expand(path, Position{File: path})
	}
	l.Fleet.Clusters = slices.DeleteFunc(l.Fleet.Clusters, func(c Cluster) bool { return c.Source.File == "" })
	l.mergeFormats()
	l.nameClusters()
	l.fillLogins()
	if len(l.Errs) == 0 && len(l.Fleet.Clusters) == 0 {
		l.Errs = l.ansible.WithoutControllers[:min(len(l.ansible.WithoutControllers), source.MaxErrors)]
	}
	if len(l.Errs) == 0 && len(l.Fleet.Clusters) == 0 {
		l.Fail(Position{File: strings.Join(paths, ", ")}, fmt.Sprintf("no cluster found; files passed over: %d", len(l.Fleet.PassedOver)),
			"give a muster, k0sctl, MKE, Launchpad, KubeOne or Ansible inventory")
	}
	if len(l.Errs) > 0 {
		errs := make([]error, len(l.Errs))
		for i, err := range l.Errs {
			errs[i] = err
		}
		return nil, errors.Join(errs...)
	}
	return &l.Fleet, nil
}

// A walker finds the files that the paths lead to, and hands each to the reader of its format.
type walker struct {
	*source.Loader
	ansible *ansible.Reader
	// loaded has the indexes of each file's clusters by its real path, so that a file that is reached twice is read once.
	loaded map[string][]int
	// including is the chain of files being read, to find a loop.
	including []string
}

func newWalker(options Options) *walker {
	l := source.NewLoader(options)
	return &walker{Loader: l, ansible: ansible.NewReader(l), loaded: map[string][]int{}}
}

func (l *walker) fillLogins() {
	for _, c := range l.Fleet.Clusters {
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

// expand reads a file, a folder or a glob. from is where the path was named, for errors.
func (l *walker) expand(path string, from Position) {
	if path == "-" && l.Stdin != nil {
		l.read("stdin", l.Stdin, true)
		return
	}
	top := ""
	assemble := l.ansible.BeginFolder()
	defer func() { assemble(top) }()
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
			l.Fail(from, fmt.Sprintf("%s matches no file", path), "check the pattern")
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
		l.CannotRead(path, from, err)
	}
}

func (l *walker) walk(root string) {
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
			if source.IsFile(path) {
				l.open(path, Position{File: path}, false)
			} else {
				l.Fleet.PassedOver = append(l.Fleet.PassedOver, path)
			}
		default:
			unusual = append(unusual, path)
		}
		return nil
	})
	l.ansible.ReadUnusual(unusual, func(path string) { l.open(path, Position{File: path}, false) })
	if err != nil {
		l.Fail(Position{File: root}, err.Error(), "make the folder readable")
	}
}

// open reads one file. named is false if a folder or a glob led to it.
func (l *walker) open(path string, from Position, named bool) {
	resolved, _ := filepath.Abs(path)
	if target, err := filepath.EvalSymlinks(resolved); err == nil {
		resolved = target
	}
	if named && slices.Contains(l.including, resolved) {
		l.Fail(from, fmt.Sprintf("including %s makes a loop", path), "remove this include")
	}
	if clusters, ok := l.loaded[resolved]; ok || l.Full() {
		l.Reached = append(l.Reached, clusters...)
		return
	}
	first := len(l.Reached)
	l.loaded[resolved] = nil
	defer func() { l.loaded[resolved] = slices.Compact(slices.Sorted(slices.Values(l.Reached[first:]))) }()
	file, err := os.Open(path)
	if err != nil {
		l.CannotRead(path, from, err)
		return
	}
	defer file.Close()
	l.including = append(l.including, resolved)
	l.read(filepath.Clean(path), file, named)
	l.including = l.including[:len(l.including)-1]
}

// nameClusters gives a cluster its file's path if it has no name, or one that
// another file uses too. k0sctl's default name is the same everywhere.
func (l *walker) nameClusters() {
	uses, perFile := map[string]int{}, map[string]int{}
	for _, c := range l.Fleet.Clusters {
		uses[c.Name]++
		perFile[c.Source.File]++
	}
	taken := map[string]Position{}
	for i := range l.Fleet.Clusters {
		c := &l.Fleet.Clusters[i]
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
			l.Fail(c.Source, fmt.Sprintf("this cluster has the same name as the one at %s", first), "rename one of them")
		}
		taken[c.Name] = c.Source
	}
}
