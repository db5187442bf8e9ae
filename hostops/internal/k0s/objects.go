package k0s

import (
	"cmp"
	"encoding/json"
	"slices"

	"muster/cluster"
	"muster/hostops/internal/kube"
	"muster/hostops/internal/probe"
	"muster/hostops/internal/script"
	"muster/internal/op"
)

type etcdMemberList struct {
	Kind  string `json:"kind"`
	Items []struct {
		Metadata struct {
			Name            string `json:"name"`
			UID             string `json:"uid"`
			ResourceVersion string `json:"resourceVersion"`
			Labels          struct {
				Lease string `json:"k0s.k0sproject.io/controller-lease"`
			} `json:"labels"`
		} `json:"metadata"`
		Spec struct {
			Leave bool `json:"leave"`
		} `json:"spec"`
		Status struct {
			MemberID    string `json:"memberID"`
			PeerAddress string `json:"peerAddress"`
			Conditions  []struct {
				Type   string `json:"type"`
				Status string `json:"status"`
			} `json:"conditions"`
		} `json:"status"`
	} `json:"items"`
}

func listJob(host *cluster.Host) script.Job {
	kubectl := op.K0sOn(host).Kubectl()
	return script.Job{
		Commands: script.Commands{
			"get_members": kubectl.Argv("get", "--raw", cluster.KindEtcdMember.Path("")),
			"get_plans":   kubectl.Argv("get", "--raw", autopilotPlans),
		},
		Privileged: "ask objects get_members && ask autopilot get_plans",
	}
}

func readObjects(from cluster.HostID, found script.Answers) cluster.Listing {
	a, asked := found["objects"]
	namespace, plans := repliesWithoutMember(found)
	switch origin, _ := probe.OriginIn(namespace); {
	case origin != "":
		listing := cluster.Listing{From: from, Unsupported: true}
		listing.Autopilot, listing.AutopilotMoved = autopilotState(plans)
		return listing
	case !asked:
		return cluster.Listing{}
	case kube.NotFound(a):
		return cluster.Listing{From: from, Unsupported: true}
	case a.Exit != 0:
		return cluster.Listing{Problem: a.Complaint()}
	}
	var list etcdMemberList
	if err := json.Unmarshal(a.Stdout, &list); err != nil || list.Kind != "EtcdMemberList" {
		return cluster.Listing{Problem: "the answer is not a list of EtcdMember objects"}
	}
	listing := cluster.Listing{From: from}
	listing.Autopilot, listing.AutopilotMoved = autopilotState(found["autopilot"].Stdout)
	for _, item := range list.Items {
		o := cluster.Object{
			Name:            script.Printable(item.Metadata.Name),
			UID:             cluster.UID(script.Printable(item.Metadata.UID)),
			ResourceVersion: script.Printable(item.Metadata.ResourceVersion),
			Lease:           script.Printable(item.Metadata.Labels.Lease),
			Leave:           item.Spec.Leave,
			PeerAddress:     script.Printable(item.Status.PeerAddress),
		}
		// An ID that does not parse is as good as none.
		o.MemberID, _ = cluster.ParseMemberID(item.Status.MemberID)
		for _, c := range item.Status.Conditions {
			if c.Type == "Joined" {
				o.Joined = cluster.Condition(script.Printable(c.Status))
			}
		}
		listing.Items = append(listing.Items, o)
	}
	slices.SortFunc(listing.Items, func(a, b cluster.Object) int { return cmp.Compare(a.Name, b.Name) })
	return listing
}
