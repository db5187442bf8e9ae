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

	"muster/inventory/internal/source"

	"k8s.io/apimachinery/pkg/api/validate/content"
)

const nativeVersion = "muster/v1"

var (
	distributions = []string{"k0s", "mke4", "kubeadm", "openshift", "etcd", "none"}
	hostKeys      = []string{"ssh", "openSSH", "localhost", "privateAddress", "dataDir", "k0sInstallPath", "labels"}
	defaultsKeys  = []string{"ssh", "openSSH", "dataDir", "k0sInstallPath", "labels"}
	hexID         = regexp.MustCompile(`^[0-9a-fA-F]{1,16}$`)
)

func (l *walker) readNative(doc source.Node) {
	top := doc.Fields()
	if version := top.Get("apiVersion"); version.Text() != nativeVersion {
		version.Fail(fmt.Sprintf("apiVersion is %q, and this muster reads %s", version.Raw(), nativeVersion),
			"correct it, or upgrade muster")
		return
	}
	if kind := top.Get("kind"); kind.Text() != "Fleet" {
		kind.Fail(fmt.Sprintf("kind is %q", kind.Raw()), "write `kind: Fleet`")
	}
	top.Only("apiVersion", "kind", "defaults", "include", "clusters", "plays", "ignore")
	f := doc.File
	base := readDefaults(top.Get("defaults"), defaults{})
	for _, item := range top.Get("clusters").Items() {
		readNativeCluster(item, base)
	}
	for _, item := range top.Get("include").Items() {
		l.include(item, base)
	}
	for _, item := range top.Get("plays").Items() {
		f.Fleet.Plays = append(f.Fleet.Plays, readPlay(item))
	}
	for _, item := range top.Get("ignore").Items() {
		f.Fleet.Ignores = append(f.Fleet.Ignores, readIgnore(item))
	}
}

// defaults fill in what a host leaves out.
type defaults struct {
	Host
	labels map[string]string
}

func readDefaults(n source.Node, outer defaults) defaults {
	f := n.Fields().Only(defaultsKeys...)
	d := defaults{Host: readNativeSettings(f), labels: source.Overlay(outer.labels, readLabels(f.Get("labels")))}
	if d.Address != "" {
		n.Fail("defaults has an address", "give each host its own")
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
		h.Options = source.Overlay(d.Options, h.Options)
	}
	return h
}

func readNativeSettings(f source.Fields) Host {
	return Host{
		Connection: source.ReadConnection(f, true), Source: f.Position(),
		DataDir: remotePath(f.Get("dataDir")), Binary: remotePath(f.Get("k0sInstallPath")),
	}
}

func remotePath(n source.Node) string {
	path := n.Optional()
	if path != "" && (!strings.HasPrefix(path, "/") || strings.ContainsFunc(path, unicode.IsControl)) {
		n.Fail(fmt.Sprintf("%s is %q", n.Key, path), "give an absolute path on the host")
		return ""
	}
	return path
}

func readNativeCluster(n source.Node, base defaults) {
	f := n.Fields().Only("name", "labels", "distribution", "allowOutage", "management", "defaults", "hosts", "workers")
	base = readDefaults(f.Get("defaults"), base)
	c := Cluster{
		Name: clusterName(f.Get("name")), Labels: source.Overlay(base.labels, readLabels(f.Get("labels"))), Source: n.Position(),
		Distribution: strings.ToLower(f.Get("distribution").Text()), AllowOutage: f.Get("allowOutage").Flag(),
		Management: readManagement(f.Get("management")),
	}
	if c.Distribution != "" && !slices.Contains(distributions, c.Distribution) {
		f.Get("distribution").Fail(fmt.Sprintf("unknown distribution %q", c.Distribution), source.Suggest(c.Distribution, distributions))
	}
	if c.Distribution == "mke4" {
		c.Distribution, c.MKE4 = "k0s", true
	}
	c.Hosts = readNativeHosts(f.Get("hosts"), base, false)
	if hosts := f.Get("hosts"); len(c.Hosts) == 0 && (hosts.Absent() || hosts.IsList()) {
		n.Fail("this cluster has no hosts", "list its controllers under hosts:")
	}
	c.Hosts = append(c.Hosts, readNativeHosts(f.Get("workers"), base, true)...)
	n.File.Add(c)
}

