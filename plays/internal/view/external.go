package view

import (
	"net/url"
	"slices"
	"strings"

	"muster/cluster"
)

// UsesExternalEtcd reports whether a controller keeps its state in an etcd that it does not run.
func UsesExternalEtcd(h *cluster.Host) bool {
	return h.K0s.Storage == cluster.ExternalEtcd || h.Pod.ExternalEtcd
}

// isOnlyClient is true of a control plane that is listed beside the hosts of its external etcd. It has no vote to count.
func (v *View) isOnlyClient(h *cluster.Host) bool {
	return UsesExternalEtcd(h) && (len(v.DataHosts) > 0 || hasPlainEtcd(v.Obs)) && v.Distribution() != h.Distribution && !v.HasData(h)
}

// hasPlainEtcd reports whether a listed host is one of an external etcd, which may have lost its data.
func hasPlainEtcd(obs *cluster.Observation) bool {
	return slices.ContainsFunc(obs.Hosts, func(h cluster.Host) bool { return h.Distribution == cluster.PlainEtcd })
}

// EndpointMembers is the best member list that an endpoint gave.
func EndpointMembers(obs *cluster.Observation) (members []cluster.Member) {
	for _, e := range obs.Endpoints {
		if e.Etcd.Linearizable {
			return e.Etcd.Members
		}
		if len(members) == 0 {
			members = e.Etcd.Members
		}
	}
	return members
}

// EtcdHosts are the addresses of an external etcd's members or, if none answered, of its endpoints.
func EtcdHosts(obs *cluster.Observation) (hosts []string) {
	for _, m := range EndpointMembers(obs) {
		hosts = append(hosts, m.PeerAddress())
	}
	if len(hosts) == 0 {
		for _, e := range obs.Endpoints {
			if u, err := url.Parse(e.URL); err == nil {
				hosts = append(hosts, u.Hostname())
			}
		}
	}
	return slices.Compact(slices.Sorted(slices.Values(hosts)))
}

// ListForRepairs says how to let muster change an external etcd.
func ListForRepairs(obs *cluster.Observation) string {
	return "For repairs, list " + strings.Join(EtcdHosts(obs), ", ") + " as a cluster with `distribution: etcd`."
}
