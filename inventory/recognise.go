package inventory

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"gopkg.in/yaml.v3"
)

// A file is an inventory being read.
type file struct {
	*loader
	path string
	text string
	// visits counts the work done on this file, such as the YAML nodes walked, which aliases can multiply. maxVisits bounds it.
	visits int
	// named is false if a folder or a glob has led to the file.
	named bool
	// errsBefore is how many mistakes the loader had when the file was opened.
	errsBefore int
	// lastKeyWins is Ansible's rule for a key that appears twice.
	lastKeyWins bool
	// notText is set if the file has a stray byte outside its comments.
	notText *Error
}

// looksLikeInventory tells a broken inventory in a folder, which is an error,
// from a broken file of another kind, which is not ours to judge.
var looksLikeInventory = regexp.MustCompile(
	`(?im)^\W*apiVersion\W+(muster/|k0sctl\.|launchpad\.mirantis|mke\.mirantis)|^\W*kind\W+(Fleet|MkeConfig)\W*$|ansible_host\b`)

// read recognises a file by its content and hands it to its format's reader.
func (l *loader) read(path string, from io.Reader, named bool) {
	f := &file{loader: l, path: path, named: named, errsBefore: len(l.errs)}
	var problem *Error
	if f.text, problem = decodeText(from); problem == nil {
		f.text, f.notText = withoutStrayBytes(f.text)
	}
	switch {
	case problem != nil || named && f.notText != nil:
	case isEmpty(f.text):
		problem = errEmpty
	case strings.HasPrefix(f.text, "#!") || strings.HasPrefix(f.text, "$ANSIBLE_VAULT"):
		problem = errNeedsAnsible
	case isINI(f.text):
		problem = f.readAnsibleINI()
	case named && isPlainList(f.text):
		f.readPlainList()
	default:
		problem = f.readYAML()
	}
	isOurs := problem == nil || named || !slices.Contains(harmless, problem) && looksLikeInventory.MatchString(f.text)
	if !isOurs {
		l.fleet.PassedOver = append(l.fleet.PassedOver, path)
	} else if problem = cmp.Or(f.notText, problem); problem != nil {
		l.fail(Position{path, problem.Line}, problem.Cause, problem.Fix)
	}
}

var (
	errUnrecognised = &Error{Position{Line: 1}, "this is no inventory that muster knows",
		"begin muster's own with `apiVersion: muster/v1` and `kind: Fleet`, or give a k0sctl, MKE, Launchpad, KubeOne or Ansible file"}
	errEmpty        = &Error{Position{Line: 1}, "the file is empty, or has only comments", "list the controllers in it, or give another"}
	errNeedsAnsible = &Error{Position{Line: 1}, "this is a program, a plugin's settings or an encrypted file, which only Ansible can read",
		"give muster the output of `ansible-inventory -i FILE --list`"}
	errOwnOutput = &Error{Position{Line: 1}, "muster wrote this file, and it is no inventory",
		"a plan goes to `muster show` or `muster apply`, and a file from `audit --save` to --from"}
	// harmless are the reasons for which a file in a folder is passed over, whatever it looks like.
	harmless = []*Error{errUnrecognised, errEmpty, errNeedsAnsible, errOwnOutput}
)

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
		case strings.EqualFold(doc.peek("kind").raw(), "KubeOneCluster"):
			problem = readKubeOne(doc)
		case isAnsibleList(doc) || isAnsibleYAML(doc):
			problem = f.readAnsibleYAML(doc)
		case strings.HasPrefix(doc.peek("apiVersion").raw(), "muster/") && !doc.peek("digest").absent() && len(documents) == 1:
			problem = errOwnOutput
		case doc.peek("plugin").raw() != "" && len(documents) == 1:
			problem = errNeedsAnsible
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
	case kind == "fleet" && (group == "muster" || group == ""):
		return readNative
	case group == "muster" && !doc.peek("clusters").absent() && doc.peek("digest").absent() && !isOutput(kind):
		// This is a Fleet whose kind is misspelt or missing, which readNative reports.
		return readNative
	case group == "k0sctl.k0sproject.io" && kind == "cluster":
		return readK0sctl
	case group == "mke.mirantis.com" && kind == "mkeconfig":
		return readMKE4
	case group == "launchpad.mirantis.com":
		return readLaunchpad
	case controlPlaneOutput(doc).isMap():
		return readKubeOneOutput
	case kind == "" && isMKEHosts(doc):
		return readMKEHosts
	}
	return nil
}

// isOutput reports whether kind is of a document that muster writes.
func isOutput(kind string) bool {
	return slices.Contains([]string{"inventory", "audit", "result", "whatif", "changes", "backups"}, kind)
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
	text = withoutSurrogates(text)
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
		f.checkValues(&document)
		documents = append(documents, f.node(document.Content[0]))
	}
}

var surrogatePair = regexp.MustCompile(`(?i)\\\\|\\ud[89a-f][0-9a-f]{2}`)

// withoutSurrogates replaces JSON's escaped surrogate pairs, which the YAML parser rejects. Python writes an emoji as one.
// No address or user name has one, so U+FFFD can stand in.
func withoutSurrogates(text string) string {
	if !strings.Contains(text, `\u`) || !json.Valid([]byte(text)) {
		return text
	}
	return surrogatePair.ReplaceAllStringFunc(text, func(escape string) string {
		if escape == `\\` {
			return escape
		}
		return `\ufffd`
	})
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
