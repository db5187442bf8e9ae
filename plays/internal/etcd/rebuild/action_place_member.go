package rebuild

import (
	"muster/cluster"
	"muster/internal/op"
	"muster/internal/plan"
	"muster/plays/internal/engine"
	"muster/plays/internal/etcd"
	"muster/plays/internal/view"
)

// ActionPlaceMember sets the old data of the first host aside, and puts the new member in its place.
const ActionPlaceMember plan.Action = "place-member"

func (b *Rebuilder) placeMemberRule() engine.Rule {
	return engine.Rule{
		Judge: b.judgePlaceMember,
		Op:    b.placeMemberOp,
		Pending: func(s *engine.State, step plan.Step) string {
			if !isPlaced(s, step.Rebuild) || !view.Trusts(s.Host(step.Host), step.Rebuild.CA) {
				return "the host does not have the new member under the cluster's CA"
			}
			return ""
		},
		Project: projectPlaceMember,
		Effect:  engine.Says("the host has the new member, which has not run yet"),
		Impact:  engine.Impact{WayBack: "move the new member away, and rename *.muster-TIME back"},
	}
}

func (b *Rebuilder) judgePlaceMember(s *engine.State, step plan.Step) plan.Decision {
	switch r := step.Rebuild; {
	case step.Host != r.First:
		return engine.Malformed("refusing to place a member on %s", step.Host)
	case isPlaced(s, r):
		return engine.Done("the new member is in place")
	}
	return b.AllAreFenced(s, step)
}

func (b *Rebuilder) placeMemberOp(s *engine.State, step plan.Step) op.Op {
	r, h := step.Rebuild, s.Host(step.Host)
	place := op.PlaceMember{
		Distribution: h.Distribution, DataDir: h.K0s.DataDir, EtcdDir: h.Etcd.DataDir, User: h.Etcd.Settings.User, SetAside: b.OldPaths(h, r),
	}
	for _, old := range r.Hosts {
		place.Hosts = append(place.Hosts, old.ID)
	}
	return place
}

func projectPlaceMember(s *engine.State, step plan.Step) {
	r, h := step.Rebuild, s.Host(step.Host)
	projectWithoutData(h, r)
	h.Etcd.StoredID, h.Etcd.StoredClusterID = founderOf(r).IDs()
	h.Etcd.HasData = true
	h.K0s.HasCA, h.K0s.AsRestored = true, true
	if h.Etcd.CA == "" {
		h.Etcd.CA = r.CA
	}
}

func projectWithoutData(h *cluster.Host, r *plan.Rebuild) {
	was, trusted := h.Etcd, view.Trusts(h, r.CA)
	h.Etcd = etcd.WithoutData(was)
	h.Vitals.Exit = cluster.Exit{}
	h.Vitals.API = ""
	if trusted {
		h.Etcd.CA = was.CA
		h.Etcd.OtherCAs = was.OtherCAs
	} else if was.CA != "" {
		h.K0s.HasCA = false
	}
}
