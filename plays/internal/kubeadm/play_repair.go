package kubeadm

import (
	"muster/plays/internal/engine"
	"muster/plays/internal/etcd"
	"muster/plays/internal/spec"
)

func planRepair(p *engine.Planner) {
	remover.Repair(p, nil)
	etcd.NoteWhatRepairLeaves(p, func(f *engine.Found) bool { return f.Severity == spec.Critical })
}
