package rebuild

import (
	"time"

	"muster/internal/op"
	"muster/internal/plan"
	"muster/plays/internal/engine"
	"muster/plays/internal/view"
)

// actionBuildMember makes the files of the new cluster's first member, beside whatever the host has.
const actionBuildMember plan.Action = "build-member"

// NoteOnTMPDIR tells the reviewer that the new files are built on the operator's machine.
const NoteOnTMPDIR = "The data passes through TMPDIR on this machine, and is then deleted."

func (b *Rebuilder) buildMemberRule() engine.Rule {
	return engine.Rule{
		Judge: b.judgeBuildMember,
		Op: func(s *engine.State, step plan.Step) op.Op {
			r, h := step.Rebuild, s.Host(step.Host)
			return op.BuildMember{
				Founder: founderOf(r), Files: b.Files(s, h, SourceOf(r)), EtcdDir: h.Etcd.DataDir, Own: view.OwnID(h),
				Former: r.Former, Seen: r.Revision, Program: b.Program(h),
			}
		},
		Effect:  engine.Says("the new member is ready, and nothing uses it yet"),
		Refusal: plan.RefusedSnapshot,
		Needs:   needsStored,
		Impact:  engine.Impact{Takes: 5 * time.Second, WayBack: "delete the folder muster-new in etcd's data directory"},
	}
}

func (b *Rebuilder) judgeBuildMember(s *engine.State, step plan.Step) plan.Decision {
	r, h := step.Rebuild, s.Host(step.Host)
	switch {
	case h.ID != r.First:
		return engine.Malformed("refusing to build a member on %s", h.ID)
	case isPlaced(s, r):
		return engine.Done("the new member is in place")
	case view.LacksService(h):
		return engine.Refuse(plan.RefusedDrift, "refusing to build a member on %s: it has no %s service", h.ID, b.Unit.Service(h).Name).
			Remedy(engine.Replan)
	case r.Snapshot != nil:
		// A restore builds while the old cluster still runs, so that a file which fails here has stopped nothing.
		return engine.Go()
	case !h.Etcd.HasData:
		return engine.Skip("an earlier run has set the old data aside, after it had built the new member")
	case h.Etcd.Stored == nil:
		return engine.Refuse(plan.RefusedUnseen, "refusing to build a member on %s: its files were not read", h.ID).
			Remedy("apply again").MayClear()
	}
	return b.AllAreFenced(s, step)
}
