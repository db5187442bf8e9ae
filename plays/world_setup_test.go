package plays

import (
	"cmp"
	"strings"

	"muster/cluster"
)

// happenToSetup applies an event about how k0s is installed.
func (n *node) happenToSetup(verb, value string) bool {
	event, ok := map[string]func(){
		"addresses": func() { n.host.Addresses = strings.Split(value, ",") },
		"arch":      func() { n.setup.Arch = value },
		"binary":    func() { n.setup.Binary, n.setup.Version, n.setup.BinarySize = "/bin/k0s", value, 1 },
		"flag":      func() { n.setup.Flags = append(n.setup.Flags, value) },
		"no-root":   func() { n.setup.Problem = "sudo: cannot become root" },
	}[verb]
	if ok {
		event()
	}
	return ok
}

func (w *world) addSpare() {
	n := w.add(w.nodes[0].host.K0s.Version)
	n.reset()
	n.member = false
	w.setupsRead = true
}

func (n *node) readSetup() *cluster.Setup {
	h := n.host
	setup := n.setup
	setup.Arch = cmp.Or(setup.Arch, "x86_64")
	setup.Init = cluster.Systemd
	if h.Distribution == cluster.K0s {
		setup.Binary, setup.Version, setup.BinarySize = h.K0s.Binary, h.K0s.DiskVersion, 1
		setup.Flags = append([]string{"--data-dir=/k0s", "--kubelet-extra-args=--node-ip=" + h.Address}, setup.Flags...)
		setup.Variables = []string{"HTTPS_PROXY"}
		setup.Settings = []cluster.Setting{{Path: "spec.api.address", Value: h.Address}, {Path: "spec.api.externalAddress", Value: h.Address}}
	}
	return &setup
}
