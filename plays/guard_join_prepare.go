package plays

import "muster/cluster"

// A Route is a connection that a join will need.
type Route struct {
	From cluster.HostID
	URL  string
	// Listening is set if something must answer. Otherwise a refusal by the far
	// host will do: it shows that packets get there.
	Listening bool
}

// judgeCheckJoin alone tries the join URL. Once the member is out, a join is
// worth starting in any case: k0s retries that URL, and adds no member until it answers.
func judgeCheckJoin(r *roll, step Step) Decision {
	if r.isReturning(step) {
		return done("the host is joining, or is back")
	}
	d := r.mayRejoin(step)
	d.Routes = r.peerRoutes(r.obs.Host(step.Host))
	if url := r.obs.Host(step.Helper).K0s.JoinURL; url != "" && (step.MemberID == 0 || r.member(step.MemberID) != nil) {
		d.Routes = append(d.Routes, Route{step.Host, url, true})
	}
	return d
}

// peerRoutes are those between the host's etcd and each other member's, both ways.
func (r *roll) peerRoutes(h *cluster.Host) (routes []Route) {
	for _, m := range r.members {
		if m.host != nil && m.host != h {
			routes = append(routes, Route{h.ID, m.PeerURL(), true}, Route{m.host.ID, r.nextPeerURL(h), answers(h)})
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
