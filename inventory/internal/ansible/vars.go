package ansible

import (
	"cmp"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"muster/inventory/internal/source"

	"go.yaml.in/yaml/v3"
)

type variables map[string]variable

type variable struct {
	value string
	at    source.Position
	// tree is set in place of value for a list or a mapping.
	tree *yaml.Node
	// literal is set by !unsafe, and keeps the value from being a template.
	literal   bool
	encrypted bool
}

// encryptedFile is a pseudo-variable that marks a file which only Ansible Vault can read. No real name begins with a space.
const encryptedFile = " vault"

func readVariables(n source.Node) variables {
	entries := n.Entries()
	if len(entries) == 0 {
		return nil
	}
	vars := make(variables, len(entries))
	for _, e := range entries {
		vars[e.Key] = variableOf(e.Value)
	}
	return vars
}

// variableOf also knows how `ansible-inventory --list` writes !vault and !unsafe.
func variableOf(n source.Node) variable {
	v := variable{at: n.Position()}
	switch unsafe := n.Peek("__ansible_unsafe"); {
	case n.Absent():
	case n.YAML.Tag == "!vault" || !n.Peek("__ansible_vault").Absent():
		v.encrypted = true
	case !unsafe.Absent():
		v.value = unsafe.Raw()
		v.literal = true
	case n.IsMap() || n.IsList():
		v.tree = n.YAML
	default:
		v.value = n.Raw()
		v.literal = n.YAML.Tag == "!unsafe"
	}
	// Ansible does not expand $VAR, so what was marked as unset is put back.
	if strings.Contains(v.value, "__unset.") {
		v.value = source.UnsetMark.ReplaceAllString(v.value, "$$$1")
	}
	return v
}

// A resolver works out the variables of an inventory's hosts.
type resolver struct {
	*ansible
	*project
	// folders hold group_vars and host_vars: the inventory's, and then the playbooks', which win.
	folders []string
	// inherited caches the group variables by a host's list of groups.
	inherited map[string][]variables
}

// A scope is the variables of one host. They stay in their layers, of which the last wins,
// since a merged copy for each host would grow with the product of hosts and variables.
type scope struct {
	*resolver
	name       string
	at         source.Position
	own, group []variables
}

func (r *resolver) scopeOf(name string) *scope {
	h := r.hosts[name]
	s := &scope{resolver: r, name: name, at: h.at}
	if h.port != "" {
		s.own = append(s.own, variables{"ansible_port": {value: h.port, at: h.at}})
	}
	s.own = append(s.own, h.vars...)
	for _, folder := range r.folders {
		s.own = append(s.own, r.reader.varsIn(folder, "host_vars", name))
	}
	key := strings.Join(h.groups, "\n")
	if _, known := r.inherited[key]; !known {
		r.inherited[key] = r.inherit(h.groups)
	}
	s.group = r.inherited[key]
	r.Visits += len(s.own) + len(s.group)
	return s
}

func (s *scope) find(name string) (variable, bool) {
	if v, set := findIn(s.own, name); set {
		return v, true
	}
	return findIn(s.group, name)
}

func findIn(layers []variables, name string) (variable, bool) {
	for _, layer := range slices.Backward(layers) {
		if v, set := layer[name]; set {
			return v, true
		}
	}
	return variable{}, false
}

// inherit lists group variables in Ansible's order, in which the later wins:
//
//	the inventory's own, of all and then of each group
//	group_vars/all, beside the inventory and then beside the playbooks
//	group_vars of each group, beside the inventory
//	the same beside the playbooks
func (r *resolver) inherit(direct []string) (layers []variables) {
	add := func(vars variables) {
		if len(vars) > 0 {
			layers = append(layers, vars)
		}
	}
	groups := r.ancestry(direct)
	r.Visits += len(groups)
	for _, name := range append([]string{"all"}, groups...) {
		add(r.group(name).vars)
	}
	for _, names := range [][]string{{"all"}, groups} {
		for _, folder := range r.folders {
			for _, name := range names {
				add(r.reader.varsIn(folder, "group_vars", name))
			}
		}
	}
	return layers
}

