package rebuild

import (
	"fmt"

	"muster/cluster"
	"muster/internal/op"
	"muster/internal/plan"
	"muster/plays/internal/engine"
	"muster/plays/internal/etcd"
	"muster/plays/internal/view"
)

// ActionStartCluster starts the new cluster's first member.
const ActionStartCluster plan.Action = "start-cluster"

func (b *Rebuilder) startClusterRule() engine.Rule {
	rule := b.guarded(engine.Rule{
		Judge: b.judgeStartCluster,
		Op: func(s *engine.State, step plan.Step) op.Op {
			h := s.Host(step.Host)
			if isFounded(s, step.Rebuild) {
				return op.Wait{}
			}
			return b.Unit.Resume(h)
		},
		Pending: b.pendingStartCluster,
		Failed:  b.Failed,
		Project: b.projectStartCluster,
		Effect:  engine.Says("the new cluster has quorum, and serves"),
		Within:  op.Startup,
		Impact: engine.Impact{
			Takes: b.StartTakes, Final: true, Loses: lostWrites, AllPods: lostPods,
			WayBack: "going back to the old data loses all that is written after it",
		},
	})
	// A resume waits for a first member that is still starting. Once others have joined, their steps say what is missing.
	judge := rule.Judge
	rule.Judge = func(s *engine.State, step plan.Step) plan.Decision {
		r := step.Rebuild
		started := isFounded(s, r) && isPlaced(s, r) && view.ServiceOf(s.Host(r.First)).Active
		if started && len(s.Members) <= 1 && b.pendingStartCluster(s, step) != "" {
			return engine.Go()
		}
		return judge(s, step)
	}
	return rule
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

func (b *Rebuilder) judgeStartCluster(s *engine.State, step plan.Step) plan.Decision {
	r := step.Rebuild
	if step.Host != r.First || !isPlaced(s, r) {
		return engine.Refuse(plan.RefusedDrift, "refusing to start %s: the new member is not in place there", step.Host).
			Remedy("apply again")
	}
	return b.AllAreFenced(s, step)
}

func (b *Rebuilder) pendingStartCluster(s *engine.State, step plan.Step) string {
	member, _ := founderOf(step.Rebuild).IDs()
	m := s.Member(member)
	if !m.IsHealthy() {
		return fmt.Sprintf("the member %s has no quorum; the log on %s says why", member, step.Host)
	}
	return b.Starting(s, m)
}

func (b *Rebuilder) projectStartCluster(s *engine.State, step plan.Step) {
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
	etcd.ProjectUnknownKeys(h)
	view.ServiceOf(h).Active, view.ServiceOf(h).Enabled = true, true
	s.Obs.Objects = cluster.Listing{From: h.ID}
	founder := view.NewMember(m)
	founder.Host = h
	b.ProjectStart(s, founder)
}
