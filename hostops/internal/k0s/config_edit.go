package k0s

import (
	"bytes"
	"errors"
	"fmt"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"

	"muster/cluster"
	"muster/hostops/internal/redact"
	"muster/internal/op"
)

// hostSpecific are the parts of k0s's configuration that may name the controller itself.
var hostSpecific = []string{
	"spec.api", "spec.storage.etcd", "spec.controllerManager", "spec.scheduler", "spec.network.controlPlaneLoadBalancing",
}

// defaultConfig stands for a controller that has no file. With a spec.storage, --single would no longer mean kine.
const defaultConfig = "apiVersion: k0s.k0sproject.io/v1beta1\nkind: ClusterConfig\nspec: {}\n"

// An editableConfig is k0s's configuration with its comments and its order.
type editableConfig struct {
	document yaml.Node
	// settings are the values under hostSpecific, but for those whose key names a secret.
	settings []cluster.Setting
	nodes    map[string]*yaml.Node
}

func parseEditable(text []byte) (*editableConfig, error) {
	if len(bytes.TrimSpace(text)) == 0 {
		text = []byte(defaultConfig)
	}
	c := &editableConfig{nodes: map[string]*yaml.Node{}}
	// The parser's error may quote a secret.
	if yaml.Unmarshal(text, &c.document) != nil || len(c.document.Content) == 0 {
		return nil, errors.New("its configuration is not valid YAML")
	}
	c.expandAliases()
	c.walk(c.document.Content[0], "")
	return c, nil
}

// expandAliases writes each alias out, since a change to one place would otherwise change another that the plan does not show.
func (c *editableConfig) expandAliases() {
	// This bounds an alias that contains itself, or that multiplies.
	budget := 100_000
	var copyOf func(node *yaml.Node) *yaml.Node
	copyOf = func(node *yaml.Node) *yaml.Node {
		budget--
		if node.Kind == yaml.AliasNode && budget > 0 {
			return copyOf(node.Alias)
		}
		copied := *node
		copied.Anchor = ""
		copied.Content = nil
		for _, child := range node.Content {
			copied.Content = append(copied.Content, copyOf(child))
		}
		return &copied
	}
	c.document = *copyOf(&c.document)
}

func (c *editableConfig) walk(node *yaml.Node, path string) {
	c.nodes[path] = node
	specific := slices.ContainsFunc(hostSpecific, func(prefix string) bool { return strings.HasPrefix(path+".", prefix+".") })
	switch node.Kind {
	case yaml.MappingNode:
		for pair := range slices.Chunk(node.Content, 2) {
			if key := pair[0].Value; !redact.IsSecretName(key) {
				c.walk(pair[1], strings.TrimPrefix(path+"."+key, "."))
			}
		}
	case yaml.SequenceNode:
		for i, item := range node.Content {
			c.walk(item, fmt.Sprintf("%s[%d]", path, i))
		}
	default:
		if specific && node.Value != "" {
			c.settings = append(c.settings, cluster.Setting{Path: path, Value: node.Value})
		}
	}
}

// adapt turns the file into that of another host.
func (c *editableConfig) adapt(a op.Adaptation) {
	for _, edit := range a.Edits(c.settings) {
		path, appends := strings.CutSuffix(edit.Path, "[]")
		node := c.nodeAt(path)
		if appends {
			item := &yaml.Node{}
			*node = yaml.Node{Kind: yaml.SequenceNode, Style: node.Style, Content: append(node.Content, item)}
			node = item
		}
		node.SetString(edit.New)
	}
}

func (c *editableConfig) text() (string, error) {
	var text strings.Builder
	encoder := yaml.NewEncoder(&text)
	encoder.SetIndent(2)
	err := encoder.Encode(&c.document)
	return text.String(), err
}

// nodeAt adds the keys that are missing.
func (c *editableConfig) nodeAt(path string) *yaml.Node {
	if c.nodes[path] == nil {
		dot := strings.LastIndex(path, ".")
		parent := c.nodeAt(path[:max(dot, 0)])
		key := &yaml.Node{}
		key.SetString(path[dot+1:])
		c.nodes[path] = &yaml.Node{}
		*parent = yaml.Node{Kind: yaml.MappingNode, Style: parent.Style, Content: append(parent.Content, key, c.nodes[path])}
	}
	return c.nodes[path]
}
