package redact

import (
	"bytes"
	"errors"
	"io"
	"slices"
	"strings"
	"unicode"

	"go.yaml.in/yaml/v3"
)

// A value that was left out is also looked for in logs, unless it is so short that it may be any word.
const (
	shortestPassword = 4
	shortestUnknown  = 8
)

// YAML keeps the values under the given paths, such as "spec.api", unless their
// key names a secret. It also returns the values that it has left out, so that
// they can be taken out of logs. Comments are dropped, and so is a file that does not parse.
func YAML(text []byte, harmless ...string) (redacted string, secrets []string) {
	w := walker{harmless: harmless}
	var out bytes.Buffer
	encoder := yaml.NewEncoder(&out)
	encoder.SetIndent(2)
	for decoder := yaml.NewDecoder(bytes.NewReader(text)); ; {
		var document yaml.Node
		err := decoder.Decode(&document)
		if errors.Is(err, io.EOF) {
			return Text(out.String(), w.secrets...), w.secrets
		}
		if err == nil {
			w.walk(&document, "", false)
			err = encoder.Encode(&document)
		}
		if err != nil {
			return "# The file is left out, because it is not valid YAML and so cannot be redacted.\n", w.secrets
		}
	}
}

type walker struct {
	harmless []string
	secrets  []string
}

// walk edits the tree. secret is set below a key that names a secret.
func (w *walker) walk(node *yaml.Node, path string, secret bool) {
	node.HeadComment, node.LineComment, node.FootComment = "", "", ""
	keeps := func(prefix string) bool { return strings.HasPrefix(path+".", "."+prefix+".") }
	kept := !secret && slices.ContainsFunc(w.harmless, keeps)
	switch node.Kind {
	case yaml.MappingNode:
		for pair := range slices.Chunk(node.Content, 2) {
			key := pair[0]
			key.HeadComment, key.LineComment, key.FootComment = "", "", ""
			w.walk(pair[1], path+"."+key.Value, secret || IsSecretName(key.Value))
		}
	case yaml.ScalarNode:
		if !kept {
			w.remember(node.Value, secret)
			node.SetString(Mark)
			node.Style = yaml.DoubleQuotedStyle
		}
	case yaml.AliasNode:
		// The anchor may be in a part that is kept. Text takes it out there.
		if !kept && node.Alias.Kind == yaml.ScalarNode {
			w.remember(node.Alias.Value, secret)
		}
	default:
		for _, child := range node.Content {
			w.walk(child, path, secret)
		}
	}
}

// remember notes a redacted value, so that it is also removed from logs.
// If the value is itself YAML, as Helm's values are, the values inside it are noted too.
func (w *walker) remember(value string, secret bool) {
	var inner yaml.Node
	if yaml.Unmarshal([]byte(value), &inner) == nil && len(inner.Content) == 1 && inner.Content[0].Kind == yaml.MappingNode {
		w.walk(&inner, "inner", secret)
	}
	// A plain word, such as "database", is needed in the line that says why etcd has ended.
	isWord := !strings.ContainsFunc(value, func(c rune) bool { return !unicode.IsLower(c) })
	if value != Mark && (len(value) >= shortestUnknown && !isWord || secret && len(value) >= shortestPassword) {
		w.secrets = append(w.secrets, value)
	}
}
