package k0s

import (
	"cmp"
	"path"

	"muster/internal/op"
	"muster/internal/plan"
	"muster/plays/internal/engine"
	"muster/plays/internal/view"
)

// ActionCheckRoom checks that a host has room for the new member beside its old data, before anything stops.
const ActionCheckRoom plan.Action = "check-room"

func init() {
	addRebuildRule(ActionCheckRoom, engine.Rule{
		Judge: func(s *engine.State, step plan.Step) plan.Decision {
			if isPlaced(s, step.Rebuild) {
				return engine.Done("the new member is in place")
			}
			return engine.Go()
		},
		Op:      checkRoomOp,
		Effect:  engine.Says("there is room"),
		Refusal: plan.RefusedNoRoom,
		Needs:   needsStored,
	})
}

func checkRoomOp(s *engine.State, step plan.Step) op.Op {
	r := step.Rebuild
	h, first := s.Host(step.Host), s.Host(r.First)
	check := op.CheckRoom{DBSize: view.StoredOn(first).Size}
	if r.Snapshot != nil {
		check.DBSize = r.Snapshot.DBSize
	}
	// A host without a service will get the first host's data directory. A first host without one will get the archive's.
	folder := first.Etcd.DataDir
	if !lacksService(h) {
		folder = h.Etcd.DataDir
	} else if lacksService(first) && r.Snapshot != nil && r.Snapshot.Controller != nil {
		folder = path.Join(cmp.Or(first.K0s.DataDir, r.Snapshot.Controller.K0s.DataDir), "etcd")
	}
	check.Folders = []string{folder}
	if h == first {
		check.Folders = append(check.Folders, op.UploadFolder)
	}
	return check
}
