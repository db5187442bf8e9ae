package rebuild

import (
	"fmt"

	"muster/cluster"
	"muster/internal/plan"
	"muster/plays/internal/etcd"
	"muster/plays/internal/view"
)

// fence plans a stop for every host with a service, since one that is stopped now may run by the time of the apply.
func (r Plan) fence() {
	for _, old := range r.Hosts {
		if !view.LacksService(r.Host(old.ID)) {
			r.Add(r.DuringOutage(ActionFence, old.ID, "stop "+r.rebuilder.Unit.Program+", and keep it from starting at boot"))
		}
	}
}

func (r Plan) placeMember() {
	r.Add(r.DuringOutage(ActionPlaceMember, r.First, "set any old data aside, and put the new member there"))
}

func (r Plan) setAsideOthers() {
	for _, old := range r.Hosts {
		// An etcd that has its own settings leaves an empty database whenever it tries to start, which may be after the plan is made.
		if h := r.Host(old.ID); h.ID != r.First && (len(r.rebuilder.OldPaths(h, r.Rebuild)) > 0 || h.Etcd.Settings.File != "") {
			r.Add(r.DuringOutage(etcd.ActionSetAside, h.ID, "keep the old data out of the way"))
		}
	}
}

func (r Plan) startCluster() {
	member, id := founderOf(r.Rebuild).IDs()
	r.SetFounder(member)
	r.Add(r.DuringOutage(ActionStartCluster, r.First, fmt.Sprintf("start the new cluster %s, with %s as its only member", id, member)))
}

func (r Plan) joinOthers() {
	for _, old := range r.Hosts {
		if old.ID != r.First {
			r.rebuilder.Join(r, old.ID)
		}
	}
	if r.rebuilder.AfterJoins != nil {
		r.rebuilder.AfterJoins(r)
	}
}

// LeaveOut goes on without a host whose join is refused, so that one host does not keep the cluster down.
// wayIn says how the host can join later.
func (r Plan) LeaveOut(id cluster.HostID, wayIn string) {
	for i := range r.Plan.Refusals {
		refusal := &r.Plan.Refusals[i]
		refusal.Message = fmt.Sprintf("%s stays out of the new cluster: %s", id, refusal.Message)
	}
	if len(r.Plan.Refusals) > 0 {
		r.LeaveToDo("Have %s join: %s", id, wayIn)
	}
	r.GoOnDespiteRefusals()
}

func (r Plan) beforeStop() { r.rebuilder.BeforeStop(r) }

func (r Plan) afterStop() { r.rebuilder.AfterStop(r) }

func (r Plan) verify() {
	reason := "check the voters, their data and keys, and read a Secret"
	if r.Distribution.Name == cluster.PlainEtcd {
		reason = "check the voters and their data"
	}
	r.Add(plan.Step{Action: ActionVerify, Host: r.First, Finding: r.finding, Reason: reason, Keys: r.keys})
	wasAlone := r.Only() != nil && r.Snapshot != nil && len(r.Snapshot.Members) <= 1
	if voters := r.Tally().Voters; voters < 3 && !r.Obs.MKE4 && !wasAlone {
		r.LeaveToDo("The cluster has %s, and can take no failure. Grow it to three with %s.", view.Count(voters, "voter"), r.rebuilder.Grow)
	}
	r.LeaveToDo("Take a backup. The old data and any snapshots on the hosts hold every Secret: once all is well, delete them with `%s`.",
		etcd.CommandToDeleteLeftovers(r.State))
}
