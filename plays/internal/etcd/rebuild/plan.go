package rebuild

import (
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"slices"
	"strings"

	"muster/cluster"
	"muster/internal/plan"
	"muster/plays/internal/engine"
	"muster/plays/internal/etcd"
	"muster/plays/internal/view"
)

// A Plan is the plan of recover or restore, while it is being made.
// Both plays create a new cluster on one host, and have the others join it. They differ in where the data comes from.
type Plan struct {
	*engine.Planner
	*plan.Rebuild
	// Observed is the cluster before the first step, with its old members.
	Observed  *engine.State
	rebuilder *Rebuilder
	finding   plan.Code
	// keys are those that the new cluster is to have. They are unknown if a saved observation lacks them.
	keys cluster.Keys
}

// newPlan records the old cluster as it is now. inEtcd is as in [Rebuilder.Founder].
func (b *Rebuilder) newPlan(p *engine.Planner, first *cluster.Host, inEtcd string, ca cluster.Fingerprint) Plan {
	r := &plan.Rebuild{First: first.ID, CA: ca, Snapshot: p.Request.Snapshot}
	r.Name, r.PeerURL = b.Founder(p.State, first, p.Request.Snapshot, inEtcd)
	for _, h := range p.InReach() {
		r.Hosts = append(r.Hosts, plan.OldHost{ID: h.ID, CA: h.Etcd.CA, ClusterID: view.ClusterIDOf(h)})
		if view.Trusts(h, ca) || isOfSameCluster(h, p.Request.Snapshot, ca) {
			stored := view.StoredOn(h)
			r.Former = slices.Concat(r.Former, stored.Removed, cluster.Identity{Members: view.KnownMembers(h)}.IDs())
			r.Former = append(r.Former, view.OwnID(h))
			r.Revision = max(r.Revision, stored.Revision, h.Etcd.Status.Revision)
		}
	}
	r.Former = slices.DeleteFunc(r.Former, func(id cluster.MemberID) bool { return id == 0 })
	r.Former = slices.Compact(slices.Sorted(slices.Values(r.Former)))
	source := fmt.Sprint(view.StoredOn(first).Index)
	if r.Snapshot != nil {
		source = r.Snapshot.SHA256
	}
	// The token decides the new cluster's ID. It is the same for the same state and data, so that planning is repeatable. It
	// differs otherwise, so that another plan cannot mistake this cluster for its own.
	sum := sha256.Sum256(fmt.Append(nil, r.Hosts, r.Former, first.ID, first.Boot.ID, view.ServiceOf(first).Start, source))
	r.Token = "muster-" + hex.EncodeToString(sum[:8])
	return Plan{Planner: p, Rebuild: r, Observed: p.Scratch(), rebuilder: b, keys: b.Keys(first, r.Snapshot)}
}

// lossIsAccepted needs --allow-data-loss, and --lost for every voter and listed host that muster cannot reach to stop it.
func (r Plan) lossIsAccepted(voters []view.Voter, loses string) bool {
	named := r.Request.Lost
	r.Lost = possiblyAlive(r.State, voters, r.Snapshot)
	var unnamed, gone []string
	for _, voter := range voters {
		if voter.Fate != view.OutOfReach {
			continue
		}
		gone = append(gone, voter.String())
		if !slices.ContainsFunc(named, voter.IsCalled) {
			unnamed = append(unnamed, voter.PeerAddress())
		}
	}
	for _, h := range r.Unaccounted(voters) {
		gone = append(gone, string(h.ID))
		if !slices.ContainsFunc(named, func(name string) bool { return view.IsCalled(h, name) }) {
			unnamed = append(unnamed, string(h.ID))
		}
	}
	ok := r.Permits(namesOnlyTheMissing(r.State, voters, named))
	if len(unnamed) > 0 {
		r.Refuse(engine.Refuse(plan.RefusedUnseen, "refusing to %s: %s cannot be reached, which does not make it lost",
			r.verb(), strings.Join(unnamed, " and ")).
			Remedy("bring it back or, if it is powered off for good, pass --lost %s", strings.Join(unnamed, " --lost ")))
		ok = false
	}
	if !r.Request.AllowDataLoss {
		r.Refuse(engine.Refuse(plan.RefusedDataLoss, "refusing to %s: %s", r.verb(), loses).
			Remedy("pass --allow-data-loss to accept that"))
		ok = false
	}
	if !ok {
		return false
	}
	if r.Snapshot == nil {
		// For a restore, the plan's summary already says what is lost.
		r.Note("DATA LOSS: %s.", loses)
	}
	if len(gone) > 0 {
		r.Note("WARNING: %s must stay off. An old member that starts serves the old data to any client that reaches it, "+
			"and enough of them would take writes that the new cluster never sees.", strings.Join(gone, " and "))
		r.LeaveToDo("Take %s out of the load balancer. If one returns, `muster audit` names it as stale, and rejoin takes it back.",
			strings.Join(gone, " and "))
	}
	return true
}

