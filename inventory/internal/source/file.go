package source

import (
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"regexp"
	"strconv"
	"strings"

	"go.yaml.in/yaml/v3"
)

// A File is an inventory being read.
type File struct {
	*Loader
	Path string
	Text string
	// Visits counts the work done on this file, such as the YAML nodes walked, which aliases can multiply. MaxVisits bounds it.
	Visits int
	// Named is false if a folder or a glob has led to the file.
	Named bool
	// ErrsBefore is how many mistakes the loader had when the file was opened.
	ErrsBefore int
	// LastKeyWins is Ansible's rule for a key that appears twice.
	LastKeyWins bool
	// NotText is set if the file has a stray byte outside its comments.
	NotText *Error
}

// LooksLikeInventory tells a broken inventory in a folder, which is an error,
// from a broken file of another kind, which is not ours to judge.
var LooksLikeInventory = regexp.MustCompile(
	`(?im)^\W*apiVersion\W+(muster/|k0sctl\.|launchpad\.mirantis|mke\.mirantis)|^\W*kind\W+(Fleet|MkeConfig)\W*$|ansible_host\b`)

// ErrUnrecognised is returned for a file of none of the formats.
var ErrUnrecognised = &Error{Position{Line: 1}, "this is no inventory that muster knows",
	"begin muster's own with `apiVersion: muster/v1` and `kind: Fleet`, or give a k0sctl, MKE, Launchpad, KubeOne or Ansible file"}

var yamlErrorLine = regexp.MustCompile(`^yaml: (?:line (\d+): )?`)

// Parse returns the YAML documents of the text.
func (f *File) Parse(text string) ([]Node, *Error) {
	// A parsed node takes a hundred times the room of its text, so count first.
	nodes := 2*strings.Count(text, ":") + 2*strings.Count(text, "?") + strings.Count(text, "- ") + strings.Count(text, "-\n") +
		2*strings.Count(text, ",") + strings.Count(text, "[") + strings.Count(text, "{")
	if nodes > maxNodes {
		return nil, &Error{Cause: fmt.Sprintf("more than %d YAML values", maxNodes),
			Fix: "split the file, and join the parts with include:"}
	}
	text = withoutSurrogates(text)
	var documents []Node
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
		documents = append(documents, f.Node(document.Content[0]))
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

func (f *File) syntaxError(err error) *Error {
	problem := &Error{Cause: "invalid YAML: " + yamlErrorLine.ReplaceAllString(err.Error(), ""),
		Fix: "check the indentation and quoting there"}
	problem.Line = 1
	if m := yamlErrorLine.FindStringSubmatch(err.Error()); m != nil && m[1] != "" {
		problem.Line, _ = strconv.Atoi(m[1])
	}
	if at := TemplateMark.FindStringIndex(f.Text); at != nil {
		problem.Fix += fmt.Sprintf("; line %d looks like an unrendered template, so render the file first", lineAt(f.Text, at[0]))
	} else if strings.Contains(f.Text, "\n\t") {
		problem.Fix = "indent with spaces, not tabs"
	} else if at := strings.Index(f.Text, "\u00a0"); at >= 0 {
		problem.Fix += fmt.Sprintf("; line %d has a no-break space, so type it again", lineAt(f.Text, at))
	} else if strings.HasPrefix(f.Text, "```") {
		problem.Fix = "take the Markdown fence off"
	}
	return problem
}

// TemplateMark finds what Jinja, ERB or Terraform should have replaced.
var TemplateMark = regexp.MustCompile(`\{\{|\{%|<%|%\{|\$\{\w+\.`)

func lineAt(text string, offset int) int { return 1 + strings.Count(text[:offset], "\n") }