func readManagement(n source.Node) *Management {
	if n.Absent() {
		return nil
	}
	f := n.Fields().Only("kubeconfig", "context", "namespace", "name")
	m := &Management{
		Kubeconfig: n.File.LocalPath(f.Get("kubeconfig").Text()), Context: f.Get("context").Text(),
		Namespace: f.Get("namespace").Text(), Name: f.Get("name").Text(),
	}
	if len(content.IsDNS1123Label(m.Namespace))+len(content.IsDNS1123Subdomain(m.Name)) > 0 {
		n.Fail("management needs the namespace and the name of the Cluster resource", "copy both from `kubectl get clusters -A`")
	}
	return m
}

func readNativeHosts(list source.Node, base defaults, workers bool) []Host {
	var hosts []Host
	for _, item := range list.Items() {
		h := base.fill(readNativeHost(item))
		h.Transport = cmp.Or(h.Transport, SSH)
		h.Worker = workers
		hosts = append(hosts, h)
	}
	return hosts
}

func readNativeHost(n source.Node) Host {
	h := Host{Source: n.Position()}
	if n.IsMap() {
		f := n.Fields().Only(hostKeys...)
		h = readNativeSettings(f)
		h.PrivateAddress = f.Get("privateAddress").Text()
		h.Labels = readLabels(f.Get("labels"))
	} else {
		h.Connection = n.File.ParseTarget(n.Text(), n.Position())
		h.Transport = ""
	}
	n.RequireAddress(h.Connection)
	return h
}

func clusterName(n source.Node) string {
	name := n.Optional()
	if strings.ContainsFunc(name, unicode.IsControl) || source.TemplateMark.MatchString(name) {
		n.Fail(fmt.Sprintf("%q is not a valid cluster name", name), "use plain text, and render any template first")
	}
	return name
}

func readLabels(n source.Node) map[string]string {
	var labels map[string]string
	for _, e := range n.Entries() {
		value := e.Value.Text()
		if len(content.IsLabelKey(e.Key))+len(content.IsLabelValue(value)) > 0 {
			e.Value.Fail(fmt.Sprintf("no selector could match the label %q", e.Key+"="+value), "use up to 63 letters, digits and . _ -")
		}
		if labels == nil {
			labels = map[string]string{}
		}
		labels[e.Key] = value
	}
	return labels
}

// include reads other files. Their clusters take this file's default labels,
// and their hosts its default login where they give none.
func (l *walker) include(n source.Node, base defaults) {
	path := n.Text()
	if path == "" {
		n.Fail("this include is empty", "name a file, a folder or a glob")
		return
	}
	if !filepath.IsAbs(path) {
		path = filepath.Join(filepath.Dir(n.File.Path), path)
	}
	first := len(n.File.Reached)
	l.expand(path, n.Position())
	for _, i := range n.File.Reached[first:] {
		c := &n.File.Fleet.Clusters[i]
		c.Labels = source.Overlay(base.labels, c.Labels)
		for k, h := range c.Hosts {
			c.Hosts[k] = base.fill(h)
		}
		for k, h := range c.Workers {
			c.Workers[k] = base.fill(h)
		}
	}
}

func readSelection(f source.Fields) Selection {
	s := Selection{Labels: f.Get("select").Text()}
	if name := f.Get("cluster").Text(); name != "" {
		s.Clusters = []string{name}
	}
	if _, err := s.Compile(); err != nil {
		f.Get("select").Fail(err.Error(), "correct the selector")
	}
	return s
}

func readPlay(n source.Node) Play {
	f := n.Fields().Only("play", "cluster", "select", "member", "allowRemoval", "allowOutage")
	p := Play{
		Play: f.Get("play").Text(), Selection: readSelection(f), Member: f.Get("member").Text(),
		AllowRemoval: f.Get("allowRemoval").Flag(), AllowOutage: f.Get("allowOutage").Flag(), Source: n.Position(),
	}
	// These plays run again and again, and a name or an address would later match the member's replacement.
	oneCluster := len(p.Clusters) == 1 && !strings.ContainsAny(p.Clusters[0], "*?")
	if p.Member != "" && (!hexID.MatchString(p.Member) || !oneCluster) {
		n.Fail("a removal under plays: takes one cluster and a hexadecimal member ID", "copy both from `muster audit`")
	}
	return p
}

func readIgnore(n source.Node) Ignore {
	f := n.Fields().Only("code", "cluster", "select", "until", "reason")
	rule := Ignore{Code: f.Get("code").Text(), Selection: readSelection(f), Reason: f.Get("reason").Text(), Source: n.Position()}
	if until := f.Get("until").Text(); until != "" {
		var err error
		if rule.Until, err = time.Parse(time.DateOnly, until); err != nil {
			f.Get("until").Fail(fmt.Sprintf("%q is not a date", until), "write it as 2027-03-01")
		}
	}
	return rule
}
