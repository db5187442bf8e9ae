package kubeadm

import (
	"muster/cluster"
	"muster/internal/plan"
	"muster/plays/internal/engine"
	"muster/plays/internal/etcd"
	"muster/plays/internal/etcd/learner"
	"muster/plays/internal/etcd/rebuild"
	"muster/plays/internal/view"
)

// newRebuilder adds to recover and restore what a node needs that has lost its files, and what Cluster API needs.
func newRebuilder() *rebuild.Rebuilder {
	b := joiner.Rebuilder()
	common := *b
	b.Reset, b.Grow = "run `kubeadm reset` there", "`kubeadm join --control-plane`"
	b.Files, b.CanStart, b.Join = filesOn, canStart, joinOne
	b.AfterJoins = markNewNodes
	b.ChooseFirst = func(p *engine.Planner, file *cluster.Snapshot, ca cluster.Fingerprint) (*cluster.Host, plan.Decision) {
		first, d := common.ChooseFirst(p, file, ca)
		if !d.Goes() {
			return nil, d
		}
		return first, apiServerCanRun(first, file)
	}
	b.Founder = func(s *engine.State, h *cluster.Host, file *cluster.Snapshot, inEtcd string) (string, string) {
		if file == nil || file.Controller == nil || learner.IsSetUp(h, file.CA) {
			return common.Founder(s, h, file, inEtcd)
		}
		settings := settingsFrom(file.Controller, identityOf(s, h, file))
		return settings.Name, cluster.Member{PeerURLs: settings.PeerURLs}.PeerURL()
	}
	b.Keys = func(first *cluster.Host, file *cluster.Snapshot) cluster.Keys {
		if file != nil && file.CA != "" && !view.Trusts(first, file.CA) {
			return cluster.Keys{}
		}
		return common.Keys(first, file)
	}
	b.BeforeStop = func(r rebuild.Plan) {
		r.Rebuild.Expected = expected(r.State, r.Snapshot)
		requirePause(r)
		common.BeforeStop(r)
	}
	b.AfterStop = func(r rebuild.Plan) {
		common.AfterStop(r)
		restoreFiles(r)
	}
	return b
}

func expected(s *engine.State, file *cluster.Snapshot) *cluster.Expected {
	if model := modelOf(s, file); model != nil {
		return &cluster.Expected{Distribution: cluster.Kubeadm, EtcdDir: model.Etcd.DataDir}
	}
	return nil
}

// apiServerCanRun keeps to the policy for version skew: data goes to no older minor release, and skips none.
func apiServerCanRun(h *cluster.Host, file *cluster.Snapshot) plan.Decision {
	if h.Files == nil || file.Controller == nil {
		return engine.Go()
	}
	own, wrote := etcd.MinorOf(h.Files.APIServer), etcd.MinorOf(file.Controller.Pod.APIImage)
	if own != 0 && wrote != 0 && (own < wrote || own > wrote+1) {
		return engine.Refuse(plan.RefusedSnapshotVersion, "Kubernetes 1.%d wrote it, and %s has the manifests of 1.%d", wrote, h.ID, own).
			Remedy("move the manifests out of /etc/kubernetes/manifests on every node, and muster brings those of the backup")
	}
	return engine.Go()
}

// canStart judges the first host's next start. If the host is to get the archive's files, that waits until it has them.
func canStart(s *engine.State, step plan.Step) plan.Decision {
	r := step.Rebuild
	d := engine.FirstRefusal(clusterAPIIsPaused(s, step), learner.MayRebuild(s, step))
	needsFiles := r.RestoresFiles && !learner.IsSetUp(s.Host(r.First), r.CA)
	if !d.Goes() || needsFiles && step.Action != rebuild.ActionStartCluster && step.Action != rebuild.ActionPlaceMember {
		return d
	}
	return joiner.FirstCanStart(s, step)
}

// restoreFiles gives the archive's files to the first node alone.
// The others copy theirs from that node, so that all have the keys that it encrypts with.
func restoreFiles(r rebuild.Plan) {
	if r.RestoresFiles {
		step := r.DuringOutage(rebuild.ActionRestoreFiles, r.First, "give it what it lacks of the archive's manifests, certificates and keys")
		rebuild.ShowFiles(r.Planner, &step)
		r.Add(step)
	}
}

func joinOne(r rebuild.Plan, id cluster.HostID) {
	h := r.Host(id)
	if h.Distribution != cluster.Kubeadm || view.LacksService(h) {
		r.Refuse(engine.Refuse(plan.RefusedJoinBlocked, "it lacks kubeadm or a kubelet service").Remedy("install both"))
		r.LeaveOut(id, "run `kubeadm join --control-plane` there")
		return
	}
	identity := identityOf(r.Observed, r.Observed.Host(id), r.Snapshot)
	joiner.JoinNewCluster(r.Planner, plan.Join{Host: id, Hostname: identity.Hostname, Address: identity.PeerAddress}, func(base plan.Step) {
		r.Try(engine.Next(base, actionCopyFiles, id, "give it what it lacks of the manifests, certificates and keys of "+string(base.Helper)))
	})
	learner.LeaveOut(r, id)
}
