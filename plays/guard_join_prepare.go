package plays

import (
	"slices"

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
