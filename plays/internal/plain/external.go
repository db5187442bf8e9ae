package plain

import (
	"cmp"
	"fmt"
	"net/url"
	"slices"
	"time"

	"muster/cluster"
	"muster/internal/plan"
	"muster/plays/internal/engine"
	"muster/plays/internal/etcd"
	"muster/plays/internal/view"
)

// seenFromOutside are the findings that need no fact of a member's host.
var seenFromOutside = []plan.Code{
	plan.NoQuorum, plan.MemberDown, etcd.MemberUnstarted, etcd.LearnerStuck, etcd.NoFaultTolerance, plan.SplitCluster,
	etcd.EtcdAlarm, etcd.DBNearQuota, etcd.DBFragmented, etcd.VersionSkew, codeEndpointDrift,
}

// External returns the distribution that judges an external etcd by the answers of its endpoints alone.
// It has no plays, since those need access to the hosts.
func External() *engine.Distribution {
	d := Distribution()
	external := &engine.Distribution{
		Name: d.Name, Part: engine.NewPart(), Cures: d.Cures, Refine: map[plan.Code]func(*engine.State, *engine.Found){},
	}
	for _, c := range d.Checks {
		if slices.Contains(seenFromOutside, c.Code) {
			external.AddChecks(c)
			external.Refine[c.Code] = refineExternal
		}
	}
	return external
}

func refineExternal(s *engine.State, f *engine.Found) {
	switch h := s.Host(f.Host); {
	case f.Code == plan.MemberDown && h != nil && !view.Answers(h):
		f.Message = fmt.Sprintf("%s does not answer the control plane: %s", h.ID, cmp.Or(h.Etcd.Problem, "no reason is known"))
		f.ByHand("Look at etcd on that host, and at the network to it.")
	case f.Code == plan.SplitCluster && h != nil:
		f.ByHand("Keep the clients away from that endpoint, and stop its etcd. If it belongs to another cluster, correct the list of endpoints.")
	case f.Code == plan.NoQuorum:
		f.ByHand("Start the stopped members, or mend the network between them.")
	}
	f.Host = ""
	f.Request = plan.Request{}
}

// AsHosts returns the endpoints as hosts, so that the same checks apply to them. It is nil if no endpoint was asked. Two
// URLs of one member become one host. A URL that does not answer and belongs to no member is left to endpoint-drift.
func AsHosts(obs *cluster.Observation) *cluster.Observation {
	if len(obs.Endpoints) == 0 {
		return nil
	}
	external := &cluster.Observation{Name: obs.Name, Endpoints: obs.Endpoints, Earlier: obs.Earlier, SettledSeconds: obs.SettledSeconds}
	members := view.EndpointMembers(obs)
	for _, e := range obs.Endpoints {
		id := cmp.Or(e.Etcd.Status.MemberID, e.AdvertisedBy)
		answeredAsIt := func(other cluster.Endpoint) bool { return other.Etcd.Status.MemberID == id }
		answersElsewhere := id != 0 && !answeredAsIt(e) && slices.ContainsFunc(obs.Endpoints, answeredAsIt)
		addedAlready := id != 0 && slices.ContainsFunc(external.Hosts, func(h cluster.Host) bool { return view.OwnID(&h) == id })
		if addedAlready || answersElsewhere || isStray(e, members) {
			continue
		}
		h := cluster.Host{ID: cluster.HostID(e.URL), Address: hostOf(e), Distribution: cluster.PlainEtcd, Etcd: e.Etcd}
		h.Etcd.HasData = true
		if !view.Answers(&h) {
			h.Etcd.StoredID = id
		}
		// View.Examined leaves out a host whose time is zero.
		h.Vitals.Time = time.Unix(1, 0)
		external.Hosts = append(external.Hosts, h)
	}
	if len(external.Hosts) == 0 {
		return nil
	}
	external.Objects = cluster.Listing{From: external.Hosts[0].ID, Unsupported: true}
	return external
}

func hostOf(e cluster.Endpoint) string {
	u, err := url.Parse(e.URL)
	if err != nil {
		return e.URL
	}
	return u.Hostname()
}

// isStray reports whether an endpoint was tried, did not answer, and belongs to no member. Without a member list it is
// false.
func isStray(e cluster.Endpoint, members []cluster.Member) bool {
	there := func(m cluster.Member) bool { return view.NewMember(m).At(hostOf(e)) }
	silent := e.Etcd.Status.MemberID == 0 && e.Etcd.Access != cluster.AccessNone
	return len(members) > 0 && silent && e.AdvertisedBy == 0 && !slices.ContainsFunc(members, there)
}
