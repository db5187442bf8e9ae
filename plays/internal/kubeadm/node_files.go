package kubeadm

import (
	"cmp"
	"net"
	"net/url"
	"slices"
	"strings"

	"muster/cluster"
	"muster/internal/op"
	"muster/internal/plan"
	"muster/plays/internal/engine"
	"muster/plays/internal/etcd/learner"
	"muster/plays/internal/view"
)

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

// identityOf returns the name and the peer address of a node.
// A node without a manifest gets those of the member that was at its address.
// It gets that member's name only in a cluster whose kubelets are given their names. Otherwise its hostname is its name.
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
