package inventory

import (
	"cmp"
	"fmt"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"time"
	"unicode"

	"k8s.io/apimachinery/pkg/api/validate/content"
)

const nativeVersion = "muster/v1"

var (
	distributions = []string{"k0s", "mke4", "kubeadm", "openshift", "etcd", "none"}
	hostKeys      = []string{"ssh", "openSSH", "localhost", "privateAddress", "dataDir", "k0sInstallPath", "labels"}
	defaultsKeys  = []string{"ssh", "openSSH", "dataDir", "k0sInstallPath", "labels"}
	hexID         = regexp.MustCompile(`^[0-9a-fA-F]{1,16}$`)
)

func readNative(doc node) {
	top := doc.fields()
	if version := top.get("apiVersion"); version.text() != nativeVersion {
		version.fail(fmt.Sprintf("apiVersion is %q, and this muster reads %s", version.raw(), nativeVersion),
			"correct it, or upgrade muster")
		return
	}
	if kind := top.get("kind"); kind.text() != "Fleet" {
		kind.fail(fmt.Sprintf("kind is %q", kind.raw()), "write `kind: Fleet`")
	}
	top.only("apiVersion", "kind", "defaults", "include", "clusters", "plays", "ignore")
	f := doc.file
	base := readDefaults(top.get("defaults"), defaults{})
	for _, item := range top.get("clusters").items() {
		readNativeCluster(item, base)
	}
	for _, item := range top.get("include").items() {
		include(item, base)
	}
	for _, item := range top.get("plays").items() {
		f.fleet.Plays = append(f.fleet.Plays, readPlay(item))
	}
	for _, item := range top.get("ignore").items() {
		f.fleet.Ignores = append(f.fleet.Ignores, readIgnore(item))
	}
}

// defaults fill in what a host leaves out.
type defaults struct {
	Host
	labels map[string]string
}

func readDefaults(n node, outer defaults) defaults {
	f := n.fields().only(defaultsKeys...)
	d := defaults{Host: readNativeSettings(f), labels: overlay(outer.labels, readLabels(f.get("labels")))}
	if d.Address != "" {
		n.fail("defaults has an address", "give each host its own")
	}
	d.Host = outer.fill(d.Host)
	return d
}

func (d defaults) fill(h Host) Host {
	h.Transport = cmp.Or(h.Transport, d.Transport)
	h.DataDir = cmp.Or(h.DataDir, d.DataDir)
	h.Binary = cmp.Or(h.Binary, d.Binary)
	if h.Transport != Localhost {
		h.User = cmp.Or(h.User, d.User)
		h.Port = cmp.Or(h.Port, d.Port)
		h.KeyPath = cmp.Or(h.KeyPath, d.KeyPath)
		h.Bastion = cmp.Or(h.Bastion, d.Bastion)
		h.NeedsProxy = h.NeedsProxy || d.NeedsProxy
	}
	if h.Transport == OpenSSH {
		h.ConfigPath = cmp.Or(h.ConfigPath, d.ConfigPath)
		h.Options = overlay(d.Options, h.Options)
	}
	return h
}

func readNativeSettings(f fields) Host {
	return Host{
		Connection: readConnection(f, true), Source: f.position(),
		DataDir: remotePath(f.get("dataDir")), Binary: remotePath(f.get("k0sInstallPath")),
	}
}

func remotePath(n node) string {
	path := n.optional()
	if path != "" && (!strings.HasPrefix(path, "/") || strings.ContainsFunc(path, unicode.IsControl)) {
		n.fail(fmt.Sprintf("%s is %q", n.key, path), "give an absolute path on the host")
		return ""
	}
	return path
}

func readNativeCluster(n node, base defaults) {
	f := n.fields().only("name", "labels", "distribution", "allowOutage", "management", "defaults", "hosts", "workers")
	base = readDefaults(f.get("defaults"), base)
	c := Cluster{
		Name: clusterName(f.get("name")), Labels: overlay(base.labels, readLabels(f.get("labels"))), Source: n.position(),
		Distribution: strings.ToLower(f.get("distribution").text()), AllowOutage: f.get("allowOutage").flag(),
		Management: readManagement(f.get("management")),
	}
	if c.Distribution != "" && !slices.Contains(distributions, c.Distribution) {
		f.get("distribution").fail(fmt.Sprintf("unknown distribution %q", c.Distribution), suggest(c.Distribution, distributions))
	}
	if c.Distribution == "mke4" {
		c.Distribution, c.MKE4 = "k0s", true
	}
	c.Hosts = readNativeHosts(f.get("hosts"), base, false)
	if hosts := f.get("hosts"); len(c.Hosts) == 0 && (hosts.absent() || hosts.isList()) {
		n.fail("this cluster has no hosts", "list its controllers under hosts:")
	}
	c.Hosts = append(c.Hosts, readNativeHosts(f.get("workers"), base, true)...)
	n.file.add(c)
}

