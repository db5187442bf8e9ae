// Package restart is how a healthy k0s controller is taken down and brought back, in restart, reboot, sync-keys and upgrade.
package restart

import (
	"cmp"

	"muster/cluster"
	"muster/internal/op"
	"muster/internal/plan"
	"muster/plays/internal/engine"
	"muster/plays/internal/etcd"
	"muster/plays/internal/k0s/controller"
	"muster/plays/internal/k0s/objects"
	"muster/plays/internal/view"
)

// Rolling is k0s's way to take a controller down and to bring it back.
var Rolling = etcd.Rolling{
	Service:   func(h *cluster.Host) cluster.Service { return h.Service },
	ServiceOp: op.K0sService,
	Start:     func(h *cluster.Host) cluster.StartID { return h.Service.Start },
	Starting: func(h *cluster.Host) string {
		if h.K0s.Version == "" {
			return "k0s has not finished starting"
		}
		return ""
	},
	Failed:             etcd.FailedStart,
	Guard:              mayRestartController,
	GuardWithoutMember: mayRestartWithoutMember,
	NextStart:          nextStartIsAsPlanned,
	Restart:            func(h *cluster.Host) op.Op { return op.Restart{Service: op.K0sService(h)} },
	Pods:               func(*cluster.Host) *op.RestartPods { return nil },
	Files: func(h *cluster.Host) []string {
		return []string{cmp.Or(h.K0s.Config.File, op.ConfigFileOf(nil)), op.K0sService(h).UnitFile()}
	},
	Node: func(h *cluster.Host) string {
		if !h.K0s.Workloads {
			return ""
		}
		return controller.NodeNameOf(h)
	},
	Kubectl: controller.KubectlOf,
	Impact:  controller.RestartImpact,
}

// mayRestartController includes the guard of renew-certs, since k0s issues new certificates at each start.
func mayRestartController(s *engine.State, m *view.Member) plan.Decision {
	return engine.FirstRefusal(
		objects.RestartCanBeChecked(s, m), objects.NoLeaveIsPending(s, m), controller.RestartComesBack(s, m),
		etcd.RenewalWouldWork(s, m.Host), etcd.NoUpgradeUnderWay(s))
}

func mayRestartWithoutMember(s *engine.State, h *cluster.Host) plan.Decision {
	if h.Service.Init == "" {
		return engine.Refuse(plan.RefusedUnseen, "neither systemd nor OpenRC runs a k0scontroller service there").
			Remedy("restart k0s there by hand")
	}
	return engine.FirstRefusal(controller.MayComeUp(s, h), etcd.UnderOneCA(s, h), etcd.RenewalWouldWork(s, h), etcd.NoUpgradeUnderWay(s))
}

// nextStartIsAsPlanned refuses a k0s that the operator's program has replaced. An upgrade has rules of its own.
func nextStartIsAsPlanned(s *engine.State, m *view.Member, planned plan.Rolling) plan.Decision {
	h := m.Host
	if d := versionIsAsPlanned(s, h, planned); !d.Goes() {
		return d
	}
	switch {
	case planned.Storage != "" && planned.Storage != etcd.StorageOf(h):
		return engine.Refuse(plan.RefusedNextStart, "it would start on %s, and not on %s", etcd.StorageOf(h), planned.Storage).
			Remedy("correct spec.storage first")
	case planned.Storage != "" && h.Hostname != planned.Name:
		return engine.Refuse(plan.RefusedNextStart, "it would come back as %q", h.Hostname).Remedy("set the hostname back first")
	case planned.Storage != "":
		return controller.NextStartIsValid(s, h)
	case h.K0s.Storage != cluster.ManagedEtcd:
		return engine.Refuse(plan.RefusedNextStart, "k0s would manage no etcd there").Remedy("correct spec.storage first")
	}
	return engine.FirstRefusal(controller.KeepsNameAndAddress(m), controller.NextStartIsValid(s, h))
}

// versionIsAsPlanned refuses a k0s on disk that is not the plan's.
// A plan that was made while the controller was down has no version.
// The version must then be that of the peers or, without peers, the one that muster recorded when it last stopped the host.
func versionIsAsPlanned(s *engine.State, h *cluster.Host, planned plan.Rolling) plan.Decision {
	onDisk := cmp.Or(h.K0s.DiskVersion, "none that works")
	switch {
	case !planned.Down || planned.Version != "":
		if h.K0s.DiskVersion != planned.Version {
			return engine.Refuse(plan.RefusedVersionSkew, "the plan is for k0s %s, and %s is on disk", planned.Version, onDisk).
				Remedy("put the old binary back and apply again; a new version is for the play upgrade")
		}
	case len(s.OwnHosts()) > 1:
		return controller.VersionStays(s, h)
	case h.StoppedVersion != "" && h.StoppedVersion != h.K0s.DiskVersion:
		return engine.Refuse(plan.RefusedVersionSkew, "it ran k0s %s when muster last stopped it, and %s is on disk", h.StoppedVersion,
			onDisk).
			Remedy("put the old binary back and apply again or, if it has run the new one since, start it by hand")
	default:
		return controller.KeepsMinorVersion(s, h)
	}
	return engine.Go()
}
