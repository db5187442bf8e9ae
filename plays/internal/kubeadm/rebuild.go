package kubeadm

import (
	"cmp"
	"slices"

	"muster/cluster"
	"muster/internal/op"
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
		notePause(r)
		common.BeforeStop(r)
	}
	b.AfterStop = func(r rebuild.Plan) {
		common.AfterStop(r)
		restoreFiles(r)
	}
	return b
}

// modelOf is the node whose manifests a node without any would get, or nil.
func modelOf(s *engine.State, file *cluster.Snapshot) *cluster.Host {
	if file != nil && file.Distribution == cluster.Kubeadm && file.Controller != nil {
		return file.Controller
	}
	hosts := append(slices.Clone(s.DataHosts), s.InReach()...)
	if i := slices.IndexFunc(hosts, func(h *cluster.Host) bool { return h.Distribution == cluster.Kubeadm && h.Pod.Manifest != "" }); i >= 0 {
		return hosts[i]
	}
	return nil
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

// canStart judges a first host that is to get the archive's files only once it has them.
func canStart(s *engine.State, step plan.Step) plan.Decision {
	r := step.Rebuild
	d := engine.FirstRefusal(clusterAPIIsPaused(s, step), learner.MayRebuild(s, step))
	needsFiles := r.RestoresFiles && !learner.IsSetUp(s.Host(r.First), r.CA)
	if !d.Goes() || needsFiles && step.Action != rebuild.ActionStartCluster && step.Action != rebuild.ActionPlaceMember {
		return d
	}
	return joiner.FirstCanStart(s, step)
}

func pauseCommand(s *engine.State, paused string) string {
	management := cmp.Or(s.Obs.Management, &cluster.Management{})
	kubectl := management.Kubectl
	if len(kubectl) == 0 {
		kubectl = []string{"kubectl", "-n", "NAMESPACE"}
	}
	patch := `{"spec":{"paused":` + paused + `}}`
	args := []string{"patch", "cluster", cmp.Or(management.Cluster, "NAME"), "--type=merge", "-p", patch}
	return op.Manage{Kubectl: kubectl, Args: args}.Argv().String()
}

// clusterAPIIsPaused is asked only before the first stop. The management cluster may be this one, and is then out of reach.
func clusterAPIIsPaused(s *engine.State, step plan.Step) plan.Decision {
	management := s.Obs.Management
	if step.Action == rebuild.ActionCheckRoom && management != nil && management.Read && !management.Paused {
		return engine.Refuse(plan.RefusedManagement, "Cluster API may delete a Machine meanwhile, with the only copy of the data").
			Remedy("first pause the Cluster: `%s`", pauseCommand(s, "true"))
	}
	return engine.Go()
}

func notePause(r rebuild.Plan) {
	if !isUnderClusterAPI(r.State) {
		return
	}
	if management := r.Obs.Management; management == nil || !management.Paused {
		r.Note("WARNING: Cluster API owns these Machines, and muster cannot see that it is paused. It may delete one, with its data. "+
			"First run `%s` on the management cluster.", pauseCommand(r.State, "true"))
	}
	r.LeaveToDo("Once `muster audit` finds nothing, let Cluster API go on: %s", pauseCommand(r.State, "false"))
}
