package restore

import (
	"fmt"
	"slices"

	"muster/cluster"
	"muster/internal/op"
	"muster/internal/plan"
	"muster/plays/internal/engine"
	"muster/plays/internal/etcd"
	"muster/plays/internal/etcd/rebuild"
	"muster/plays/internal/k0s/controller"
	"muster/plays/internal/k0s/objects"
	"muster/plays/internal/view"
)

// firstCanStart judges the first host's next start, from before the first stop on.
// A host without a service passes until it has one.
func firstCanStart(s *engine.State, step plan.Step) plan.Decision {
	r := step.Rebuild
	h := s.Host(r.First)
	if getsNewConfig(h, step) {
		h = new(*h)
		h.K0s.Config = cluster.ConfigCheck{}
	}
	if view.LacksService(h) && r.Snapshot != nil {
		return engine.Go()
	}
	address := rebuild.FirstAddress(r)
	if next := controller.NextAddressOf(h, address); !view.SameAddress(next, address) {
		return engine.Refuse(plan.RefusedDrift, "%s would start at %s, and not at %s", h.ID, next, address).Remedy(engine.Replan)
	}
	if slices.Contains(h.K0s.EtcdFlags, "wal-dir") || h.Etcd.WALDir != "" {
		// One rename could not put both the database and the log in place.
		return engine.Refuse(plan.RefusedNextStart, "%s keeps its log outside etcd's data directory", h.ID).
			Remedy("stop k0s there, copy the log to %s/member/wal, and take wal-dir out of its configuration", h.Etcd.DataDir)
	}
	if view.LacksService(h) {
		return engine.Refuse(plan.RefusedNoCure, "%s has no k0scontroller service", h.ID).
			Remedy("run `k0s install controller` there with its old flags, and do not start it")
	}
	if d := engine.FirstRefusal(controller.HasOwnEtcd(h), controller.OwnsAddress(h, address)); !d.Goes() {
		return d.OnHost(h.ID)
	}
	// A restore goes by the version of its backup.
	if d := controller.KeepsMinorVersion(s, h); r.Snapshot == nil && !d.Goes() {
		return d.OnHost(h.ID)
	}
	return engine.FirstRefusal(controller.NextStartIsValid(s, h), etcd.NoUpgradeUnderWay(s))
}

// getsNewConfig reports whether the archive's configuration may replace that of the first host, so that the present one need not be valid.
// The step start-cluster judges whatever configuration the host has by then.
func getsNewConfig(first *cluster.Host, step plan.Step) bool {
	if step.Action == rebuild.ActionCheckRoom && step.Host == first.ID {
		return first.Files != nil && first.Files.NewConfig
	}
	return step.Rebuild.RestoresFiles && step.Action != rebuild.ActionStartCluster
}

func starting(s *engine.State, m *view.Member) string {
	if m.Host.K0s.Version == "" || !s.APIAnswered() {
		return "k0s has not finished starting"
	}
	_, fault := objects.Fault(s, m)
	return fault
}

func projectStart(s *engine.State, m *view.Member) {
	k := &m.Host.K0s
	k.Version, k.PeerAddress, k.MemberList = k.DiskVersion, m.PeerAddress(), nil
	objects.ProjectOwn(s, m)
}

func fault(s *engine.State, m *view.Member) string {
	if setup := m.Host.Setup; setup != nil && setup.Arch == "" {
		return fmt.Sprintf("the keys on %s could not be read: %s", m.Host.ID, setup.Problem)
	}
	_, fault := objects.Fault(s, m)
	return fault
}

// ReadSecretOn returns the command that reads a Secret through the host's own API server.
func ReadSecretOn(h *cluster.Host) op.Argv { return op.ReadSecret(controller.KubectlOf(h)) }
