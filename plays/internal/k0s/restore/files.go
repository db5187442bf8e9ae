package restore

import (
	"cmp"

	"muster/cluster"
	"muster/internal/op"
	"muster/internal/plan"
	"muster/plays/internal/engine"
	"muster/plays/internal/etcd/rebuild"
	"muster/plays/internal/k0s/controller"
	"muster/plays/internal/k0s/join"
	"muster/plays/internal/view"
)

// Every host gets the archive's manifests and charts. k0s would otherwise apply its present ones, and so undo the restore.
func init() {
	rule := rebuild.FilesRule(Rebuilder.AllAreFenced, func(s *engine.State, step plan.Step) op.RestoreFiles {
		return FilesOn(s, s.Host(step.Host), rebuild.SourceOf(step.Rebuild), s.Host(step.Rebuild.First).K0s.DataDir)
	})
	Rebuilder.AddRule(Part, rebuild.ActionRestoreFiles, rule)
}

// FilesOn returns the operation that gives one host the files of the source.
// A host without k0s will get the data directory of its peers, if that is known.
func FilesOn(s *engine.State, h *cluster.Host, source op.Source, peersDataDir string) op.RestoreFiles {
	file := source.Snapshot
	o := op.RestoreFiles{
		Distribution: cluster.K0s, Snapshot: file, K0s: op.K0sOn(h), KeepIn: h.K0s.DataDir,
		Installed: !view.LacksService(h), OwnOnly: source.OwnFilesOnly,
		KeepsPKI: file == nil || file.CA == "" || hasPKI(h, file.CA),
	}
	if file == nil || file.Controller == nil {
		return o
	}
	archive := *file
	archive.Controller = new(*file.Controller)
	archive.Controller.K0s.DataDir = cmp.Or(peersDataDir, file.Controller.K0s.DataDir)
	o.Adaptation = join.InstallFromArchive(h, &archive, view.NextName(h), controller.NextAddress(s, h)).Adaptation()
	o.K0s.DataDir = view.DataDirOf(h, archive.Controller)
	o.KeepIn = o.K0s.DataDir
	return o
}

// restoreFiles plans a step for every host, since its files may differ by the time of the apply.
func restoreFiles(r rebuild.Plan) {
	r.Note("An autopilot Plan that is not finished is left out of the new cluster.")
	for _, old := range r.Hosts {
		h := r.Host(old.ID)
		if !r.RestoresFiles || r.Obs.MKE4 && view.LacksService(h) {
			continue
		}
		step := r.DuringOutage(rebuild.ActionRestoreFiles, h.ID, "put the archive's configuration, manifests and keys in place")
		rebuild.ShowFiles(r.Planner, &step)
		r.Add(step)
	}
}