func readNativeHosts(list node, base defaults, workers bool) []Host {
	var hosts []Host
	for _, item := range list.items() {
		h := base.fill(readNativeHost(item))
		h.Transport = cmp.Or(h.Transport, SSH)
		h.Worker = workers
		hosts = append(hosts, h)
	}
	return hosts
}

func readNativeHost(n node) Host {
	h := Host{Source: n.position()}
	if n.isMap() {
		f := n.fields().only(hostKeys...)
		h = readNativeSettings(f)
		h.PrivateAddress = f.get("privateAddress").text()
		h.Labels = readLabels(f.get("labels"))
	} else {
		h.Connection = n.file.target(n.text(), n.position())
		h.Transport = ""
	}
	n.requireAddress(h.Connection)
	return h
}

func clusterName(n node) string {
	name := n.optional()
	if strings.ContainsFunc(name, unicode.IsControl) || templateMark.MatchString(name) {
		n.fail(fmt.Sprintf("%q is not a valid cluster name", name), "use plain text, and render any template first")
	}
	return name
}

func readLabels(n node) map[string]string {
	var labels map[string]string
	for _, e := range n.entries() {
		value := e.value.text()
		if len(content.IsLabelKey(e.key))+len(content.IsLabelValue(value)) > 0 {
			e.value.fail(fmt.Sprintf("no selector could match the label %q", e.key+"="+value), "use up to 63 letters, digits and . _ -")
		}
		if labels == nil {
			labels = map[string]string{}
		}
		labels[e.key] = value
	}
	return labels
}

// include reads other files. Their clusters take this file's default labels,
// and their hosts its default login where they give none.
func include(n node, base defaults) {
	path := n.text()
	if path == "" {
		n.fail("this include is empty", "name a file, a folder or a glob")
		return
	}
	if !filepath.IsAbs(path) {
		path = filepath.Join(filepath.Dir(n.file.path), path)
	}
	first := len(n.file.reached)
	n.file.expand(path, n.position())
	for _, i := range n.file.reached[first:] {
		c := &n.file.fleet.Clusters[i]
		c.Labels = overlay(base.labels, c.Labels)
		for k, h := range c.Hosts {
			c.Hosts[k] = base.fill(h)
		}
		for k, h := range c.Workers {
			c.Workers[k] = base.fill(h)
		}
	}
}

func readSelection(f fields) Selection {
	s := Selection{Labels: f.get("select").text()}
	if name := f.get("cluster").text(); name != "" {
		s.Clusters = []string{name}
	}
	if _, err := s.Compile(); err != nil {
		f.get("select").fail(err.Error(), "correct the selector")
	}
	return s
}

func readPlay(n node) Play {
	f := n.fields().only("play", "cluster", "select", "member", "allowRemoval", "allowOutage")
	p := Play{
		Play: f.get("play").text(), Selection: readSelection(f), Member: f.get("member").text(),
		AllowRemoval: f.get("allowRemoval").flag(), AllowOutage: f.get("allowOutage").flag(), Source: n.position(),
	}
	// These plays run again and again, and a name or an address would later match the member's replacement.
	oneCluster := len(p.Clusters) == 1 && !strings.ContainsAny(p.Clusters[0], "*?")
	if p.Member != "" && (!hexID.MatchString(p.Member) || !oneCluster) {
		n.fail("a removal under plays: takes one cluster and a hexadecimal member ID", "copy both from `muster audit`")
	}
	return p
}

func readIgnore(n node) Ignore {
	f := n.fields().only("code", "cluster", "select", "until", "reason")
	rule := Ignore{Code: f.get("code").text(), Selection: readSelection(f), Reason: f.get("reason").text(), Source: n.position()}
	if until := f.get("until").text(); until != "" {
		var err error
		if rule.Until, err = time.Parse(time.DateOnly, until); err != nil {
			f.get("until").fail(fmt.Sprintf("%q is not a date", until), "write it as 2027-03-01")
		}
	}
	return rule
}
