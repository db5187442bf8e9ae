package plays

import (
	"slices"

	"muster/cluster"
)

// becomePlain turns a k0s world into etcd under its own unit, over plain HTTP.
func (w *world) becomePlain() {
	w.objects, w.noCRD = nil, true
	for _, n := range w.nodes {
		h := &n.host
		h.Distribution = cluster.PlainEtcd
		h.K0s = cluster.Controller{}
		h.Service.Name = "etcd"
		h.Etcd.CA = ""
		h.Etcd.DataDir = "/etcd"
		h.Etcd.Endpoint = "http://127.0.0.1:2379"
		h.Etcd.Settings = settingsIn("/etc/etcd.env", n.Name, h.Address)
	}
}

var controlPlane = cluster.Host{ID: "api", Hostname: "api", Distribution: cluster.Kubeadm, Pod: cluster.Pod{ExternalEtcd: true}}

// observeEndpoints has only a control plane listed, which is configured with the addresses in w.endpoints.
func (w *world) observeEndpoints(obs *cluster.Observation) *cluster.Observation {
	obs.Hosts = []cluster.Host{controlPlane}
	url := func(address string) string { return "https://" + address + ":2379" }
	unknown := slices.Clone(w.endpoints)
	for _, n := range w.nodes {
		if n.member {
			e := w.probe(n).Etcd
			e.Peers, e.HasData = nil, false
			listed := slices.Contains(w.endpoints, n.host.Address)
			obs.Endpoints = append(obs.Endpoints, cluster.Endpoint{URL: url(n.host.Address), Listed: listed, AdvertisedBy: n.ID, Etcd: e})
			unknown = slices.DeleteFunc(unknown, func(address string) bool { return address == n.host.Address })
		}
	}
	for _, address := range unknown {
		e := cluster.Etcd{Access: cluster.AccessCurl}
		if address == "balancer" {
			e = obs.Endpoints[0].Etcd
		}
		obs.Endpoints = append(obs.Endpoints, cluster.Endpoint{URL: url(address), Listed: true, Etcd: e})
	}
	return obs
}
