// Package ansible reads Ansible's INI and YAML inventories, with the ansible.cfg, group_vars and host_vars beside them.
// It renders the simple templates that name a host or a login, and runs no plugin or script.
package ansible

import (
	"iter"
	"path/filepath"
	"strings"

	"muster/inventory/internal/source"
)

// A Reader reads the Ansible files of one fleet.
type Reader struct {
	*source.Loader
	// WithoutControllers explain why no cluster was found, if none is.
	WithoutControllers []*source.Error

	// parts are the files of the folder or glob that is being read.
	parts []*part
	// projects and varsFolders are by folder, since many inventories may share them.
	projects    map[string]*project
	varsFolders map[[2]string]varsFolder
	// scratch is a second reader for trial readings, whose errors and warnings are dropped.
	scratch *Reader
}

// NewReader returns a reader that adds its clusters to the loader's.
func NewReader(l *source.Loader) *Reader {
	return &Reader{Loader: l, projects: map[string]*project{}, varsFolders: map[[2]string]varsFolder{}}
}

// BeginFolder keeps the files that are read from now on, since several may be one inventory.
// The function that it returns makes clusters of them. top is the folder that was given, or empty for a glob.
func (l *Reader) BeginFolder() (assemble func(top string)) {
	outer := l.parts
	l.parts = nil
	return func(top string) {
		l.assemble(l.parts, top)
		l.parts = outer
	}
}

// IsProject reports whether ansible.cfg, group_vars or host_vars apply to the files of a folder.
func (l *Reader) IsProject(folder string) bool {
	return hasVariables(folder) || l.projectOf(folder).root != ""
}

// ReadList reads a plain list of hosts inside a project, from its lines by their numbers.
func (l *Reader) ReadList(f *source.File, lines iter.Seq2[int, string]) {
	a := l.newAnsible(f)
	for number, line := range lines {
		at := source.Position{File: f.Path, Line: number}
		var vars variables
		if i := strings.LastIndex(line, "@"); i >= 0 {
			vars = variables{"ansible_user": {value: line[:i], at: at}}
			line = line[i+1:]
		}
		a.addHosts("ungrouped", line, vars, at)
	}
	f.Add(a.clusterOf(a.hostsOf([]string{"ungrouped"}), nil, []string{filepath.Dir(f.Path)}))
}
