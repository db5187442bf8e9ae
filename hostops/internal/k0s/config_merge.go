package k0s

import (
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"

	"muster/cluster"
	"muster/hostops/internal/backup"
	"muster/hostops/internal/redact"
	"muster/internal/op"
)

// staysOnHost are the settings that say where a controller and its etcd are. They may have changed for good since a backup.
var staysOnHost = []string{
	"spec.api.address", "spec.api.externalAddress", "spec.api.sans", "spec.api.port", "spec.api.k0sApiPort", "spec.api.onlyBindToAddress",
	"spec.storage", "spec.network.controlPlaneLoadBalancing",
}

// restoredFor turns an archive's configuration into that of a host. own is the host's, or nil if that cannot be read.
//
//	The archive has a chart, and the host has none.              The chart comes back.
//	The host has a greater quota under spec.storage.             That stays.
//	A flag names audit.yaml, on each in its own data directory.  The host's path stays, and gets the archive's content.
//	The archive has bind-address: ITS-OWN under spec.scheduler.  That becomes the host's address.
func (c *editableConfig) restoredFor(own *editableConfig, a op.Adaptation) {
	archived := c.values()
	c.adapt(a)
	if own == nil {
		return
	}
	withoutPaths := func(value string) string { return backup.AbsolutePath.ReplaceAllString(value, "$1/") }
	hosts := own.values()
	backup.EachScalar(&c.document, "", func(at string, node *yaml.Node) {
		value, has := hosts[at]
		isFlag := extraArg.MatchString(at) || rawArg.MatchString(at)
		if has && (value == archived[at] || isFlag && withoutPaths(value) == withoutPaths(archived[at])) {
			node.Value = value
		}
	})
	for _, path := range staysOnHost {
		if node := own.nodes[path]; node != nil {
			*c.nodeAt(path) = *node
		} else {
			c.delete(path)
		}
	}
}

// values has every value by its path, secrets too.
func (c *editableConfig) values() map[string]string {
	values := map[string]string{}
	backup.EachScalar(&c.document, "", func(at string, node *yaml.Node) { values[at] = node.Value })
	return values
}

func (c *editableConfig) delete(path string) {
	dot := strings.LastIndex(path, ".")
	if parent, node := c.nodes[path[:dot]], c.nodes[path]; node != nil {
		i := slices.Index(parent.Content, node)
		parent.Content = slices.Delete(parent.Content, i-1, i+1)
	}
}

// diffTo lists the settings that differ, without secrets. It is empty if only comments, order or style do.
func (c *editableConfig) diffTo(next *editableConfig) []string {
	return slices.Concat(c.linesNotIn(next, "- "), next.linesNotIn(c, "+ "))
}

func (c *editableConfig) linesNotIn(other *editableConfig, sign string) (lines []string) {
	text, _ := c.text()
	redacted, _ := redact.YAML([]byte(text), harmlessConfig...)
	shown := map[string]string{}
	if harmless, err := parseEditable([]byte(redacted)); err == nil {
		shown = harmless.values()
	}
	others := other.values()
	backup.EachScalar(&c.document, "", func(at string, node *yaml.Node) {
		if value, has := others[at]; !has || value != node.Value {
			if value, has = shown[at]; !has {
				value = redact.Mark
			}
			lines = append(lines, cluster.Printable(sign+at+": "+value))
		}
	})
	return lines
}