// namesOnlyTheMissing refuses a --lost that is mistyped, or that names a voter whose data muster has seen.
func namesOnlyTheMissing(s *engine.State, voters []view.Voter, named []string) plan.Decision {
	for _, name := range named {
		i := slices.IndexFunc(voters, func(voter view.Voter) bool { return voter.IsCalled(name) })
		unread := slices.ContainsFunc(s.Controllers(), func(h *cluster.Host) bool { return !view.WasRead(h) && view.IsCalled(h, name) })
		switch {
		case i >= 0 && voters[i].Fate == view.Intact:
			return engine.Refuse(plan.RefusedLiveMember, "--lost names %s, which is reachable and has its data", voters[i]).
				Remedy("leave that --lost out")
		case i < 0 && !unread:
			return engine.Refuse(plan.RefusedUnseen, "--lost %s names no voter, and no host that is out of reach", name).
				Remedy("give the ID, the name or the peer address that `muster audit` shows")
		}
	}
	return engine.Go()
}

// mayTakeOver keeps a host that was listed by mistake from being stopped. A host with other data is accepted only if it
// looks like a wiped controller of this cluster: it runs alone, at the address of a former member or where an earlier run has stopped it.
func (r Plan) mayTakeOver(ours func(*cluster.Host) bool, members []cluster.Member) bool {
	for _, h := range r.InReach() {
		wasOurs := isAtAny(h, members) || h.Unfinished != nil
		hasOwnHistory := view.HasShrunkToOne(h) && !view.Trusts(h, r.CA) && h.Unfinished == nil
		wiped := wasOurs && len(view.KnownMembers(h)) == 1 && !hasOwnHistory
		hasOtherFiles := h.Distribution == cluster.Kubeadm && h.Etcd.CA != "" && !view.Trusts(h, r.CA) && !wasOurs
		switch {
		case !h.Etcd.HasData && (view.UsesExternalEtcd(h) || hasOtherFiles):
			r.Refuse(engine.Refuse(plan.RefusedSplit, "refusing to %s: %s has another cluster's control plane", r.verb(), view.NameOf(h)).
				Remedy("take it out of the inventory or, if that is worth nothing, %s", r.rebuilder.Reset))
			return false
		case h.Unaudited == cluster.PlainEtcd:
			// A pod of etcd runs on after /etc/kubernetes is deleted, and nothing then says whose it is.
			r.Refuse(engine.Refuse(plan.RefusedSplit, "refusing to %s: %s has an etcd that muster cannot read", r.verb(), view.NameOf(h)).
				Remedy("take it out of the inventory or, if that is this cluster's and has outlived its files, end its process there"))
			return false
		case etcd.HasOtherControlPlane(r.State, h):
			r.Refuse(engine.Refuse(plan.RefusedSplit, "refusing to %s: %s has a control plane of another kind", r.verb(), view.NameOf(h)).
				Remedy("take it out of the inventory"))
			return false
		case h.Etcd.HasData && !ours(h) && !wiped:
			r.Refuse(engine.Refuse(plan.RefusedSplit, "refusing to %s: %s has another cluster's data", r.verb(), view.NameOf(h)).
				Remedy("take it out of the inventory or, if its data is worth nothing, %s", r.rebuilder.Reset))
			return false
		case h.Etcd.HasData && !ours(h):
			r.Note("WARNING: %s has founded a cluster of its own. That is stopped and set aside, with all that was written to it.",
				view.NameOf(h))
		}
	}
	return true
}

// Step returns a step that comes before the new cluster runs.
func (r Plan) Step(action plan.Action, host cluster.HostID, reason string) plan.Step {
	return plan.Step{Action: action, Host: host, Finding: r.finding, Reason: reason, Rebuild: r.Rebuild}
}

// DuringOutage is like [Plan.Step], for a step from the first stop on.
func (r Plan) DuringOutage(action plan.Action, host cluster.HostID, reason string) plan.Step {
	step := r.Step(action, host, reason)
	step.Outage = true
	return step
}

func (r Plan) verb() string {
	if r.Request.Play == plan.Rollback {
		return "roll back"
	}
	return string(r.Request.Play)
}
