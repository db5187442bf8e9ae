package etcd

import (
	"context"
	"encoding/json"
	"maps"
	"net"
	"net/url"
	"slices"
	"strconv"

	"muster/cluster"
	"muster/hostops/internal/network"
	"muster/hostops/internal/script"
	"muster/internal/op"
)

// maxEndpoints is far above any real cluster, and bounds what a member list can make muster ask.
const maxEndpoints = 16

// AskEndpoints asks an external etcd from one of its clients, with that client's credentials. It asks the
// client's own endpoints, and then each member that none of them has led to, as behind a load balancer.
func AskEndpoints(ctx context.Context, session *script.Session, client cluster.EtcdClient) (endpoints []cluster.Endpoint) {
	advertised := map[string]cluster.MemberID{}
	ask := func(address string) {
		known := slices.ContainsFunc(endpoints, func(e cluster.Endpoint) bool { return e.URL == address })
		if known || len(endpoints) == maxEndpoints {
			return
		}
		e, found := askEndpoint(ctx, session, client, address)
		endpoints = append(endpoints, cluster.Endpoint{URL: address, Etcd: e, Listed: slices.Contains(client.Endpoints, address)})
		noteClientURLs(advertised, found)
	}
	for _, address := range client.Endpoints {
		ask(address)
	}
	for _, address := range slices.Sorted(maps.Keys(advertised)) {
		if !slices.ContainsFunc(endpoints, func(e cluster.Endpoint) bool { return e.Etcd.Status.MemberID == advertised[address] }) {
			ask(address)
		}
	}
	for i, e := range endpoints {
		endpoints[i].AdvertisedBy = advertised[e.URL]
	}
	return endpoints
}

func askEndpoint(ctx context.Context, session *script.Session, c cluster.EtcdClient, address string) (cluster.Etcd, script.Answers) {
	if !network.IsPlainURL(address) {
		return cluster.Etcd{Access: cluster.AccessNone, Running: true, Problem: "it is not a URL that muster can ask"}, nil
	}
	inputs := clientInputs(op.EtcdClient{Endpoint: address, CAFile: c.CAFile, CertFile: c.CertFile, KeyFile: c.KeyFile})
	inputs = inputs.With(ProbeInputs())
	inputs["grpc_endpoint"] = address
	inputs["limit"] = strconv.Itoa(session.Dialer.CommandSeconds())
	found, failure := session.Read(ctx, script.Job{
		Inputs:     inputs,
		Privileged: ProbeScript + "probe_etcd",
	})
	if failure != nil {
		return cluster.Etcd{Access: cluster.AccessNone, Running: true, Problem: failure.Message}, nil
	}
	e := Read(found)
	if NeedsForward(found) {
		ctx, cancel := context.WithTimeout(ctx, session.Dialer.Timeout)
		defer cancel()
		ReadByForward(ctx, session, &e, found)
	}
	// Where the fault is on the client's side, the member may be well.
	e.Running = e.Running || e.Access == cluster.AccessNone
	return e, found
}

// noteClientURLs leaves out the loopback, which would lead to the client itself.
func noteClientURLs(advertised map[string]cluster.MemberID, found script.Answers) {
	for _, name := range []string{"members", "local_members"} {
		var reply struct {
			Members []struct {
				ID         uint64   `json:"ID,string"`
				ClientURLs []string `json:"clientURLs"`
			} `json:"members"`
		}
		_ = json.Unmarshal(found[name].Stdout, &reply)
		for _, m := range reply.Members {
			for _, address := range m.ClientURLs {
				u, err := url.Parse(address)
				if err != nil || !network.IsPlainURL(address) || u.Hostname() == "localhost" {
					continue
				}
				if ip := net.ParseIP(u.Hostname()); !ip.IsLoopback() && !ip.IsUnspecified() {
					advertised[address] = cluster.MemberID(m.ID)
				}
			}
		}
	}
}
