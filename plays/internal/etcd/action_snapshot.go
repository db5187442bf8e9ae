package etcd

import (
	"fmt"
	"path"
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

// SnapshotPath is where a snapshot of that name goes on a host. A saved observation may not name etcd's folder.
func SnapshotPath(h *cluster.Host, name string) string {
	switch {
	case h.Etcd.DataDir != "":
		return path.Join(op.SnapshotFolder(h.Etcd.DataDir), name)
	case h.K0s.DataDir != "":
		return path.Join(op.SnapshotFolder(path.Join(h.K0s.DataDir, "etcd")), name)
	}
	return path.Join(op.OuterSnapshotFolder, name)
}

// MayWriteSnapshot keeps a plan that was edited from overwriting any other file.
func MayWriteSnapshot(s *engine.State, step plan.Step, name string) plan.Decision {
	h := s.Host(step.Host)
	// The folder is checked only on a host with a healthy member, since another host may not show where etcd's data is.
	// The step's other guards refuse such a host.
	isElsewhere := s.MemberOn(h).IsHealthy() && step.Path != SnapshotPath(h, name) && step.Path != path.Join(op.OuterSnapshotFolder, name)
	if path.Base(step.Path) != name || isElsewhere {
		return engine.Malformed("refusing to write a snapshot to %q", step.Path)
	}
	return engine.Go()
}

func snapshotName(removed cluster.MemberID) string {
	return fmt.Sprintf("before-removing-%s.db", removed)
}

func (r Removal) judgeSnapshot(s *engine.State, step plan.Step) plan.Decision {
	if d := MayWriteSnapshot(s, step, snapshotName(step.MemberID)); !d.Goes() {
		return d
	}
	if d := r.Ahead(s, step, s.MemberAt(step.Host)); !d.Goes() {
		return d
	}
	return r.CanSnapshot(s.Host(step.Host))
}

// CanSnapshot refuses a host that has no way to take a snapshot.
func (r Removal) CanSnapshot(h *cluster.Host) plan.Decision {
	if h.Etcd.Access != cluster.AccessCurl && r.Backup == nil {
		return engine.Refuse(plan.RefusedSnapshot, "refusing to go on without a snapshot: curl on %s cannot take one", h.ID).
			Remedy("install curl there, and leave etcd's gateway on")
	}
	return engine.Go()
}

func (r Removal) snapshotOp(s *engine.State, step plan.Step) op.Op {
	h := s.Host(step.Host)
	snapshot := op.Snapshot{Etcd: op.EtcdOn(h), Path: step.Path, DBSize: h.Etcd.Status.DBSize}
	if h.Etcd.Access != cluster.AccessCurl {
		snapshot.Backup = r.Backup(h)
	}
	return snapshot
}
