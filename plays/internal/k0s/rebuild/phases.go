package rebuild

import (
	"fmt"
	"strings"

	"muster/cluster"
	"muster/internal/plan"
	"muster/plays/internal/engine"
	"muster/plays/internal/etcd"
	"muster/plays/internal/k0s/controller"
	"muster/plays/internal/k0s/join"
	"muster/plays/internal/k0s/leave"
	"muster/plays/internal/view"
)

// fence plans a stop for every host with a service, since one that is stopped now may run by the time of the apply.
func (r rebuild) fence() {
	for _, old := range r.Hosts {
		if !controller.LacksService(r.Host(old.ID)) {
			r.Add(r.duringOutage(ActionFence, old.ID, "stop k0s, and keep it from starting at boot"))
		}
	}
}

func (r rebuild) placeMember() {
	r.Add(r.duringOutage(ActionPlaceMember, r.First, "set any old data aside, and put the new member there"))
}

func (r rebuild) setAsideOthers() {
	for _, old := range r.Hosts {
		if h := r.Host(old.ID); h.ID != r.First && len(oldPaths(h, r.Rebuild)) > 0 {
			r.Add(r.duringOutage(etcd.ActionSetAside, h.ID, "keep the old data out of the way"))
		}
	}
}

func (r rebuild) startCluster() {
	r.Note("An autopilot Plan that is not finished is left out of the new cluster.")
	member, id := founderOf(r.Rebuild).IDs()
	r.SetFounder(member)
	r.Add(r.duringOutage(ActionStartCluster, r.First, fmt.Sprintf("start the new cluster %s, with %s as its only member", id, member)))
}

func (r rebuild) joinOthers() {
	for _, old := range r.Hosts {
		if old.ID != r.First {
			r.joinOne(old.ID)
		}
	}
}

// joinOne leaves a host that cannot join to a later run, so that it does not keep the cluster down.
func (r rebuild) joinOne(id cluster.HostID) {
	if r.Obs.MKE4 {
		r.LeaveToDo("MKE must install %s again. Write a HOSTS.yaml that lists it alone, run `%s`, and then `%s`.",
			id, leave.MkectlNode("remove"), leave.MkectlNode("add"))
		return
	}
	if files := r.Host(id).Files; files != nil && len(files.LacksOwn) > 0 {
		r.Refuse(engine.Refuse(plan.RefusedJoinBlocked, "it lacks %s, and the backup's is another host's", strings.Join(files.LacksOwn, ", ")).
			Remedy("give it its own"))
	} else {
		join.NewCluster(r.Planner, id)
	}
	for _, refusal := range r.Plan.Refusals {
		r.Note("WARNING: %s stays out of the new cluster: %v.", id, &refusal)
		r.LeaveToDo("Have %s join: %s", id, r.Command(plan.Request{Play: plan.AddMember, Host: id}))
	}
	r.Plan.Refusals = nil
}

func (r rebuild) verify() {
	const reason = "check the voters, their data and keys, and read a Secret"
	r.Add(plan.Step{Action: ActionVerify, Host: r.First, Finding: r.finding, Reason: reason, Keys: r.keys})
	wasAlone := r.Only() != nil && r.Snapshot != nil && len(r.Snapshot.Members) <= 1
	if voters := r.Tally().Voters; voters < 3 && !r.Obs.MKE4 && !wasAlone {
		r.LeaveToDo("The cluster has %s, and can take no failure. Grow it to three with add-member.", view.Count(voters, "voter"))
	}
	r.LeaveToDo("Take a backup. The old data and any snapshots on the hosts hold every Secret: once all is well, delete them with `%s`.",
		etcd.CommandToDeleteLeftovers(r.State))
}
