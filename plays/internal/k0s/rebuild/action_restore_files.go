package rebuild

import (
	"cmp"
	"time"

	"muster/cluster"
	"muster/internal/op"
	"muster/internal/plan"
	"muster/plays/internal/engine"
	"muster/plays/internal/k0s/controller"
	"muster/plays/internal/k0s/join"
	"muster/plays/internal/view"
)

// ActionRestoreFiles gives a host the files of an archive. With the old manifests and charts, k0s would undo the restore.
const ActionRestoreFiles plan.Action = "restore-files"

func init() {
	addRebuildRule(ActionRestoreFiles, FilesRule(allAreFenced, func(s *engine.State, step plan.Step) op.RestoreFiles {
		return FilesOn(s, s.Host(step.Host), sourceOf(step.Rebuild), s.Host(step.Rebuild.First).K0s.DataDir)
	}))
}

// RestoresArchive guards the steps that need more of a backup than its database.
func RestoresArchive(_ *engine.State, step plan.Step) plan.Decision {
	if file := step.Snapshot(); file == nil || file.Controller == nil || file.Controller.Setup == nil {
		return engine.Malformed("refusing to %s on %s", engine.Describe(step), step.Host)
	}
	return engine.Go()
}

// FilesRule is that action's rule, behind the given guard.
func FilesRule(judge engine.Guard, files func(*engine.State, plan.Step) op.RestoreFiles) engine.Rule {
	return engine.Rule{
		Judge: judge,
		Op:    func(s *engine.State, step plan.Step) op.Op { return files(s, step) },
		Project: func(s *engine.State, step plan.Step) {
			if h := s.Host(step.Host); h.Files != nil && h.Files.NewConfig {
				h.K0s.Config = cluster.ConfigCheck{}
			}
		},
		Effect:  engine.Says("the host has the archive's files"),
		Refusal: plan.RefusedSnapshot,
		Needs:   func(_ plan.Step, needs *op.Needs) { needs.Setups = true },
		Impact: engine.Impact{
			Takes:   2 * time.Second,
			WayBack: "copy the files back from DATA-DIR/" + op.AsideFolder + ".muster-TIME",
		},
	}.Behind(RestoresArchive)
}

func sourceOf(r *plan.Rebuild) op.Source {
	return op.Source{Snapshot: r.Snapshot, OwnFilesOnly: !r.RestoresFiles, Founder: founderOf(r)}
}

// FilesOn is the operation for one host. A host without k0s will get the data directory of its peers, where that is known.
func FilesOn(s *engine.State, h *cluster.Host, source op.Source, peersDataDir string) op.RestoreFiles {
	file := source.Snapshot
	o := op.RestoreFiles{
		Snapshot: file, K0s: op.K0sOn(h), Installed: !controller.LacksService(h), OwnOnly: source.OwnFilesOnly,
		KeepsPKI: file == nil || file.CA == "" || hasPKI(h, file.CA),
	}
	if file == nil || file.Controller == nil {
		return o
	}
	archive := *file
	archive.Controller = new(*file.Controller)
	archive.Controller.K0s.DataDir = cmp.Or(peersDataDir, file.Controller.K0s.DataDir)
	o.Adaptation = join.InstallFromArchive(h, &archive, view.NextName(h), controller.NextAddress(s, h)).Adaptation()
	o.K0s.DataDir = join.DataDirOf(h, archive.Controller)
	return o
}

// restoreFiles plans a step for every host, since its files may differ by the time of the apply.
func (r rebuild) restoreFiles() {
	for _, old := range r.Hosts {
		h := r.Host(old.ID)
		if !r.RestoresFiles || r.Obs.MKE4 && controller.LacksService(h) {
			continue
		}
		step := r.duringOutage(ActionRestoreFiles, h.ID, "put the archive's configuration, manifests and keys in place")
		ShowFiles(r.Planner, &step)
		r.Add(step)
	}
}

// ShowFiles puts into the step what the archive changes on its host.
func ShowFiles(p *engine.Planner, step *plan.Step) {
	switch files := p.Host(step.Host).Files; {
	case files == nil:
		p.Note("WARNING: a saved observation has no files, so this plan cannot show what the archive changes on the hosts.")
	case len(files.Diff) > 0:
		step.Path = "the archive's files"
		step.Diff = files.Diff
	}
}
