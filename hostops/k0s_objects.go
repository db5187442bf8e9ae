package hostops

import (
	"bytes"
	"cmp"
	"encoding/json"
	"slices"

	"muster/cluster"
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

func readObjects(from cluster.HostID, found answers) cluster.Listing {
	a, asked := found["objects"]
	switch {
	case !asked:
		return cluster.Listing{}
	case a.notFound():
		return cluster.Listing{From: from, Unsupported: true}
	case a.exit != 0:
		return cluster.Listing{Problem: a.complaint()}
	}
	var list etcdMemberList
	if err := json.Unmarshal(a.stdout, &list); err != nil || list.Kind != "EtcdMemberList" {
		return cluster.Listing{Problem: "the answer is no list of EtcdMember objects"}
	}
	listing := cluster.Listing{From: from, Autopilot: autopilotState(found)}
	for _, item := range list.Items {
		o := cluster.Object{
			Name: printable(item.Metadata.Name), UID: cluster.UID(printable(item.Metadata.UID)), ResourceVersion: printable(item.Metadata.ResourceVersion),
			Lease: printable(item.Metadata.Labels.Lease), Leave: item.Spec.Leave, PeerAddress: printable(item.Status.PeerAddress),
		}
		// An ID that does not parse is as good as none.
		o.MemberID, _ = cluster.ParseMemberID(item.Status.MemberID)
		for _, c := range item.Status.Conditions {
			if c.Type == "Joined" {
				o.Joined = cluster.Condition(printable(c.Status))
			}
		}
		listing.Items = append(listing.Items, o)
	}
	slices.SortFunc(listing.Items, func(a, b cluster.Object) int { return cmp.Compare(a.Name, b.Name) })
	return listing
}

const autopilotPlans = "/apis/autopilot.k0sproject.io/v1beta2/plans"

// autopilotState is empty unless a Plan is under way. Every other state is an end.
func autopilotState(found answers) string {
	var plans struct {
		Items []struct {
			Status struct {
				State string `json:"state"`
			} `json:"status"`
		} `json:"items"`
	}
	if out, ok := found.output("autopilot"); ok {
		_ = json.Unmarshal(out, &plans)
	}
	for _, plan := range plans.Items {
		if state := plan.Status.State; state == "Schedulable" || state == "SchedulableWait" {
			return state
		}
	}
	return ""
}

func (a answer) notFound() bool {
	return a.exit == 1 && bytes.Contains(a.stderr, []byte("Error from server (NotFound)"))
}
