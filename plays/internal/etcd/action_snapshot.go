package etcd

import (
	"fmt"
	"time"

	"muster/cluster"
	"muster/internal/op"
	"muster/internal/plan"
	"muster/plays/internal/engine"
)

// ActionSnapshot saves etcd's database on a survivor, before a removal.
const ActionSnapshot plan.Action = "snapshot"

// SnapshotRule is the rule of a snapshot that the given guard permits.
func (r Removal) SnapshotRule(judge engine.Guard) engine.Rule {
	return engine.Rule{
		Judge:   judge,
		Op:      r.snapshotOp,
		Effect:  engine.Says("the snapshot matches its hash"),
		Refusal: plan.RefusedSnapshot,
		Impact:  engine.Impact{Takes: 2 * time.Second, WayBack: "delete the snapshot, which holds every Secret"},
	}
}

func snapshotPath(id cluster.MemberID) string {
	return fmt.Sprintf("%s/before-removing-%s.db", op.SnapshotFolder, id)
}

func (r Removal) judgeSnapshot(s *engine.State, step plan.Step) plan.Decision {
	if step.Path != snapshotPath(step.MemberID) {
		return engine.Malformed("refusing to write a snapshot to %q", step.Path)
	}
	d := r.Ahead(s, step, s.MemberAt(step.Host))
	if h := s.Host(step.Host); d.Goes() && h.Etcd.Access != cluster.AccessCurl && r.Backup == nil {
		return engine.Refuse(plan.RefusedSnapshot, "refusing to go on without a snapshot: curl on %s cannot take one", h.ID).
			Remedy("install curl there, and leave etcd's gateway on")
	}
	return d
}

func (r Removal) snapshotOp(s *engine.State, step plan.Step) op.Op {
	h := s.Host(step.Host)
	snapshot := op.Snapshot{Etcd: op.EtcdOn(h), Path: step.Path, DBSize: h.Etcd.Status.DBSize}
	if h.Etcd.Access != cluster.AccessCurl {
		snapshot.Backup = r.Backup(h)
	}
	return snapshot
}