// ancestry lists a host's groups and their ancestors, without the group "all".
// Parents come before children, and ties go by ansible_group_priority and then by name.
func (r *resolver) ancestry(direct []string) []string {
	direct = slices.DeleteFunc(slices.Clone(direct), func(name string) bool { return name == "all" || name == "ungrouped" })
	if len(direct) == 0 {
		return []string{"ungrouped"}
	}
	depths := map[string]int{"all": -1}
	var depth func(name string, level int) int
	depth = func(name string, level int) int {
		if _, known := depths[name]; !known {
			depths[name] = 0
			for _, parent := range r.groups[name].parents {
				if level < source.MaxDepth {
					depths[name] = max(depths[name], depth(parent, level+1)+1)
				}
			}
		}
		return depths[name]
	}
	for _, name := range direct {
		depth(name, 0)
	}
	delete(depths, "all")
	priority := func(name string) int {
		n, _ := strconv.Atoi(cmp.Or(r.groups[name].vars["ansible_group_priority"].value, "1"))
		return n
	}
	return slices.SortedFunc(maps.Keys(depths), func(x, y string) int {
		return cmp.Or(cmp.Compare(depths[x], depths[y]), cmp.Compare(priority(x), priority(y)), cmp.Compare(x, y))
	})
}

// varsExtensions are in the order in which Ansible tries them. The first that is there is the only one that counts.
var varsExtensions = []string{"", ".yml", ".yaml", ".json"}

// A varsFolder is a group_vars or a host_vars. Each entry is nil until it is needed.
type varsFolder map[string]variables

// varsIn returns the variables of a group or a host from folder/group_vars or folder/host_vars.
// It looks the name up in the folder's listing, so that a name such as ../x cannot lead outside.
func (l *Reader) varsIn(folder, kind, name string) variables {
	key := [2]string{folder, kind}
	listed, known := l.varsFolders[key]
	if !known {
		entries, err := os.ReadDir(filepath.Join(folder, kind))
		if os.IsPermission(err) {
			l.CannotRead(filepath.Join(folder, kind), source.Position{File: folder}, err)
		}
		listed = varsFolder{}
		for _, e := range entries {
			listed[e.Name()] = nil
		}
		l.varsFolders[key] = listed
	}
	for i := 0; i < len(varsExtensions) && len(listed) > 0; i++ {
		entry := name + varsExtensions[i]
		vars, there := listed[entry]
		if there && vars == nil {
			vars = variables{}
			l.readVars(filepath.Join(folder, kind, entry), vars, 0)
			listed[entry] = vars
		}
		if there {
			return vars
		}
	}
	return nil
}

// readVars reads a file, or a folder with all that is below it. The depth ends a loop of links.
func (l *Reader) readVars(path string, into variables, depth int) {
	info, err := os.Stat(path)
	if err == nil && info.Mode().IsRegular() {
		maps.Copy(into, l.readVarsFile(path))
		return
	}
	var entries []os.DirEntry
	if err == nil && info.IsDir() && depth < source.MaxVarsDepth {
		entries, err = os.ReadDir(path)
	}
	if err != nil {
		l.CannotRead(path, source.Position{File: path}, err)
	}
	for _, e := range entries {
		if below := filepath.Join(path, e.Name()); holdsVars(below) {
			l.readVars(below, into, depth+1)
		}
	}
}

// holdsVars reports whether Ansible reads an entry in the folder of one group or host.
// It skips hidden files and editors' backups, and enters a subfolder only if its name has no extension.
func holdsVars(path string) bool {
	name := filepath.Base(path)
	if strings.HasPrefix(name, ".") || strings.HasSuffix(name, "~") {
		return false
	}
	ext := filepath.Ext(name)
	return ext == "" || slices.Contains(varsExtensions, ext) && source.IsFile(path)
}

func (l *Reader) readVarsFile(path string) variables {
	text, problem := source.ReadText(path)
	f := &source.File{Loader: l.Loader, Path: path, Text: text, LastKeyWins: true}
	if strings.HasPrefix(text, "$ANSIBLE_VAULT") {
		l.Warn(source.Position{File: path}, "this file is encrypted, and is not used")
		return variables{encryptedFile: {at: source.Position{File: path}}}
	}
	var documents []source.Node
	if problem == nil {
		documents, problem = f.Parse(text)
	}
	if problem = cmp.Or(problem, f.NotText); problem != nil {
		l.Fail(source.Position{File: path, Line: problem.Line}, problem.Cause, problem.Fix)
	}
	if len(documents) == 0 {
		return nil
	}
	documents[0].Key = "this file"
	return readVariables(documents[0])
}
