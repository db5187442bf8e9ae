package rebuild

import (
	"slices"

	"muster/cluster"
	"muster/internal/op"
	"muster/internal/plan"
	"muster/plays/internal/engine"
	"muster/plays/internal/k0s/controller"
	"muster/plays/internal/view"
)

// ActionPlaceMember sets the old data of the first host aside, and puts the new member in its place.
const ActionPlaceMember plan.Action = "place-member"

func init() {
	addRebuildRule(ActionPlaceMember, engine.Rule{
		Judge: judgePlaceMember,
		Op:    placeMemberOp,
		Pending: func(s *engine.State, step plan.Step) string {
			if !isPlaced(s, step.Rebuild) || !view.Trusts(s.Host(step.Host), step.Rebuild.CA) {
				return "the host does not have the new member under the cluster's CA"
			}
			return ""
		},
		Project: projectPlaceMember,
		Effect:  engine.Says("the host has the new member, which has not run yet"),
		Impact:  engine.Impact{WayBack: "move the new member away, and rename *.muster-TIME back"},
	})
}

func judgePlaceMember(s *engine.State, step plan.Step) plan.Decision {
	switch r := step.Rebuild; {
	case step.Host != r.First:
		return engine.Malformed("refusing to place a member on %s", step.Host)
	case isPlaced(s, r):
		return engine.Done("the new member is in place")
	}
	return allAreFenced(s, step)
}

func placeMemberOp(s *engine.State, step plan.Step) op.Op {
	r, h := step.Rebuild, s.Host(step.Host)
	paths := oldPaths(h, r)
	// What is left of a PKI would keep the archive's from being put there.
	if pki := h.K0s.DataDir + "/pki"; r.Snapshot != nil && r.Snapshot.CA != "" && !hasPKI(h, r.CA) && !slices.Contains(paths, pki) {
		paths = append(paths, pki)
	}
	place := op.PlaceMember{DataDir: h.K0s.DataDir, EtcdDir: h.Etcd.DataDir, SetAside: paths}
	for _, old := range r.Hosts {
		place.Hosts = append(place.Hosts, old.ID)
	}
	return place
}

func hasPKI(h *cluster.Host, ca cluster.Fingerprint) bool { return view.Trusts(h, ca) && h.K0s.HasCA }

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
	h.Etcd = controller.WithoutData(was)
	h.Vitals.Exit = cluster.Exit{}
	h.Vitals.API = ""
	if trusted {
		h.Etcd.CA = was.CA
		h.Etcd.OtherCAs = was.OtherCAs
	} else if was.CA != "" {
		h.K0s.HasCA = false
	}
}
