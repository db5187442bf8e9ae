package inventory

import "cmp"

func readLaunchpad(doc node) {
	top := doc.fields()
	c := Cluster{Format: LaunchpadFormat, Name: metadataName(top), MKE3: true, Source: doc.position()}
	readRoledHosts(c, top.get("spec").fields().get("hosts"), readLaunchpadHost)
}

// readLaunchpadHost also reads the old layouts: through v1.2 the address sits
// beside the ssh block, and in v1beta1 the whole login does.
func readLaunchpadHost(f fields) Host {
	h := Host{Connection: readConnection(f, false)}
	if !f.has("address") || f.has("winRM") || h.Transport == Localhost {
		return h
	}
	old := readLogin(f, "sshPort", "sshKeyPath")
	h.Transport = cmp.Or(h.Transport, SSH)
	h.Address = cmp.Or(h.Address, old.Address)
	h.Port = cmp.Or(h.Port, old.Port)
	h.User = cmp.Or(h.User, old.User)
	h.KeyPath = cmp.Or(h.KeyPath, old.KeyPath)
	return h
}
