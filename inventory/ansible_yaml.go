package inventory

import (
	"maps"
	"os"
	"path/filepath"
	"strings"
)

// isAnsibleYAML: every top-level value is a group, and one has hosts or children.
func isAnsibleYAML(doc node) bool {
	found := false
	for i := 1; doc.isMap() && i < len(doc.yaml.Content); i += 2 {
		g := doc.file.node(doc.yaml.Content[i])
		if !g.absent() && !g.isMap() {
			return false
		}
		found = found || g.peek("hosts").isMap() || g.peek("children").isMap()
	}
	return found
}

func (f *file) readAnsibleYAML(doc node) *Error {
	a := f.newAnsible()
	for _, e := range doc.entries() {
		a.readGroup(e.key, e.value, 0)
	}
	return a.finish()
}

func (a *ansible) readGroup(name string, n node, depth int) {
	if depth > maxDepth {
		n.fail("groups are nested too deeply", "remove the loop among the anchors")
		a.visits = maxVisits + 1
		return
	}
	f := n.fields()
	maps.Copy(a.group(name).vars, readVariables(f.get("vars")))
	for _, e := range f.get("hosts").entries() {
		a.addHosts(name, e.key, readVariables(e.value), Position{a.path, e.line})
	}
	for _, e := range f.get("children").entries() {
		a.addChild(name, e.key)
		a.readGroup(e.key, e.value, depth+1)
	}
}

// readVariables keeps those that are about connecting. Ansible does not expand
// $VAR, so what was marked as unset is put back.
func readVariables(n node) variables {
	vars := variables{}
	for _, e := range n.entries() {
		if strings.HasPrefix(e.key, "ansible_") && !e.value.absent() {
			value := unsetMark.ReplaceAllString(e.value.raw(), "$$$1")
			if e.value.isMap() {
				value = "{{ ... }}"
			}
			vars[e.key] = variable{value, e.value.position()}
		}
	}
	return vars
}

// readVarsFolders reads group_vars and host_vars beside the inventory. They
// override what the inventory says of the same group or host.
func (a *ansible) readVarsFolders() {
	a.group("all")
	a.eachVarsFile("group_vars", func(name string) variables {
		if g := a.groups[name]; g != nil {
			return g.vars
		}
		return nil
	})
	a.eachVarsFile("host_vars", func(name string) variables {
		h := a.hosts[name]
		if h == nil {
			return nil
		}
		if h.vars == nil {
			h.vars = variables{}
		}
		return h.vars
	})
}

func (a *ansible) eachVarsFile(folder string, varsOf func(name string) variables) {
	folder = filepath.Join(filepath.Dir(a.path), folder)
	entries, _ := os.ReadDir(folder)
	for _, e := range entries {
		vars := varsOf(strings.TrimSuffix(strings.TrimSuffix(e.Name(), ".yml"), ".yaml"))
		if vars == nil {
			continue
		}
		paths := []string{filepath.Join(folder, e.Name())}
		if e.IsDir() {
			paths, _ = filepath.Glob(filepath.Join(paths[0], "*.y*ml"))
		}
		for _, path := range paths {
			maps.Copy(vars, a.readVarsFile(path))
		}
	}
}

func (a *ansible) readVarsFile(path string) variables {
	source, err := os.Open(path)
	if err != nil {
		a.cannotRead(path, Position{File: path}, err)
		return nil
	}
	defer source.Close()
	f := &file{loader: a.loader, path: path}
	var documents []node
	var problem *Error
	if f.text, problem = decodeText(source); strings.HasPrefix(f.text, "$ANSIBLE_VAULT") {
		a.warn(Position{File: path}, "this file is encrypted, and is not used")
		return nil
	}
	if problem == nil {
		documents, problem = f.parse(f.text)
	}
	if problem != nil {
		a.fail(Position{path, problem.Line}, problem.Cause, problem.Fix)
	}
	if len(documents) == 0 {
		return nil
	}
	return readVariables(documents[0])
}
