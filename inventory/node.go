package inventory

import (
	"fmt"
	"slices"
	"strconv"
	"strings"

	"gopkg.in/yaml.v3"
)

// A node is a YAML value that knows its place. Values are read as text and
// never through YAML's typing, where `port: 022` is 18 and the ID 8e10 is a
// float. A method that meets a mistake records it and returns the zero value.
type node struct {
	file *file
	// yaml is nil for a key that is absent or null.
	yaml *yaml.Node
	line int
	// key is the name that the value goes by in messages.
	key string
}

type entry struct {
	key   string
	line  int
	value node
}

func (f *file) node(y *yaml.Node) node {
	n := node{file: f, yaml: y, line: y.Line}
	if y.Kind == yaml.AliasNode {
		n.yaml = y.Alias
	}
	if n.yaml.Tag == "!!null" {
		n.yaml = nil
	}
	return n
}

func (n node) position() Position     { return Position{n.file.path, n.line} }
func (n node) fail(cause, fix string) { n.file.fail(n.position(), cause, fix) }
func (n node) absent() bool           { return n.yaml == nil }
func (n node) is(kind yaml.Kind) bool { return n.yaml != nil && n.yaml.Kind == kind }
func (n node) isMap() bool            { return n.is(yaml.MappingNode) }
func (n node) isList() bool           { return n.is(yaml.SequenceNode) }

// want records that the value is not of the expected kind. YAML parses {{ x }} as a mapping whose key is a mapping.
func (n node) want(what string) {
	if n.isMap() && len(n.yaml.Content) > 0 && n.yaml.Content[0].Kind == yaml.MappingNode {
		n.fail(n.key+" is an unrendered template", "render the file first")
		return
	}
	n.fail(fmt.Sprintf("%s must be %s", n.key, what), "check its indentation and punctuation")
}

// spend counts visits against maxVisits, and reports whether the file may be walked further.
func (n node) spend(visits int) bool {
	if n.file.visits <= maxVisits && n.file.visits+visits > maxVisits {
		n.fail("aliases expand to too many values", "write the repeated parts out, or use defaults:")
	}
	n.file.visits += visits
	return n.file.visits <= maxVisits && !n.file.full()
}

// entries lists a mapping with its merge keys resolved; explicit keys win.
func (n node) entries() []entry {
	if !n.isMap() {
		if !n.absent() {
			n.want("a mapping of keys to values")
		}
		return nil
	}
	entries := make([]entry, 0, len(n.yaml.Content)/2)
	n.collect(&entries, map[string]bool{}, 0)
	return entries
}

func (n node) collect(entries *[]entry, seen map[string]bool, depth int) {
	if depth > maxDepth {
		n.fail("merge keys are nested too deeply", "remove the loop among the anchors")
		n.file.visits = maxVisits + 1
	}
	if !n.isMap() || !n.spend(1+len(n.yaml.Content)) {
		return
	}
	var merges []node
	for i := 0; i < len(n.yaml.Content); i += 2 {
		key, value := n.yaml.Content[i], n.file.node(n.yaml.Content[i+1])
		value.key = key.Value
		switch {
		case key.Tag == "!!merge" && value.isList():
			merges = append(merges, value.items()...)
		case key.Tag == "!!merge":
			merges = append(merges, value)
		case !seen[key.Value]:
			seen[key.Value] = true
			*entries = append(*entries, entry{key.Value, key.Line, value})
		case depth == 0 && n.file.lastKeyWins && !n.spend(len(*entries)):
			return
		case depth == 0 && n.file.lastKeyWins:
			(*entries)[slices.IndexFunc(*entries, func(e entry) bool { return e.key == key.Value })].value = value
		case depth == 0:
			n.file.fail(Position{n.file.path, key.Line}, fmt.Sprintf("the key %q appears twice", key.Value),
				"remove one, or put a dash before a new list item")
		}
	}
	for _, merge := range merges {
		merge.collect(entries, seen, depth+1)
	}
}

// fields is a mapping, read once.
type fields struct {
	node
	entries []entry
}

