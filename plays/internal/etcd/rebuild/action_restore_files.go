package rebuild

import (
	"time"

	"muster/cluster"
	"muster/internal/op"
	"muster/internal/plan"
	"muster/plays/internal/engine"
)

// ActionRestoreFiles gives a host the files of an archive.
const ActionRestoreFiles plan.Action = "restore-files"

// RestoresArchive refuses a step that needs an archive's files, if the plan has only a bare snapshot.
func RestoresArchive(_ *engine.State, step plan.Step) plan.Decision {
	if file := step.Snapshot(); file == nil || file.Controller == nil || file.Controller.Setup == nil {
		return engine.Malformed("refusing to %s on %s", engine.Describe(step), step.Host)
	}
	return engine.Go()
}

// FilesRule returns the rule of [ActionRestoreFiles], behind the given guard.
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

// SourceOf is what the new cluster is made from.
func SourceOf(r *plan.Rebuild) op.Source {
	return op.Source{Snapshot: r.Snapshot, OwnFilesOnly: !r.RestoresFiles, Founder: founderOf(r)}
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
