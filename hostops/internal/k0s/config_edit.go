package k0s

import (
	"bytes"
	"errors"
	"fmt"
	"slices"
	"strings"

	"gopkg.in/yaml.v3"

	"muster/cluster"
	"muster/hostops/internal/redact"
	"muster/internal/op"
)

// hostSpecific are the parts of k0s's configuration that may name the controller itself.
var hostSpecific = []string{
	"spec.api", "spec.storage.etcd", "spec.controllerManager", "spec.scheduler", "spec.network.controlPlaneLoadBalancing",
}

// defaultConfig stands for a peer that has no file.
const defaultConfig = "apiVersion: k0s.k0sproject.io/v1beta1\nkind: ClusterConfig\nspec:\n  storage:\n    type: etcd\n"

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
	return c, c.walk(c.document.Content[0], "")
}

func (c *editableConfig) walk(node *yaml.Node, path string) (err error) {
	c.nodes[path] = node
	specific := slices.ContainsFunc(hostSpecific, func(prefix string) bool { return strings.HasPrefix(path+".", prefix+".") })
	if specific && (node.Anchor != "" || node.Kind == yaml.AliasNode) {
		// A change to one place would change the other too, and the plan would not show that.
		return fmt.Errorf("its configuration has a YAML anchor or alias at %s", path)
	}
	switch node.Kind {
	case yaml.MappingNode:
		for pair := range slices.Chunk(node.Content, 2) {
			if key := pair[0].Value; !redact.IsSecretName(key) {
				err = errors.Join(err, c.walk(pair[1], strings.TrimPrefix(path+"."+key, ".")))
			}
		}
	case yaml.SequenceNode:
		for i, item := range node.Content {
			err = errors.Join(err, c.walk(item, fmt.Sprintf("%s[%d]", path, i)))
		}
	default:
		if specific && node.Value != "" {
			c.settings = append(c.settings, cluster.Setting{Path: path, Value: node.Value})
		}
	}
	return err
}

// adapted returns the text of the file for another host.
func (c *editableConfig) adapted(a op.Adaptation) (string, error) {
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
