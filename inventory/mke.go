package inventory

import "cmp"

func readMKE4(doc node) {
	top := doc.fields()
	spec := top.get("spec").fields()
	dataDir := remotePath(spec.get("providerSpecs").fields().get("k0sProviderSpecs").fields().get("k0sDataDir"))
	readRoledHosts(Cluster{Format: MKEFormat, Name: metadataName(top), MKE4: true, Source: doc.position()}, spec.get("hosts"), func(f fields) Host {
		h := readK0sctlHost(f)
		h.DataDir = cmp.Or(h.DataDir, dataDir)
		return h
	})
}

func isMKEHosts(doc node) bool {
	hosts := doc.peek("hosts")
	if !hosts.isList() || len(hosts.yaml.Content) == 0 {
		return false
	}
	first := doc.file.node(hosts.yaml.Content[0])
	return !first.peek("address").absent() || first.peek("ssh").isMap() || first.peek("openSSH").isMap()
}

// readMKEHosts reads either file that MKE calls hosts.yaml: the one for adding
// and removing nodes, with roles, or the flat one for the upgrade from MKE 3,
// without.
func readMKEHosts(doc node) {
	c := Cluster{Format: MKEFormat, Source: doc.position()}
	list := doc.fields().get("hosts")
	items := list.items()
	if len(items) == 0 || !items[0].fields().has("address") {
		c.MKE4 = true
		readRoledHosts(c, list, readK0sctlHost)
		return
	}
	c.MKE3 = true
	for _, item := range items {
		h := Host{Connection: readLogin(item.fields(), "port", "keyPath"), MaybeWorker: true, Source: item.position()}
		item.requireAddress(h.Connection)
		c.Hosts = append(c.Hosts, h)
	}
	doc.file.add(c)
}
