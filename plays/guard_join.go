package plays

import (
	"cmp"
	"fmt"
	"net"
	"slices"
	"strings"

	"al.essio.dev/pkg/shellescape"

	"muster/cluster"
)

// tokenOut reports whether rejoin has come as far as the join, and not given it up.
func (r *roll) tokenOut(back *Return) bool {
	return slices.ContainsFunc(r.holders, func(sponsor *cluster.Host) bool { return slices.Contains(sponsor.K0s.Tokens, back.Hostname) })
}

func (r *roll) joinUnderWay(back *Return) bool {
	return r.obs.Host(back.Host).Service.Active && r.tokenOut(back)
}

// isReturning reports whether the host is joining, or has a member that the plan
// did not know. Either way, all that prepares for the join is behind it.
func (r *roll) isReturning(step Step) bool {
	return r.obs.Host(step.Return.Host) != nil && (r.newcomer(step) != nil || r.joinUnderWay(step.Return))
}

// overtaken reports whether the plan has gone on to take out the host on which
// this step was to run. Had anyone else removed it, the cluster would have drifted.
func (r *roll) overtaken(step Step) bool {
	if step.When == "" && r.noMemberOn(r.obs.Host(step.Host)) {
		return true
	}
	departed := step.Before.Departed
	return step.Return != nil && r.newcomer(step) != nil && slices.Index(departed, step.MemberID) < len(departed)-1
}

// mayTouchStopped lets through only a host on which nothing runs, and of which
// a quorum says that no member lives there.
func (r *roll) mayTouchStopped(step Step) Decision {
	switch h := r.obs.Host(step.Host); {
	case !r.confirmed:
		return refuse(RefusedQuorum, "restore quorum first", "refusing to %s: no quorum confirms that %s has no member", step.deed(), h.ID).briefly()
	case r.memberOn(h) != nil || r.joinUnderWay(step.Return):
		return skip("%s has a member, or is joining", h.ID)
	case r.possibleMember(h) != nil:
		return refuse(RefusedLiveMember, "run `muster audit` to see why", "refusing to %s: %s may have the data of the member %s",
			step.deed(), nameOf(h), r.possibleMember(h)).briefly()
	case r.hostCanJoin(h, step).Ruling != Go:
		return r.mayRejoin(step)
	case h.Service.Active || h.Etcd.Running:
		return refuse(RefusedLiveMember, "stop it, then apply again", "refusing to %s: k0s or its etcd runs on %s", step.deed(), h.ID).briefly()
	case h.K0s.TokenFile == "":
		return refuse(RefusedNextStart, "make a new plan", "refusing to %s: the service on %s has no token file, and would found a new cluster", step.deed(), h.ID)
	}
	return proceed()
}

func judgeSetHostname(r *roll, step Step) Decision {
	if pendingSetHostname(r, step) == "" {
		return done("it has that name")
	}
	if d := r.nameIsFree(r.obs.Host(step.Host), step); d.Ruling != Go {
		return d
	}
	return r.mayTouchStopped(step)
}

func pendingSetHostname(r *roll, step Step) string {
	if h := r.obs.Host(step.Host); h.Hostname != step.Return.Hostname {
		return fmt.Sprintf("the hostname is still %q", h.Hostname)
	}
	return ""
}

// setHostnameArgs are the files that must be set aside along with the old name.
func setHostnameArgs(r *roll, step Step) []string {
	if h := r.obs.Host(step.Host); h.K0s.NodeName == "" && !strings.EqualFold(h.Hostname, step.Return.Hostname) {
		return kubeletIdentity(h)
	}
	return nil
}

func projectSetHostname(r *roll, step Step) { r.obs.Host(step.Host).Hostname = step.Return.Hostname }

