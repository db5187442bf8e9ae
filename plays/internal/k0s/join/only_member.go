package join

import (
	"cmp"
	"net/netip"
	"strings"

	"muster/cluster"
	"muster/internal/plan"
	"muster/plays/internal/engine"
	"muster/plays/internal/etcd"
	"muster/plays/internal/k0s/objects"
	"muster/plays/internal/view"
)

// rejoinInPlace plans rejoin for a cluster's only member, which has no peer to join.
// The member keeps its data and its ID.
// etcd takes a new name at any start, and a single member can commit its new peer URL by itself.
func rejoinInPlace(p *engine.Planner, h *cluster.Host) {
	m := etcd.MemberInFiles(p.State, h)
	if m == nil || view.CauseOf(h) == view.DamagedData {
		p.Refuse(engine.Refuse(plan.RefusedLastMember, "refusing to rejoin %s: it is the only controller, and has no sound data", h.ID).
			Remedy("restore a backup; `muster audit --backups FOLDER` names the newest"))
		return
	}
	rename, d := newRename(p.Request, m)
	if !p.Permits(d.Refusing("rejoin %s", h.ID)) {
		return
	}
	base := plan.Step{Host: h.ID, MemberID: m.ID, Start: h.Service.Start, Rename: rename, Finding: p.Request.Finding}
	restarts := rename.OldAddress != "" || !m.At(rename.Address) || cmp.Or(h.K0s.MemberName, rename.Hostname) != m.Name || !h.Etcd.Running
	restart := engine.Next(base, etcd.ActionRestartController, h.ID, "restart k0s on its own data, and wait until it serves")
	restart.Outage = restarts && (p.Request.AllowOutage || !p.Confirmed)
	if restarts && !p.Permits(mayRestartInPlace(p.State, restart)) {
		return
	}
	switch node := nodeInUse(h, m); {
	case !restarts || !h.K0s.Workloads || h.K0s.NodeName != "" || node.Name == rename.Hostname || !view.ValidName(node.Name):
	case p.Request.AllowDataLoss:
		warnOfLostData(p, node)
	case !p.Try(engine.On(node, engine.Next(base, actionCheckPods, h.ID, checkPodsReason))):
		return
	}
	p.Try(engine.Next(base, actionSetHostname, h.ID, "name the host "+rename.Hostname))
	if rename.OldAddress != "" {
		p.Try(engine.Next(base, actionReplaceAddress, h.ID, "the host has "+rename.Address+" in place of "+rename.OldAddress))
		p.LeaveToDo("Give %s to the cluster's clients and workers, and have the DHCP server keep it for this host.", rename.Address)
	}
	if restarts {
		p.Add(restart)
		finishInPlace(p, base, m)
	}
}

func finishInPlace(p *engine.Planner, base plan.Step, was *view.Member) {
	rename := base.Rename
	if !was.At(rename.Address) {
		p.Add(plan.Step{
			Action: etcd.ActionUpdatePeerURL, Host: base.Host, MemberID: was.ID, PeerURL: cluster.DefaultPeerURL(rename.Address),
			Reason: "tell etcd the member's new address",
		})
	}
	if strings.EqualFold(was.Name, rename.Hostname) {
		return
	}
	objects.DeleteStray(p)
	if !p.APIAnswered() {
		p.LeaveToDo("Run repair-cr, which deletes the EtcdMember of the old name.")
	}
	if p.Host(base.Host).K0s.Workloads && p.Host(base.Host).K0s.NodeName == "" {
		p.Note("WARNING: the host gets a new Node. Volumes that are tied to the Node %s stay so.", was.ObjectName())
		p.LeaveToDo("Once no pod needs it, run `kubectl delete node %s`.", was.ObjectName())
	}
}

func newRename(request plan.Request, m *view.Member) (*plan.Rename, plan.Decision) {
	h := m.Host
	rename := &plan.Rename{Hostname: cmp.Or(request.Hostname, strings.ToLower(h.Hostname)), Address: m.PeerAddress()}
	configured := h.K0s.ConfiguredPeerAddress
	switch {
	case view.LacksAddress(h, configured):
		rename.OldAddress, rename.Address = configured, addressAfter(h, configured)
	case configured != "" && !m.At(configured):
		// An address that the host still has may be meant wherever else it is named.
		rename.Address = configured
		if view.LacksAddress(h, m.PeerAddress()) {
			rename.OldAddress = m.PeerAddress()
		}
	case view.LacksAddress(h, m.PeerAddress()):
		rename.OldAddress, rename.Address = m.PeerAddress(), addressAfter(h, m.PeerAddress())
	}
	newName := !strings.EqualFold(rename.Hostname, m.Name) && h.K0s.NodeName == ""
	rename.NewNode = h.K0s.Workloads && (newName || rename.OldAddress != "")
	switch {
	case !view.ValidName(rename.Hostname):
		return nil, engine.Refuse(plan.RefusedName, "%q is not a valid name", rename.Hostname).Remedy("give one with --hostname")
	case view.MixedCase(h.K0s.MemberName):
		return nil, engine.Refuse(plan.RefusedName, "its configuration names the member %q", h.K0s.MemberName).
			Remedy("write that name in lower case under spec.storage.etcd first")
	case rename.Address == "":
		return nil, engine.Refuse(plan.RefusedUnseen, "nothing shows which of %s has replaced %s", strings.Join(h.Addresses, ", "),
			rename.OldAddress).Remedy("give it as the host's privateAddress in the inventory")
	case rename.OldAddress == "" && m.At(rename.Address) && rename.Hostname == h.Hostname && view.NextName(h) == m.Name:
		return nil, engine.Refuse(plan.RefusedLastMember, "it is the only controller, and its name and its address need no change").
			Remedy("run `muster audit` to see what it needs")
	}
	return rename, engine.Go()
}

// addressAfter is the address that has replaced an old one, or empty if that is unknown. A host with pods has bridges too.
//
//	The inventory's privateAddress is on the host.          That one.
//	It had 192.168.1.5, and has 192.168.1.77.               That one, since it is in the same network.
//	It has moved to another network.                        The one that muster logs in at, or else its only one.
func addressAfter(h *cluster.Host, old string) string {
	const sameNetwork = 16
	near, _ := netip.ParseAddr(cluster.Closest(h.Addresses, old))
	was, _ := netip.ParseAddr(old)
	switch {
	case view.HasAddress(h, h.PrivateAddress):
		return h.PrivateAddress
	case near.IsValid() && (cluster.SharedBits(near.AsSlice(), was.AsSlice()) >= sameNetwork || len(h.Addresses) == 1):
		return near.String()
	case view.HasAddress(h, h.Address):
		return h.Address
	}
	return ""
}
