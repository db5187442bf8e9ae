package kubeadm

import (
	"muster/cluster"
	"muster/hostops/internal/probe"
	"muster/hostops/internal/script"
	"muster/internal/op"
	"muster/inventory"
)

// memory is what one probe of a node learns for the next.
type memory struct {
	origin probe.OriginMemory
}

func newMemory(inventory.Host) probe.Memory { return &memory{} }

func (m *memory) Inputs(op.Needs) script.Inputs {
	return script.Inputs{"kubeadm_encrypted": m.origin.Input()}
}

func (m *memory) Learn(h *cluster.Host, _ script.Answers) (again bool) {
	return m.origin.Learn(h)
}
