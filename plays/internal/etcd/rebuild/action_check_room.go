package rebuild

import (
	"cmp"
	"path"

	"muster/cluster"
	"muster/internal/op"
	"muster/internal/plan"
	"muster/plays/internal/engine"
	"muster/plays/internal/view"
)

// ActionCheckRoom checks that a host has room for the new member beside its old data, before anything stops.
// On the first host it also checks the machine that runs muster, and all that the hosts need in order to start.
const ActionCheckRoom plan.Action = "check-room"

func checkRoomRule() engine.Rule {
	return engine.Rule{
		Judge: func(s *engine.State, step plan.Step) plan.Decision {
			if isPlaced(s, step.Rebuild) {
				return engine.Done("the new member is in place")
			}
			if step.Host != step.Rebuild.First {
				return engine.Go()
			}
			return everyStartWouldWork(s, step.Rebuild).Refusing("found a new cluster")
		},
		Op:      checkRoomOp,
		Effect:  engine.Says("there is room"),
		Refusal: plan.RefusedNoRoom,
		Needs: func(step plan.Step, needs *op.Needs) {
			needsStored(step, needs)
			if step.Host == step.Rebuild.First {
				needs.Source = new(SourceOf(step.Rebuild))
				needs.Setups = true
				needs.Management = true
			}
		},
	}
}

func checkRoomOp(s *engine.State, step plan.Step) op.Op {
	r := step.Rebuild
	h, first := s.Host(step.Host), s.Host(r.First)
	check := op.CheckRoom{DBSize: view.StoredOn(first).Size}
	if r.Snapshot != nil {
		check.DBSize = r.Snapshot.DBSize + r.Snapshot.ImageSize
	}
	// A host without a service will get the first host's data directory. A first host without one will get the archive's.
	folder := first.Etcd.DataDir
	if !view.LacksService(h) {
		folder = h.Etcd.DataDir
	} else if view.LacksService(first) && r.Snapshot != nil && r.Snapshot.Controller != nil {
		folder = path.Join(cmp.Or(first.K0s.DataDir, r.Snapshot.Controller.K0s.DataDir), "etcd")
	}
	check.Folders = []string{folder}
	check.HereToo = h == first
	check.Uploads = h == first || r.RestoresFiles
	if h == first {
		check.UploadSize = check.DBSize
	} else if r.Snapshot != nil {
		check.UploadSize = r.Snapshot.ImageSize
	}
	for _, other := range s.InReach() {
		if files := other.Files; files != nil && files.Quota > 0 && (check.Quota == 0 || files.Quota < check.Quota) {
			check.Quota = files.Quota
		}
	}
	if r.Snapshot == nil && !cluster.FitsQuota(check.DBSize, check.Quota) && h.Etcd.HasData {
		check.Survivor = h.Etcd.DataDir
	}
	return check
}
