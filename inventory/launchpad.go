package inventory

import (
	"cmp"

	"muster/inventory/internal/source"
)

func readLaunchpad(doc source.Node) {
	top := doc.Fields()
	c := Cluster{Format: source.LaunchpadFormat, Name: metadataName(top), MKE3: true, Source: doc.Position()}
	readRoledHosts(c, top.Get("spec").Fields().Get("hosts"), readLaunchpadHost)
}

// readLaunchpadHost also reads the old layouts: through v1.2 the address sits
// beside the ssh block, and in v1beta1 the whole login does.
func readLaunchpadHost(f source.Fields) Host {
	h := Host{Connection: source.ReadConnection(f, false)}
	if !f.Has("address") || f.Has("winRM") || h.Transport == Localhost {
		return h
	}
	old := source.ReadLogin(f, "sshPort", "sshKeyPath")
	h.Transport = cmp.Or(h.Transport, SSH)
	h.Address = cmp.Or(h.Address, old.Address)
	h.Port = cmp.Or(h.Port, old.Port)
	h.User = cmp.Or(h.User, old.User)
	h.KeyPath = cmp.Or(h.KeyPath, old.KeyPath)
	return h
}
