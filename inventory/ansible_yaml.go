package inventory

import (
	"maps"
	"slices"
	"strings"
)

// isAnsibleYAML wants every top-level value to be a group, and one to have hosts, children or variables.
func isAnsibleYAML(doc node) bool {
	found := false
	for i := 1; doc.isMap() && i < len(doc.yaml.Content); i += 2 {
		g := doc.file.node(doc.yaml.Content[i])
		if !g.absent() && !g.isMap() {
			return false
		}
		found = found || g.peek("hosts").isMap() || g.peek("children").isMap() || g.peek("vars").isMap() && len(g.yaml.Content) == 2
	}
	return found
}

// isAnsibleList knows the JSON of `ansible-inventory --list`, and of a dynamic inventory's own --list.
func isAnsibleList(doc node) bool {
	if doc.peek("_meta").peek("hostvars").isMap() {
		return true
	}
	for i := 0; doc.isMap() && strings.HasPrefix(strings.TrimSpace(doc.file.text), "{") && i < len(doc.yaml.Content); i += 2 {
		name, g := doc.yaml.Content[i].Value, doc.file.node(doc.yaml.Content[i+1])
		known := name == "all" || controllerGroups.MatchString(name) || slices.Contains(doc.file.Groups, name)
		if known && (g.peek("hosts").isList() || g.peek("children").isList() || g.isList() && doc.file.named) {
			return true
		}
	}
	return false
}

func (f *file) readAnsibleYAML(doc node) *Error {
	f.lastKeyWins = true
	defer func() { f.lastKeyWins = false }()
	a := f.newAnsible()
	var meta node
	for _, e := range doc.entries() {
		if e.key == "_meta" {
			meta = e.value.peek("hostvars")
		} else {
			a.readGroup(e.key, e.value, 0)
		}
	}
	for _, e := range meta.entries() {
		if h := a.hosts[e.key]; h != nil {
			h.vars = append(h.vars, readVariables(e.value))
		}
	}
	return a.finish()
}

func (a *ansible) readGroup(name string, n node, depth int) {
	if depth > maxDepth {
		n.fail("groups are nested too deeply", "remove the loop among the anchors")
		a.visits = maxVisits + 1
		return
	}
	hosts, children := n, node{}
	if g := a.group(name); !n.isList() {
		f := n.fields()
		maps.Copy(g.vars, readVariables(f.get("vars")))
		hosts, children = f.get("hosts"), f.get("children")
	}
	for _, e := range namesIn(hosts) {
		a.addHosts(name, e.key, readVariables(e.value), Position{a.path, e.line})
	}
	for _, e := range namesIn(children) {
		a.addChild(name, e.key)
		a.readGroup(e.key, e.value, depth+1)
	}
}

// namesIn reads hosts or children, which are a mapping in YAML, a list in JSON, or one name.
func namesIn(n node) (names []entry) {
	items := []node{n}
	switch {
	case n.absent() || n.isMap():
		return n.entries()
	case n.isList():
		items = n.items()
	}
	for _, item := range items {
		name := item.peek("__ansible_unsafe").raw()
		if name == "" {
			name = item.text()
		}
		if name != "" {
			names = append(names, entry{name, item.line, node{file: n.file}})
		}
	}
	return names
}
