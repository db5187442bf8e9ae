package kubeadm

import (
	"time"

	"muster/cluster"
	"muster/internal/op"
	"muster/internal/plan"
	"muster/plays/internal/engine"
	"muster/plays/internal/etcd"
	"muster/plays/internal/etcd/rebuild"
)

// actionCopyFiles gives a node that joins a new cluster what it lacks of the first node's files.
const actionCopyFiles plan.Action = "copy-files"

func addFileRules(all *engine.Part, b *rebuild.Rebuilder) {
	restore := rebuild.FilesRule(b.AllAreFenced, func(s *engine.State, step plan.Step) op.RestoreFiles {
		o := filesOn(s, s.Host(step.Host), rebuild.SourceOf(step.Rebuild))
		o.Adaptation = op.Adaptation{Hostname: step.Rebuild.Name, PeerAddress: rebuild.FirstAddress(step.Rebuild)}
		return o
	})
	restore.Project = func(s *engine.State, step plan.Step) {
		r := step.Rebuild
		projectFiles(s.Host(step.Host), r.Snapshot.Controller, r.CA, op.Adaptation{Hostname: r.Name, PeerAddress: rebuild.FirstAddress(r)})
	}
	b.AddRule(all, rebuild.ActionRestoreFiles, restore)
	joiner.AddRule(all, actionCopyFiles, engine.Rule{
		Judge: judgeCopyFiles,
		Op: func(s *engine.State, step plan.Step) op.Op {
			o := filesFor(s.Host(step.Host), s.Host(step.Helper).Etcd.CA, identityIn(step))
			o.From = step.Helper
			return o
		},
		Project: func(s *engine.State, step plan.Step) {
			peer := s.Host(step.Helper)
			projectFiles(s.Host(step.Host), peer, peer.Etcd.CA, identityIn(step))
		},
		Effect:  engine.Says("the node has all that its control plane needs"),
		Refusal: plan.RefusedJoinBlocked,
		Impact:  engine.Impact{Takes: 2 * time.Second, WayBack: restore.Impact.WayBack},
	})
}

func judgeCopyFiles(s *engine.State, step plan.Step) plan.Decision {
	h := s.Host(step.Host)
	switch {
	case !step.Join.Recovering:
		return engine.Malformed("refusing to give %s files in this play", h.ID)
	case !s.MemberAt(step.Helper).IsHealthy():
		return engine.Refuse(plan.RefusedUnseen, "refusing to give %s files: the member on %s is not healthy", h.ID, step.Helper).
			Remedy(engine.BringVoterBack).MayClear()
	case h.Distribution != cluster.Kubeadm || len(etcd.DataPaths(h)) > 0 || s.MemberOn(h) != nil:
		return engine.Refuse(plan.RefusedDrift, "refusing to give %s files: it has been set up anew since the plan was made", h.ID).
			Remedy("have it rejoin, or %s", joinByHand)
	}
	return engine.FirstRefusal(etcd.DataIsMounted(s, h).Refusing("give %s files", h.ID), joiner.IsStopped(s, step))
}
