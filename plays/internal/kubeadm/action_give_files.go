package kubeadm

import (
	"cmp"
	"net"
	"net/url"
	"slices"
	"strings"
	"time"

	"muster/cluster"
	"muster/internal/op"
	"muster/internal/plan"
	"muster/plays/internal/engine"
	"muster/plays/internal/etcd"
	"muster/plays/internal/etcd/learner"
	"muster/plays/internal/etcd/rebuild"
	"muster/plays/internal/view"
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

func identityIn(step plan.Step) op.Adaptation {
	return op.Adaptation{Hostname: step.Join.Hostname, PeerAddress: step.Join.Address}
}

func filesFor(h *cluster.Host, ca cluster.Fingerprint, identity op.Adaptation) op.RestoreFiles {
	return op.RestoreFiles{
		Distribution: cluster.Kubeadm, KeepIn: h.Etcd.DataDir, Adaptation: identity, Addresses: h.Addresses,
		KeepsPKI: ca == "" || h.Etcd.CA == "" || view.Trusts(h, ca),
	}
}

func filesOn(s *engine.State, h *cluster.Host, source op.Source) op.RestoreFiles {
	o := filesFor(h, cmp.Or(source.Snapshot, &cluster.Snapshot{}).CA, identityOf(s, h, source.Snapshot))
	o.Snapshot, o.OwnOnly = source.Snapshot, source.OwnFilesOnly
	return o
}

// identityOf gives the name and the peer address of a node. Without a manifest, it gets those of the member that lived there.
// That member's name counts only where the kubelets are told their names, since any other goes by its hostname.
func identityOf(s *engine.State, h *cluster.Host, file *cluster.Snapshot) op.Adaptation {
	model := modelOf(s, file)
	if h.Pod.Manifest != "" || model == nil {
		return op.Adaptation{Hostname: view.NextName(h), PeerAddress: h.Pod.PeerAddress}
	}
	former := slices.Concat(view.KnownMembers(h), view.KnownMembers(model), cmp.Or(file, &cluster.Snapshot{}).Members)
	var old cluster.Member
	if i := slices.IndexFunc(former, func(m cluster.Member) bool { return view.NewMember(m).At(view.AddressesOf(h)...) }); i >= 0 {
		old = former[i]
	}
	modelsAddress := cluster.Member{PeerURLs: model.Etcd.Settings.PeerURLs}.PeerAddress()
	identity := op.Adaptation{
		Hostname:    strings.ToLower(h.Hostname),
		PeerAddress: cmp.Or(old.PeerAddress(), h.PrivateAddress, cluster.Closest(h.Addresses, modelsAddress), h.Address),
	}
	if old.Name != "" && !strings.EqualFold(view.NextName(model), model.Hostname) {
		identity.Hostname = old.Name
	}
	return identity
}

// settingsFrom are those of the model's manifest, once that is adapted to another node.
func settingsFrom(model *cluster.Host, identity op.Adaptation) cluster.EtcdSettings {
	settings := model.Etcd.Settings
	settings.Name, settings.Existing, settings.PeerURLs = identity.Hostname, true, nil
	if u, err := url.Parse(cluster.Member{PeerURLs: model.Etcd.Settings.PeerURLs}.PeerURL()); err == nil && u.Host != "" {
		u.Host = net.JoinHostPort(identity.PeerAddress, u.Port())
		settings.PeerURLs = []string{u.String()}
	}
	return settings
}

func projectFiles(h, model *cluster.Host, ca cluster.Fingerprint, identity op.Adaptation) {
	if learner.IsSetUp(h, ca) {
		return
	}
	h.Etcd.CA, h.Etcd.Settings = ca, settingsFrom(model, identity)
	h.Pod.Manifest, h.Pod.MemberName, h.Pod.PeerAddress = h.Etcd.Settings.File, identity.Hostname, identity.PeerAddress
	h.Vitals.Certificates, h.Vitals.ForcedBy, h.Shared = nil, "", cluster.Shared{}
}

// restoreFiles is for the first node alone. The others then get theirs from it, and so the very keys that it writes with.
func restoreFiles(r rebuild.Plan) {
	if r.RestoresFiles {
		step := r.DuringOutage(rebuild.ActionRestoreFiles, r.First, "give it what it lacks of the archive's manifests, certificates and keys")
		rebuild.ShowFiles(r.Planner, &step)
		r.Add(step)
		noteNewNode(r, r.First, r.Name)
	}
}

// noteNewNode leaves the taint to a person, since some clusters run their workloads on the control plane.
func noteNewNode(r rebuild.Plan, id cluster.HostID, name string) {
	former := view.KnownMembers(r.Observed.Host(r.First))
	if r.Snapshot != nil {
		former = r.Snapshot.Members
	}
	if r.Observed.Host(id).Pod.Manifest == "" && !slices.ContainsFunc(former, func(m cluster.Member) bool { return m.Name == name }) {
		r.LeaveToDo("%s is a new Node. Run `kubeadm init phase mark-control-plane --node-name %s` there for its label and its taint, "+
			"delete the Node that it replaces, and put it into the load balancer.", id, name)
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
	if len(r.Plan.Refusals) == 0 {
		noteNewNode(r, id, identity.Hostname)
	}
	learner.LeaveOut(r, id)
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