func (n node) fields() fields { return fields{n, n.entries()} }

// get finds a key in any letter case. A strict reader first calls [fields.only], which rejects a wrong case.
func (f fields) get(key string) node {
	for _, e := range f.entries {
		if strings.EqualFold(e.key, key) {
			return e.value
		}
	}
	return node{file: f.file, line: f.line, key: key}
}

func (f fields) has(key string) bool {
	return slices.ContainsFunc(f.entries, func(e entry) bool { return strings.EqualFold(e.key, key) })
}

// only refuses unknown keys. Those that begin with x- are left for anchors.
func (f fields) only(known ...string) fields {
	for _, e := range f.entries {
		if !slices.Contains(known, e.key) && !strings.HasPrefix(e.key, "x-") {
			f.file.fail(Position{f.file.path, e.line}, fmt.Sprintf("unknown key %q", e.key), suggest(e.key, known))
		}
	}
	return f
}

// peek looks a key up in a value of any kind, and records no mistake.
func (n node) peek(key string) node {
	for i := 0; n.isMap() && i < len(n.yaml.Content); i += 2 {
		if strings.EqualFold(n.yaml.Content[i].Value, key) {
			value := n.file.node(n.yaml.Content[i+1])
			value.key = key
			return value
		}
	}
	return node{file: n.file, line: n.line, key: key}
}

func (n node) items() []node {
	if !n.isList() {
		if !n.absent() {
			n.want("a list")
		}
		return nil
	}
	if !n.spend(len(n.yaml.Content)) {
		return nil
	}
	items := make([]node, len(n.yaml.Content))
	for i, y := range n.yaml.Content {
		items[i] = n.file.node(y)
		items[i].key = "an item of " + n.key
	}
	return items
}

// raw is the text of a scalar with unset variables still marked; else "".
func (n node) raw() string {
	if !n.is(yaml.ScalarNode) {
		return ""
	}
	return strings.TrimSpace(n.yaml.Value)
}

// text is a value that is needed: an unset variable in it is a mistake.
func (n node) text() string {
	if !n.absent() && !n.is(yaml.ScalarNode) {
		n.want("a single value")
	}
	text := n.raw()
	if !strings.Contains(text, "__unset.") {
		return text
	}
	for _, m := range unsetMark.FindAllStringSubmatch(text, -1) {
		n.fail(fmt.Sprintf("%s needs the variable %s, which is not set", n.key, m[1]), "export it, or write the value out")
	}
	return ""
}

// optional is a value that can be done without: with an unset variable, it is "".
func (n node) optional() string {
	if m := unsetMark.FindStringSubmatch(n.raw()); m != nil {
		n.file.warn(n.position(), fmt.Sprintf("%s is not used, because the variable %s is not set", n.key, m[1]))
		return ""
	}
	return n.text()
}

func (n node) flag() bool {
	switch text := strings.ToLower(n.text()); text {
	case "true", "yes", "on":
		return true
	case "false", "no", "off", "":
	default:
		n.fail(fmt.Sprintf("%s is %q", n.key, text), "write true or false")
	}
	return false
}

func (n node) port() int { return n.file.port(n.text(), n.position()) }

func (l *loader) port(text string, at Position) int {
	port, err := strconv.ParseUint(text, 10, 16)
	if text != "" && (err != nil || port == 0) {
		l.fail(at, fmt.Sprintf("%q is not a port", text), "write a number from 1 to 65535")
		return 0
	}
	return int(port)
}

// suggest names the known word that a typing mistake most likely meant.
func suggest(word string, known []string) string {
	letters := func(s string) string {
		return string(slices.Compact(slices.Sorted(slices.Values([]byte(strings.ToLower(s))))))
	}
	for _, k := range known {
		a, b := strings.ToLower(word), strings.ToLower(k)
		if letters(a) == letters(b) || len(a) > 2 && (strings.HasPrefix(a, b) || strings.HasPrefix(b, a)) {
			return fmt.Sprintf("did you mean %q?", k)
		}
	}
	return "use one of " + strings.Join(known, ", ")
}
