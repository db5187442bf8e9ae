package rebuild

import (
	"fmt"

	"muster/cluster"
	"muster/internal/op"
	"muster/internal/plan"
	"muster/plays/internal/engine"
	"muster/plays/internal/k0s/controller"
	"muster/plays/internal/k0s/objects"
	"muster/plays/internal/view"
)

// ActionStartCluster starts k0s on the new cluster's first member.
const ActionStartCluster plan.Action = "start-cluster"

func init() {
	rule := rebuildRule(engine.Rule{
		Judge: judgeStartCluster,
		Op: func(s *engine.State, step plan.Step) op.Op {
			h := s.Host(step.Host)
			if isFounded(s, step.Rebuild) {
				return op.Wait{}
			}
			return op.Resume{Service: op.K0sService(h), Enabled: h.Service.Enabled}
		},
		Pending: pendingStartCluster,
		Failed:  controller.FailedStart,
		Project: projectStartCluster,
		Effect:  engine.Says("the new cluster has quorum, and its API answers"),
		Within:  op.Startup,
		Impact: engine.Impact{
			Takes: controller.StartTakes, Final: true, Loses: lostWrites, AllPods: lostPods,
			WayBack: "going back to the old data loses all that is written after it",
		},
	})
	// A resume waits for a first member that is still starting. Once others have joined, their steps say what is missing.
	judge := rule.Judge
	rule.Judge = func(s *engine.State, step plan.Step) plan.Decision {
		r := step.Rebuild
		started := isFounded(s, r) && isPlaced(s, r) && s.Host(r.First).Service.Active
		if started && len(s.Members) <= 1 && pendingStartCluster(s, step) != "" {
			return engine.Go()
		}
		return judge(s, step)
	}
	Part.AddRule(ActionStartCluster, rule, plan.RebuildStep)
}

func lostWrites(step plan.Step) string {
	if file := step.Rebuild.Snapshot; file != nil {
		return fmt.Sprintf("Every write %s is undone.", view.Since(file))
	}
	return "Any write that the chosen survivor has not received is lost."
}

func lostPods(step plan.Step) string {
	if step.Rebuild.Snapshot == nil {
		return ""
	}
	return "pods go back to what they were at the backup"
}

func judgeStartCluster(s *engine.State, step plan.Step) plan.Decision {
	r := step.Rebuild
	if step.Host != r.First || !isPlaced(s, r) {
		return engine.Refuse(plan.RefusedDrift, "refusing to start %s: the new member is not in place there", step.Host).
			Remedy("apply again")
	}
	return allAreFenced(s, step)
}

func pendingStartCluster(s *engine.State, step plan.Step) string {
	member, _ := founderOf(step.Rebuild).IDs()
	switch m := s.Member(member); {
	case !m.IsHealthy():
		return fmt.Sprintf("the member %s has no quorum; the k0s log on %s says why", member, step.Host)
	case m.Host.K0s.Version == "" || !s.APIAnswered():
		return "k0s has not finished starting"
	default:
		_, fault := objects.Fault(s, m)
		return fault
	}
}

func projectStartCluster(s *engine.State, step plan.Step) {
	r, h := step.Rebuild, s.Host(step.Host)
	member, id := founderOf(r).IDs()
	m := cluster.Member{ID: member, Name: r.Name, PeerURLs: []string{r.PeerURL}}
	h.Etcd.Status = cluster.Status{ClusterID: id, MemberID: member, Leader: member}
	h.Etcd.Members = []cluster.Member{m}
	h.Etcd.Running = true
	h.Etcd.Linearizable = true
	h.Etcd.Removed = map[cluster.MemberID]bool{}
	for _, former := range r.Former {
		h.Etcd.Removed[former] = true
	}
	h.K0s.Version = h.K0s.DiskVersion
	h.K0s.PeerAddress = m.PeerAddress()
	h.K0s.MemberList = nil
	controller.ProjectKeys(h)
	h.Service.Active = true
	h.Service.Enabled = true
	s.Obs.Objects = cluster.Listing{From: h.ID}
	objects.ProjectOwn(s, view.NewMember(m))
}
