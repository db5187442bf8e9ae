package upgrade

import (
	"cmp"
	"slices"
	"strings"

	"muster/cluster"
	"muster/plays/internal/engine"
	"muster/plays/internal/k0s/controller"
)

// A route is the versions that a cluster is to go through.
//
// Take controllers at v1.33.4, and the targets v1.32.3 and v1.35.5. The first lies
// behind them, and is dropped. The second is two minor versions ahead, which is a
// jump. There is no way round 1.34, so its newest release becomes a stop too, and
// the rules are applied to the hops v1.33.4 to v1.34.10, and v1.34.10 to v1.35.5.
type route struct {
	// start is the oldest version among the controllers. It is unknown if none tells its own.
	start controller.Version
	stops []controller.Version
	// jumps are the hops that were asked for, and leave out a minor version.
	jumps []hop
	// lag is the hop that listed workers have yet to make to where the controllers are. It is zero if none is behind.
	lag hop
}

type hop struct{ from, to controller.Version }

// reaches reports whether the hop is the one that arrives at a version or passes it.
func (h hop) reaches(v controller.Version) bool { return h.from.Before(v) && !h.to.Before(v) }

func routeOf(s *engine.State) route {
	var r route
	if len(s.Targets) == 0 {
		return r
	}
	for _, h := range upgradedHosts(s) {
		if v := controller.ReleaseOn(h); v.Known() && (!r.start.Known() || v.Before(r.start)) {
			r.start = v
		}
	}
	for _, w := range reachableWorkers(s) {
		behind := controller.ReleaseOn(w).Known() && controller.ReleaseOn(w).Before(cmp.Or(r.lag.from, r.start))
		if behind && !controller.VersionOf(s.Targets[len(s.Targets)-1]).Before(r.start) {
			r.lag = hop{controller.ReleaseOn(w), r.start}
		}
	}
	at := r.start
	for _, text := range s.Targets {
		target := controller.VersionOf(text)
		if !at.Before(target) {
			continue
		}
		if at.Known() && target.Minor > at.Minor+1 {
			r.jumps = append(r.jumps, hop{at, target})
			for minor := at.Minor + 1; minor < min(target.Minor, newestLineWithRules+1); minor++ {
				r.stops = append(r.stops, controller.Release(minor, newestPatches[minor]))
			}
		}
		r.stops = append(r.stops, target)
		at = target
	}
	return r
}

// upgradedHosts lists the controllers that an upgrade concerns.
// It leaves out one that was removed and stopped, since its old binary holds nothing back.
func upgradedHosts(s *engine.State) []*cluster.Host {
	return slices.DeleteFunc(s.Controllers(), func(h *cluster.Host) bool {
		return h.Distribution != cluster.K0s || !h.Service.Active && s.NoMemberOn(h)
	})
}

// hops lists the hops from the start through each stop. It is empty if the start is unknown.
func (r route) hops() (hops []hop) {
	from := r.start
	for _, to := range r.stops {
		if r.start.Known() {
			hops = append(hops, hop{from, to})
		}
		from = to
	}
	return hops
}

// allHops is like hops, but begins with the hop that workers have yet to make, if any are behind.
func (r route) allHops() []hop {
	if r.lag == (hop{}) {
		return r.hops()
	}
	return append([]hop{r.lag}, r.hops()...)
}

// halfDone reports whether some controller has the next stop, running or on disk, and none has a third version.
func (r route) halfDone(s *engine.State) (begun bool) {
	for _, h := range upgradedHosts(s) {
		running, next := controller.ReleaseOn(h), controller.VersionOf(h.K0s.DiskVersion)
		arrives := len(r.stops) > 0 && next == r.stops[0]
		if running != r.start && running != next || next != r.start && !arrives || next.Before(running) {
			return false
		}
		begun = begun || arrives
	}
	return begun
}

// safePath is the stops, with the newest release of a line put in wherever the next line needs a later etcd.
func (r route) safePath(s *engine.State) string {
	var path []string
	for _, h := range r.hops() {
		for _, need := range etcdNeeds {
			if h.reaches(need.from) && need.unmet(s, h) != "" {
				path = append(path, controller.FormatVersion(controller.Release(h.from.Minor, newestPatches[h.from.Minor])))
			}
		}
		if h.to.Minor > h.from.Minor+1 {
			path = append(path, "a release of each later minor version")
		}
		path = append(path, controller.FormatVersion(h.to))
	}
	return strings.Join(slices.Compact(path), ", ")
}

// Stops lists the versions that the cluster has yet to be upgraded to.
func Stops(s *engine.State) []controller.Version { return routeOf(s).stops }
