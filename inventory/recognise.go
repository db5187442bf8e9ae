package inventory

import (
	"errors"
	"fmt"
	"io"
	"regexp"
	"strconv"
	"strings"

	"gopkg.in/yaml.v3"
)

// A file is an inventory being read.
type file struct {
	*loader
	path string
	text string
	// visits counts the nodes walked, which aliases can multiply.
	visits int
}

// looksLikeInventory tells a broken inventory in a folder, which is an error,
// from a broken file of another kind, which is not ours to judge.
var looksLikeInventory = regexp.MustCompile(
	`(?im)^\W*apiVersion\W+(muster/|k0sctl\.|launchpad\.mirantis|mke\.mirantis)|^\W*kind\W+(Fleet|MkeConfig)\W*$|ansible_host\b`)

// read recognises a file by its content and hands it to its format's reader.
func (l *loader) read(path string, from io.Reader, named bool) {
	f := &file{loader: l, path: path}
	var problem *Error
	if f.text, problem = decodeText(from); problem == nil {
		if isINI(f.text) {
			problem = f.readAnsibleINI()
		} else {
			problem = f.readYAML()
		}
	}
	switch {
	case problem == nil:
	case named || problem != errUnrecognised && looksLikeInventory.MatchString(f.text):
		l.fail(Position{path, problem.Line}, problem.Cause, problem.Fix)
	default:
		l.fleet.PassedOver = append(l.fleet.PassedOver, path)
	}
}

var errUnrecognised = &Error{
	Position: Position{Line: 1},
	Cause:    "this is no inventory that muster knows",
	Fix:      "begin muster's own with `apiVersion: muster/v1` and `kind: Fleet`, or give a k0sctl, MKE, Launchpad or Ansible file",
}

func (f *file) readYAML() *Error {
	text, problem := substitute(f.text, f.Env)
	if problem != nil {
		return problem
	}
	documents, problem := f.parse(text)
	if problem != nil {
		return problem
	}
	problem = errUnrecognised
	for _, doc := range documents {
		switch reader := readerFor(doc); {
		case reader != nil:
			reader(doc)
			problem = nil
		case isAnsibleYAML(doc):
			problem = f.readAnsibleYAML(doc)
		case strings.HasPrefix(doc.peek("apiVersion").raw(), "k0sctl."):
			return &Error{Position: doc.position(), Cause: fmt.Sprintf("kind is %q", doc.peek("kind").raw()), Fix: "write `kind: Cluster`"}
		case doc.peek("clusters").isList() && doc.peek("apiVersion").absent() && len(documents) > 1:
			doc.fail("this document has clusters but no apiVersion", "begin it with `apiVersion: muster/v1` and `kind: Fleet`")
		}
	}
	return problem
}

func readerFor(doc node) func(node) {
	group, _, _ := strings.Cut(strings.ToLower(doc.peek("apiVersion").raw()), "/")
	switch kind := strings.ToLower(doc.peek("kind").raw()); {
	case group == "muster" && (kind == "fleet" || !doc.peek("clusters").absent() && doc.peek("digest").absent() && !isOutput(kind)),
		group == "" && kind == "fleet":
		return readNative
	case group == "k0sctl.k0sproject.io" && kind == "cluster":
		return readK0sctl
	case group == "mke.mirantis.com" && kind == "mkeconfig":
		return readMKE4
	case group == "launchpad.mirantis.com":
		return readLaunchpad
	case kind == "" && isMKEHosts(doc):
		return readMKEHosts
	}
	return nil
}

// isOutput reports whether kind is of a document that muster writes.
func isOutput(kind string) bool {
	return kind == "inventory" || kind == "audit" || kind == "result" || kind == "whatif" || kind == "changes"
}

var yamlErrorLine = regexp.MustCompile(`^yaml: (?:line (\d+): )?`)

func (f *file) parse(text string) ([]node, *Error) {
	// A parsed node takes a hundred times the room of its text, so count first.
	nodes := 2*strings.Count(text, ":") + 2*strings.Count(text, "?") + strings.Count(text, "- ") + strings.Count(text, "-\n") +
		2*strings.Count(text, ",") + strings.Count(text, "[") + strings.Count(text, "{")
	if nodes > maxNodes {
		return nil, &Error{Cause: fmt.Sprintf("more than %d YAML values", maxNodes),
			Fix: "split the file, and join the parts with include:"}
	}
	var documents []node
	for decoder := yaml.NewDecoder(strings.NewReader(text)); ; {
		var document yaml.Node
		err := decoder.Decode(&document)
		if errors.Is(err, io.EOF) {
			return documents, nil
		}
		if err != nil {
			return nil, f.syntaxError(err)
		}
		documents = append(documents, f.node(document.Content[0]))
	}
}

func (f *file) syntaxError(err error) *Error {
	problem := &Error{Cause: "invalid YAML: " + yamlErrorLine.ReplaceAllString(err.Error(), ""),
		Fix: "check the indentation and quoting there"}
	problem.Line = 1
	if m := yamlErrorLine.FindStringSubmatch(err.Error()); m != nil && m[1] != "" {
		problem.Line, _ = strconv.Atoi(m[1])
	}
	if at := templateMark.FindStringIndex(f.text); at != nil {
		problem.Fix += fmt.Sprintf("; line %d looks like an unrendered template, so render the file first", lineAt(f.text, at[0]))
	} else if strings.Contains(f.text, "\n\t") {
		problem.Fix = "indent with spaces, not tabs"
	} else if at := strings.Index(f.text, "\u00a0"); at >= 0 {
		problem.Fix += fmt.Sprintf("; line %d has a no-break space, so type it again", lineAt(f.text, at))
	} else if strings.HasPrefix(f.text, "```") {
		problem.Fix = "take the Markdown fence off"
	}
	return problem
}

var templateMark = regexp.MustCompile(`\{\{|\{%|<%|%\{|\$\{\w+\.`)

func lineAt(text string, offset int) int { return 1 + strings.Count(text[:offset], "\n") }
