package source

import (
	"fmt"
	"slices"
	"strconv"
	"strings"

	"go.yaml.in/yaml/v3"
)

// A Node is a YAML value that knows its place. Values are read as text and
// never through YAML's typing, where `port: 022` is 18 and the ID 8e10 is a
// float. A method that meets a mistake records it and returns the zero value.
type Node struct {
	File *File
	// YAML is nil for a key that is absent or null.
	YAML *yaml.Node
	Line int
	// Key is the name that the value goes by in messages.
	Key string
}

// An Entry is one key of a mapping, with its value.
type Entry struct {
	Key   string
	Line  int
	Value Node
}

// Node wraps a parsed value of this file, and follows an alias.
func (f *File) Node(y *yaml.Node) Node {
	n := Node{File: f, YAML: y, Line: y.Line}
	if y.Kind == yaml.AliasNode {
		n.YAML = y.Alias
	}
	if n.YAML.Tag == "!!null" {
		n.YAML = nil
	}
	return n
}

// Position is where the value stands in its file.
func (n Node) Position() Position { return Position{n.File.Path, n.Line} }

// Fail records a mistake at the value.
func (n Node) Fail(cause, fix string) { n.File.Fail(n.Position(), cause, fix) }

// Absent reports whether the key is missing or null.
func (n Node) Absent() bool { return n.YAML == nil }

func (n Node) is(kind yaml.Kind) bool { return n.YAML != nil && n.YAML.Kind == kind }

// IsMap reports whether the value is a mapping.
func (n Node) IsMap() bool { return n.is(yaml.MappingNode) }

// IsList reports whether the value is a sequence.
func (n Node) IsList() bool { return n.is(yaml.SequenceNode) }

// want records that the value is not of the expected kind. YAML parses {{ x }} as a mapping whose key is a mapping.
func (n Node) want(what string) {
	if n.IsMap() && len(n.YAML.Content) > 0 && n.YAML.Content[0].Kind == yaml.MappingNode {
		n.Fail(n.Key+" is an unrendered template", "render the file first")
		return
	}
	n.Fail(fmt.Sprintf("%s must be %s", n.Key, what), "check its indentation and punctuation")
}

// spend counts visits against MaxVisits, and reports whether the file may be walked further.
func (n Node) spend(visits int) bool {
	if n.File.Visits <= MaxVisits && n.File.Visits+visits > MaxVisits {
		n.Fail("aliases expand to too many values", "write the repeated parts out, or use defaults:")
	}
	n.File.Visits += visits
	return n.File.Visits <= MaxVisits && !n.File.Full()
}

// Entries lists a mapping with its merge keys resolved; explicit keys win.
func (n Node) Entries() []Entry {
	if !n.IsMap() {
		if !n.Absent() {
			n.want("a mapping of keys to values")
		}
		return nil
	}
	entries := make([]Entry, 0, len(n.YAML.Content)/2)
	n.collect(&entries, map[string]bool{}, 0)
	return entries
}

func (n Node) collect(entries *[]Entry, seen map[string]bool, depth int) {
	if depth > MaxDepth {
		n.Fail("merge keys are nested too deeply", "remove the loop among the anchors")
		n.File.Visits = MaxVisits + 1
	}
	if !n.IsMap() || !n.spend(1+len(n.YAML.Content)) {
		return
	}
	var merges []Node
	for i := 0; i < len(n.YAML.Content); i += 2 {
		key, value := n.YAML.Content[i], n.File.Node(n.YAML.Content[i+1])
		value.Key = key.Value
		switch {
		case key.Tag == "!!merge" && value.IsList():
			merges = append(merges, value.Items()...)
		case key.Tag == "!!merge":
			merges = append(merges, value)
		case !seen[key.Value]:
			seen[key.Value] = true
			*entries = append(*entries, Entry{key.Value, key.Line, value})
		case depth == 0 && n.File.LastKeyWins && !n.spend(len(*entries)):
			return
		case depth == 0 && n.File.LastKeyWins:
			(*entries)[slices.IndexFunc(*entries, func(e Entry) bool { return e.Key == key.Value })].Value = value
		case depth == 0:
			n.File.Fail(Position{n.File.Path, key.Line}, fmt.Sprintf("the key %q appears twice", key.Value),
				"remove one, or put a dash before a new list item")
		}
	}
	for _, merge := range merges {
		merge.collect(entries, seen, depth+1)
	}
}

