package inventory

import (
	"cmp"

	"muster/inventory/internal/source"
)

func readMKE4(doc source.Node) {
	top := doc.Fields()
	spec := top.Get("spec").Fields()
	dataDir := remotePath(spec.Get("providerSpecs").Fields().Get("k0sProviderSpecs").Fields().Get("k0sDataDir"))
	c := Cluster{Format: source.MKEFormat, Name: metadataName(top), MKE4: true, Source: doc.Position()}
	readRoledHosts(c, spec.Get("hosts"), func(f source.Fields) Host {
		h := readK0sctlHost(f)
		h.DataDir = cmp.Or(h.DataDir, dataDir)
		return h
	})
}

func isMKEHosts(doc source.Node) bool {
	hosts := doc.Peek("hosts")
	if !hosts.IsList() || len(hosts.YAML.Content) == 0 {
		return false
	}
	first := doc.File.Node(hosts.YAML.Content[0])
	return !first.Peek("address").Absent() || first.Peek("ssh").IsMap() || first.Peek("openSSH").IsMap()
}

// readMKEHosts reads either file that MKE calls hosts.yaml: the one for adding
// and removing nodes, with roles, or the flat one for the upgrade from MKE 3,
// without.
func readMKEHosts(doc source.Node) {
	c := Cluster{Format: source.MKEFormat, Source: doc.Position()}
	list := doc.Fields().Get("hosts")
	items := list.Items()
	if len(items) == 0 || !items[0].Fields().Has("address") {
		c.MKE4 = true
		readRoledHosts(c, list, readK0sctlHost)
		return
	}
	c.MKE3 = true
	for _, item := range items {
		h := Host{Connection: source.ReadLogin(item.Fields(), "port", "keyPath"), MaybeWorker: true, Source: item.Position()}
		item.RequireAddress(h.Connection)
		c.Hosts = append(c.Hosts, h)
	}
	doc.File.Add(c)
}
