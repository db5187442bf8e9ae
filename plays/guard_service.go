package plays

import (
	"fmt"
	"slices"

	"muster/cluster"
)

// startingSeconds is how long a new k0s process gets to bring its etcd up
// before muster takes it for stuck and restarts it.
const startingSeconds = 30

// judgeStart lets through only a host that has this cluster's data and runs no
// etcd. Without data, a start could found a new cluster; with etcd running,
// it could take a vote away.
func judgeStart(r *roll, step Step) Decision {
	h := r.obs.Host(step.Host)
	switch {
	case h == nil || h.Failure != nil:
		return outOfReach("%s is out of reach", step.Host).briefly()
	case r.holds(h) && h.Etcd.Running:
		return done("etcd runs there already")
	case r.noMemberOn(h):
		return skip("%s is no longer a member", step.Host)
	case !slices.Contains(r.etcdDown(), h):
		return outOfReach("%s has no voter's data to start from", step.Host)
	case h.Service.Init == "":
		return refuse(RefusedNoCure, "start k0s there by hand", "cannot start %s: neither systemd nor OpenRC has a k0scontroller service there", nameOf(h))
	case h.Service.Start != "" && h.Service.Start != step.Start && h.Service.AgeSeconds < startingSeconds:
		return done("k0s has just been started there")
	}
	// With quorum, the upgrade may have stopped this host itself. Without, it is stuck anyway.
	if d := r.noUpgradeUnderWay(); d.Ruling != Go && r.confirmed {
		return d.prefixed("refusing to start %s", h.ID)
	}
	return nextStartIsValid(h).prefixed("refusing to start %s", h.ID)
}

func pendingStart(r *roll, step Step) string {
	if h := r.obs.Host(step.Host); h == nil || h.Service.Start == "" || h.Service.Start == step.Start {
		return "k0s has not started"
	}
	return ""
}

func projectStart(r *roll, step Step) { r.obs.Host(step.Host).Etcd.Running = true }

func pendingAwait(r *roll, step Step) string {
	if !r.confirmed {
		return "no member has quorum"
	}
	for _, id := range step.Awaits {
		h := r.obs.Host(id)
		// With every controller stopped, a removed one cannot be told from a voter.
		if m := r.memberOn(h); !r.noMemberOn(h) && (m == nil || m.health != cluster.Healthy || h.K0s.Version == "") {
			return fmt.Sprintf("the member on %s is not healthy", id)
		}
	}
	return ""
}

func projectAwait(r *roll, step Step) {
	if !r.confirmed {
		return
	}
	witness := r.helper(0)
	for _, id := range step.Awaits {
		if m := r.memberAt(id); m != nil && witness != nil {
			m.host.Etcd.Status, m.host.Etcd.Members = witness.host.Etcd.Status, witness.host.Etcd.Members
			m.host.Etcd.Status.MemberID, m.host.Etcd.Linearizable = m.ID, true
			r.rewriteObject(m)
		}
	}
}

// judgeStop lets through only a host of which a quorum says that no member
// lives there. Stopping first and removing second is how two voters lose a
// cluster.
func judgeStop(r *roll, step Step) Decision {
	h, returning := r.obs.Host(step.Host), step.Return != nil && step.Return.Host == step.Host
	switch {
	case h == nil:
		return skip("%s is no longer in the inventory; stop k0s there by hand", step.Host)
	case h.Failure != nil:
		return outOfReach("%s is out of reach; stop k0s there by hand", step.Host).briefly()
	case !r.confirmed:
		return refuse(RefusedQuorum, "restore quorum first", "refusing to stop k0s on %s: no quorum confirms that it is not a member", h.ID).briefly()
	case returning && r.isImpostor(h) && r.memberOn(h).ID == step.MemberID:
		// Its vote is not among the healthy ones, which the removal needs to be a majority.
		return r.mayRemove(r.memberOn(h))
	case r.memberOn(h) != nil:
		return skip("%s now belongs to the live member %s", h.ID, r.memberOn(h))
	case pendingStop(r, step) == "":
		return done("k0s is stopped there already")
	case r.possibleMember(h) != nil:
		return refuse(RefusedLiveMember, "run `muster audit` to see why", "refusing to stop k0s on %s: its etcd may be the member %s",
			nameOf(h), r.possibleMember(h)).briefly()
	case returning && step.When == "" && r.tokenOut(step.Return):
		return skip("%s is joining", h.ID)
	case !r.holds(h) && (!returning || r.hostCanJoin(h, step).Ruling != Go):
		return skip("%s no longer has this cluster's data; k0s is left running there", h.ID)
	case h.Service.Init == "":
		return outOfReach("neither systemd nor OpenRC has a k0scontroller service on %s; stop k0s there by hand", h.ID)
	case h.Etcd.Running && ownID(h) == 0 && r.first(func(m *member) bool { return m.host == nil && m.heard }) != nil:
		return outOfReach("an etcd runs on %s, and may be the live member whose host is unknown", h.ID).briefly()
	}
	return proceed()
}

// isImpostor reports whether h runs under a member's ID and this cluster's CA,
// with data that is known to be another founding's.
func (r *roll) isImpostor(h *cluster.Host) bool {
	m := r.memberOn(h)
	return m != nil && slices.Contains(r.outsiders, h) && r.sharesCA(h) && h.Etcd.Status.MemberID == m.ID
}

func pendingStop(r *roll, step Step) string {
	switch h := r.obs.Host(step.Host); {
	case h == nil || h.Failure != nil:
		return fmt.Sprintf("%s cannot be read", step.Host)
	case h.Service.Unread:
		return "systemd does not say how the service is"
	case h.Service.Active || h.Service.Init == "" && h.Etcd.Running:
		return "k0s is still active"
	case h.Service.Enabled:
		return "k0s is stopped, but would start at the next boot"
	}
	return ""
}

func projectStop(r *roll, step Step) {
	h := r.obs.Host(step.Host)
	h.Service = cluster.Service{Init: h.Service.Init}
	silence(h)
}
