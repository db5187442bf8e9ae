package etcd

import (
	"slices"

	"muster/cluster"
	"muster/internal/plan"
	"muster/plays/internal/engine"
	"muster/plays/internal/view"
)

// NextStartWouldWork refuses a start with force-new-cluster, and a start while the data's file system is not mounted.
func NextStartWouldWork(s *engine.State, h *cluster.Host) plan.Decision {
	if file := h.Vitals.ForcedBy; file != "" {
		return engine.Refuse(plan.RefusedNextStart, "%s on %s has force-new-cluster, so etcd would throw out all other members",
			file, view.NameOf(h)).Remedy("take that flag out first")
	}
	return DataIsMounted(s, h)
}

// NamedFilesAreThere refuses a start if a setting names a file that the host lacks.
// A join, a recover and a restore do not ask this, since they bring the missing files.
func NamedFilesAreThere(h *cluster.Host) plan.Decision {
	gone := func(setting cluster.SharedSetting) bool {
		return setting.Pending && setting.OnDisk == cluster.MissingFile
	}
	if i := slices.IndexFunc(h.Shared.Settings, gone); i >= 0 {
		return engine.Refuse(plan.RefusedNextStart, "%s names %s, which is not on %s",
			h.Shared.Settings[i].Name, h.Shared.Settings[i].File, view.NameOf(h)).Remedy("put that file there first")
	}
	return engine.Go()
}

// UnitIsLoaded refuses a host whose unit file differs from the one that systemd has loaded.
func UnitIsLoaded(h *cluster.Host) plan.Decision {
	if h.Service.NeedsReload {
		return engine.Refuse(plan.RefusedNextStart, "its unit has been edited and not loaded, so muster cannot check what it would start").
			Remedy("run `systemctl daemon-reload` there first")
	}
	return engine.Go()
}

// FailedStart is the Failed function of a rule that starts the service on the step's host.
func FailedStart(s *engine.State, step plan.Step) string { return s.FailedStart(step.Start, step.Host) }