// judgeJoin says Go to a join that is under way too: it is then only awaited.
func judgeJoin(r *roll, step Step) Decision {
	h := r.obs.Host(step.Host)
	switch m := r.memberOn(h); {
	case pendingJoin(r, step) == "":
		return done("it has joined already")
	case m != nil && h.Service.Active || r.joinUnderWay(step.Return):
		return proceed()
	case m != nil:
		return refuse(RefusedJoinBlocked, "apply again, or start it with restore-quorum if it stays", "refusing to join %s: it has the member %s, and k0s is stopped there", h.ID, m)
	case len(r.k0sPathsToSetAside(h)) > 0 || h.Hostname != step.Return.Hostname:
		return refuse(RefusedNextStart, "apply again", "refusing to join %s: it still has its old data or its old name", h.ID)
	}
	if d := cmp.Or(r.mayTouchStopped(step).Refusal, r.mayRejoin(step).Refusal); d != nil {
		return Decision{Ruling: Refuse, Refusal: d, Patience: Brief}
	}
	// A run that resumes is past the first check, and a firewall may have changed since.
	step.Host = step.Helper
	d := r.mayCallAPI(step)
	d.Routes = r.peerRoutes(h)
	return d
}

// pendingJoin leaves the CA, the cluster ID and the other IDs to Confirm. A
// member is healthy only after a linearizable read, and so has caught up.
func pendingJoin(r *roll, step Step) string {
	h := r.obs.Host(step.Host)
	switch m := r.memberOn(h); {
	case !r.confirmed:
		return "no member has quorum"
	case m == nil || slices.Contains(step.Before.IDs(), m.ID):
		return fmt.Sprintf("k0s on %s has added no member; its log says why", h.ID)
	case m.health != cluster.Healthy:
		return fmt.Sprintf("the new member %s does not vote; the k0s log on %s says why", m, h.ID)
	case m.Name != cmp.Or(h.K0s.MemberName, step.Return.Hostname):
		return fmt.Sprintf("the new member is named %q", m.Name)
	case h.K0s.Version == "" || !h.Service.Enabled || !r.objectsKnown():
		return "k0s has not finished starting"
	case r.objectVerdict(m) != "":
		return r.describeObject(r.objectVerdict(m), m)
	}
	return ""
}

func joinCommand(r *roll, step Step) string {
	h, start := r.obs.Host(step.Host), "systemctl enable k0scontroller && systemctl restart k0scontroller"
	if h.Service.Init == cluster.OpenRC {
		start = "rc-update add k0scontroller && rc-service k0scontroller restart"
	}
	return fmt.Sprintf("%s # with the output of `k0s token create --role=controller` on %s in %s", start, step.Helper, shellescape.Quote(h.K0s.TokenFile))
}

// projectJoin seats a stand-in for the new member, whose real ID no plan can know.
func projectJoin(r *roll, step Step) {
	h, sponsor := r.obs.Host(step.Host), r.obs.Host(step.Helper)
	m := cluster.Member{ID: 1, Name: nextName(h), PeerURLs: []string{r.nextPeerURL(h)}}
	for r.member(m.ID) != nil || slices.Contains(step.Before.Departed, m.ID) {
		m.ID++
	}
	for _, holder := range r.holders {
		holder.Etcd.Members = append(slices.Clone(holder.Etcd.Members), m)
	}
	h.Etcd.CA, h.Etcd.Members, h.Etcd.Status = sponsor.Etcd.CA, sponsor.Etcd.Members, sponsor.Etcd.Status
	h.Etcd.OtherCAs = sponsor.Etcd.OtherCAs
	h.Etcd.Status.MemberID, h.Etcd.HasData, h.Etcd.Running, h.Etcd.Linearizable = m.ID, true, true, true
	h.K0s.Version, h.Service.Active, h.Service.Enabled = h.K0s.DiskVersion, true, true
	r.rewriteObject(&member{Member: m})
}

// nextAddress is where the host's etcd will listen after its next start.
func (r *roll) nextAddress(h *cluster.Host) string {
	var known string
	if m := r.memberOn(h); m != nil {
		known = m.PeerAddress()
	}
	return cmp.Or(h.K0s.ConfiguredPeerAddress, h.K0s.PeerAddress, known, h.PrivateAddress, append(slices.Clone(h.Addresses), h.Address)[0])
}

func (r *roll) nextPeerURL(h *cluster.Host) string {
	return "https://" + net.JoinHostPort(r.nextAddress(h), "2380")
}
