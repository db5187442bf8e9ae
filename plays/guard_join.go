package plays

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"al.essio.dev/pkg/shellescape"

	"muster/cluster"
)

// A Route is a connection that a join will need.
type Route struct {
	From cluster.HostID
	URL  string
	// Listening is set if something must answer. Otherwise a refusal by the far
	// host will do: it shows that packets get there.
	Listening bool
}

// rejoinRule is a rule whose steps are nothing without their Return and their host.
func rejoinRule(inner rule) rule {
	judge, pending := inner.judge, inner.pending
	unread := func(r *roll, step Step) bool {
		return slices.ContainsFunc([]cluster.HostID{step.Host, step.Helper}, func(id cluster.HostID) bool {
			return r.obs.Host(id) == nil || id == step.Host && r.obs.Host(id).Failure != nil
		})
	}
	inner.judge = func(r *roll, step Step) Decision {
		switch {
		case step.Return == nil || step.Host != step.Return.Host && step.Host != step.Helper:
			return refuse(RefusedWrongPlay, "make a new plan", "refusing to %s in this play", step.deed())
		case unread(r, step):
			return refuse(RefusedUnseen, "let muster reach that host", "refusing to %s: %s could not be read", step.deed(), step.Host).briefly()
		}
		return judge(r, step)
	}
	inner.pending = func(r *roll, step Step) string {
		switch {
		case step.Return == nil || unread(r, step):
			return fmt.Sprintf("%s cannot be read", step.Host)
		case pending == nil:
			return ""
		}
		return pending(r, step)
	}
	return inner
}

func judgeCheckJoin(r *roll, step Step) Decision {
	d := r.mayRejoin(step)
	d.Routes = r.routesOf(r.obs.Host(step.Host))
	return d
}

// routesOf lists each route once: the peers may share a load balancer's join URL.
func (r *roll) routesOf(h *cluster.Host) (routes []Route) {
	for _, m := range r.members {
		if m.host == nil || m.host == h {
			continue
		}
		for _, route := range []Route{
			{h.ID, m.PeerURL(), true}, {m.host.ID, r.nextPeerURL(h), answers(h)},
			{h.ID, m.host.K0s.JoinURL, true}, {m.host.ID, h.K0s.JoinURL, answers(h)},
		} {
			if route.URL != "" && !slices.Contains(routes, route) {
				routes = append(routes, route)
			}
		}
	}
	return routes
}

func judgeRequireToken(r *roll, step Step) Decision {
	if pendingRequireToken(r, step) == "" {
		return done("the service has a token file")
	}
	return r.mayRejoin(step)
}

func pendingRequireToken(r *roll, step Step) string {
	if r.obs.Host(step.Host).K0s.TokenFile == "" {
		return "the service has no --token-file; add one by hand, and apply again"
	}
	return ""
}

// DefaultTokenFile is where k0sctl, too, has a controller look for its token.
const DefaultTokenFile = "/etc/k0s/k0stoken"

func projectRequireToken(r *roll, step Step) { r.obs.Host(step.Host).K0s.TokenFile = DefaultTokenFile }

func judgeDrain(r *roll, step Step) Decision {
	if d := r.mayRejoin(step); d.Ruling != Go {
		return d
	}
	return r.mayTouchWorkloads(step)
}

func judgeUncordon(r *roll, step Step) Decision {
	if m := r.memberAt(step.Return.Host); m == nil || m.health != cluster.Healthy {
		return skip("%s is not back, so its Node is left as it is", step.Return.Host)
	}
	return r.mayTouchWorkloads(step)
}

func (r *roll) mayTouchWorkloads(step Step) Decision {
	if !validName(step.Resource.Name) {
		return skip("%q names no Node", step.Resource.Name)
	}
	return r.mayCallAPI(step)
}

func drainArgs(_ *roll, step Step) []string {
	seconds := strconv.Itoa(step.Return.DrainSeconds)
	return []string{"drain", step.Resource.Name, "--ignore-daemonsets", "--delete-emptydir-data", "--timeout=" + seconds + "s"}
}

// tokenOut reports whether rejoin has come as far as the join, and not given it up.
func (r *roll) tokenOut(back *Return) bool {
	return slices.ContainsFunc(r.holders, func(sponsor *cluster.Host) bool { return slices.Contains(sponsor.K0s.Tokens, back.Hostname) })
}

func (r *roll) joinUnderWay(back *Return) bool {
	return r.obs.Host(back.Host).Service.Active && r.tokenOut(back)
}

// mayTouchStopped lets through only a host on which nothing runs, and of which
// a quorum says that no member lives there.
func (r *roll) mayTouchStopped(step Step) Decision {
	switch h := r.obs.Host(step.Host); {
	case !r.confirmed:
		return refuse(RefusedQuorum, "restore quorum first", "refusing to %s: no quorum confirms that %s has no member", step.deed(), h.ID).briefly()
	case r.memberOn(h) != nil || r.joinUnderWay(step.Return):
		return skip("%s has a member, or is joining", h.ID)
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
	d.Routes = r.routesOf(h)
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
