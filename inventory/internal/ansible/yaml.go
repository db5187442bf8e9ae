package ansible

import (
	"maps"
	"slices"
	"strings"

	"muster/inventory/internal/source"
)

// isAnsibleYAML reports whether every top-level value is a group, and at least one has hosts, children or variables.
func isAnsibleYAML(doc source.Node) bool {
	found := false
	for i := 1; doc.IsMap() && i < len(doc.YAML.Content); i += 2 {
		g := doc.File.Node(doc.YAML.Content[i])
		if !g.Absent() && !g.IsMap() {
			return false
		}
		found = found || g.Peek("hosts").IsMap() || g.Peek("children").IsMap() || g.Peek("vars").IsMap() && len(g.YAML.Content) == 2
	}
	return found
}

// isAnsibleList recognises the JSON of `ansible-inventory --list`, and of a dynamic inventory's own --list.
func isAnsibleList(doc source.Node) bool {
	if doc.Peek("_meta").Peek("hostvars").IsMap() {
		return true
	}
	for i := 0; doc.IsMap() && strings.HasPrefix(strings.TrimSpace(doc.File.Text), "{") && i < len(doc.YAML.Content); i += 2 {
		name, g := doc.YAML.Content[i].Value, doc.File.Node(doc.YAML.Content[i+1])
		known := name == "all" || controllerGroups.MatchString(name) || slices.Contains(doc.File.Groups, name)
		if known && (g.Peek("hosts").IsList() || g.Peek("children").IsList() || g.IsList() && doc.File.Named) {
			return true
		}
	}
	return false
}

// IsYAML reports whether a document is an Ansible inventory, in YAML or in JSON.
func IsYAML(doc source.Node) bool { return isAnsibleList(doc) || isAnsibleYAML(doc) }

// ReadYAML reads a document for which [IsYAML] holds.
func (l *Reader) ReadYAML(doc source.Node) *source.Error {
	f := doc.File
	f.LastKeyWins = true
	defer func() { f.LastKeyWins = false }()
	a := l.newAnsible(f)
	var meta source.Node
	for _, e := range doc.Entries() {
		if e.Key == "_meta" {
			meta = e.Value.Peek("hostvars")
		} else {
			a.readGroup(e.Key, e.Value, 0)
		}
	}
	for _, e := range meta.Entries() {
		if h := a.hosts[e.Key]; h != nil {
			h.vars = append(h.vars, readVariables(e.Value))
		}
	}
	return a.finish()
}

func (a *ansible) readGroup(name string, n source.Node, depth int) {
	if depth > source.MaxDepth {
		n.Fail("groups are nested too deeply", "remove the loop among the anchors")
		a.Visits = source.MaxVisits + 1
		return
	}
	hosts, children := n, source.Node{}
	if g := a.group(name); !n.IsList() {
		f := n.Fields()
		maps.Copy(g.vars, readVariables(f.Get("vars")))
		hosts, children = f.Get("hosts"), f.Get("children")
	}
	for _, e := range namesIn(hosts) {
		a.addHosts(name, e.Key, readVariables(e.Value), source.Position{File: a.Path, Line: e.Line})
	}
	for _, e := range namesIn(children) {
		a.addChild(name, e.Key)
		a.readGroup(e.Key, e.Value, depth+1)
	}
}

// namesIn reads hosts or children, which are a mapping in YAML, a list in JSON, or one name.
func namesIn(n source.Node) (names []source.Entry) {
	items := []source.Node{n}
	switch {
	case n.Absent() || n.IsMap():
		return n.Entries()
	case n.IsList():
		items = n.Items()
	}
	for _, item := range items {
		name := item.Peek("__ansible_unsafe").Raw()
		if name == "" {
			name = item.Text()
		}
		if name != "" {
			names = append(names, source.Entry{Key: name, Line: item.Line, Value: source.Node{File: n.File}})
		}
	}
	return names
}