// Fields is a mapping, read once.
type Fields struct {
	Node
	entries []Entry
}

// Fields reads a mapping for lookup by key.
func (n Node) Fields() Fields { return Fields{n, n.Entries()} }

// Get finds a key in any letter case. A strict reader first calls [Fields.Only], which rejects a wrong case.
func (f Fields) Get(key string) Node {
	for _, e := range f.entries {
		if strings.EqualFold(e.Key, key) {
			return e.Value
		}
	}
	return Node{File: f.File, Line: f.Line, Key: key}
}

// Has reports whether the key has a value.
func (f Fields) Has(key string) bool {
	return slices.ContainsFunc(f.entries, func(e Entry) bool { return strings.EqualFold(e.Key, key) })
}

// Only refuses unknown keys. Those that begin with x- are left for anchors.
func (f Fields) Only(known ...string) Fields {
	for _, e := range f.entries {
		if !slices.Contains(known, e.Key) && !strings.HasPrefix(e.Key, "x-") {
			f.File.Fail(Position{f.File.Path, e.Line}, fmt.Sprintf("unknown key %q", e.Key), Suggest(e.Key, known))
		}
	}
	return f
}

// Peek looks a key up in a value of any kind, and records no mistake.
func (n Node) Peek(key string) Node {
	for i := 0; n.IsMap() && i < len(n.YAML.Content); i += 2 {
		if strings.EqualFold(n.YAML.Content[i].Value, key) {
			value := n.File.Node(n.YAML.Content[i+1])
			value.Key = key
			return value
		}
	}
	return Node{File: n.File, Line: n.Line, Key: key}
}

// Items lists a sequence.
func (n Node) Items() []Node {
	if !n.IsList() {
		if !n.Absent() {
			n.want("a list")
		}
		return nil
	}
	if !n.spend(len(n.YAML.Content)) {
		return nil
	}
	items := make([]Node, len(n.YAML.Content))
	for i, y := range n.YAML.Content {
		items[i] = n.File.Node(y)
		items[i].Key = "an item of " + n.Key
	}
	return items
}

// Raw is the text of a scalar with unset variables still marked; else "".
func (n Node) Raw() string {
	if !n.is(yaml.ScalarNode) {
		return ""
	}
	return strings.TrimSpace(n.YAML.Value)
}

// Text is a value that is needed: an unset variable in it is a mistake.
func (n Node) Text() string {
	if !n.Absent() && !n.is(yaml.ScalarNode) {
		n.want("a single value")
	}
	text := n.Raw()
	if !strings.Contains(text, "__unset.") {
		return text
	}
	for _, m := range UnsetMark.FindAllStringSubmatch(text, -1) {
		n.Fail(fmt.Sprintf("%s needs the variable %s, which is not set", n.Key, m[1]), "export it, or write the value out")
	}
	return ""
}

// Optional is a value that can be done without: with an unset variable, it is "".
func (n Node) Optional() string {
	if m := UnsetMark.FindStringSubmatch(n.Raw()); m != nil {
		n.File.Warn(n.Position(), fmt.Sprintf("%s is not used, because the variable %s is not set", n.Key, m[1]))
		return ""
	}
	return n.Text()
}

// Flag reads a boolean.
func (n Node) Flag() bool {
	switch text := strings.ToLower(n.Text()); text {
	case "true", "yes", "on":
		return true
	case "false", "no", "off", "":
	default:
		n.Fail(fmt.Sprintf("%s is %q", n.Key, text), "write true or false")
	}
	return false
}

// Port reads a port number.
func (n Node) Port() int { return n.File.port(n.Text(), n.Position()) }

func (l *Loader) port(text string, at Position) int {
	port, err := strconv.ParseUint(text, 10, 16)
	if text != "" && (err != nil || port == 0) {
		l.Fail(at, fmt.Sprintf("%q is not a port", text), "write a number from 1 to 65535")
		return 0
	}
	return int(port)
}

// Suggest names the known word that a typing mistake most likely meant.
func Suggest(word string, known []string) string {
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
