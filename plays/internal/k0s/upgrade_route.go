package k0s

import (
	"cmp"
	"slices"
	"strings"

	"muster/cluster"
	"muster/plays/internal/engine"
)

// A route is the versions that a cluster is to go through.
//
// Take controllers at v1.33.4, and the targets v1.32.3 and v1.35.5. The first lies
// behind them, and is dropped. The second is two minor versions ahead, which is a
// jump. There is no way round 1.34, so its newest release becomes a stop too, and
// the rules are applied to the hops v1.33.4 to v1.34.10, and v1.34.10 to v1.35.5.
type route struct {
	// start is the oldest version among the controllers. It is unknown if none tells its own.
	start Version
	stops []Version
	// jumps are the hops that were asked for, and leave out a minor version.
	jumps []hop
	// lag is the hop that listed workers have yet to make to where the controllers are. It is zero if none is behind.
	lag hop
}

type hop struct{ from, to Version }

// reaches reports whether the hop is the one that arrives at a version or passes it.
func (h hop) reaches(v Version) bool { return h.from.before(v) && !h.to.before(v) }

func routeOf(s *engine.State) route {
	var r route
	if len(s.Targets) == 0 {
		return r
	}
	for _, h := range upgradedHosts(s) {
		if v := releaseOn(h); v.known() && (!r.start.known() || v.before(r.start)) {
			r.start = v
		}
	}
	for _, w := range listedWorkers(s) {
		behind := releaseOn(w).known() && releaseOn(w).before(cmp.Or(r.lag.from, r.start))
		if behind && !parseVersion(s.Targets[len(s.Targets)-1]).before(r.start) {
			r.lag = hop{releaseOn(w), r.start}
		}
	}
	at := r.start
	for _, text := range s.Targets {
		target := parseVersion(text)
		if !at.before(target) {
			continue
		}
		if at.known() && target.minor > at.minor+1 {
			r.jumps = append(r.jumps, hop{at, target})
			for minor := at.minor + 1; minor < min(target.minor, newestLineWithRules+1); minor++ {
				r.stops = append(r.stops, Version{minor, newestPatches[minor]})
			}
		}
		r.stops = append(r.stops, target)
		at = target
	}
	return r
}

// upgradedHosts leaves out a controller that was removed and stopped: its old binary holds nothing back.
func upgradedHosts(s *engine.State) []*cluster.Host {
	return slices.DeleteFunc(s.Controllers(), func(h *cluster.Host) bool {
		return h.Distribution != cluster.K0s || !h.Service.Active && s.NoMemberOn(h)
	})
}

func releaseOn(h *cluster.Host) Version { return parseVersion(versionOn(h)) }

// hops is empty if the start is unknown.
func (r route) hops() (hops []hop) {
	from := r.start
	for _, to := range r.stops {
		if r.start.known() {
			hops = append(hops, hop{from, to})
		}
		from = to
	}
	return hops
}

// allHops has the workers' lag first.
func (r route) allHops() []hop {
	if r.lag == (hop{}) {
		return r.hops()
	}
	return append([]hop{r.lag}, r.hops()...)
}

// halfDone reports whether some controller has the next stop, running or on disk, and none has a third version.
func (r route) halfDone(s *engine.State) (begun bool) {
	for _, h := range upgradedHosts(s) {
		running, next := releaseOn(h), parseVersion(h.K0s.DiskVersion)
		arrives := len(r.stops) > 0 && next == r.stops[0]
		if running != r.start && running != next || next != r.start && !arrives || next.before(running) {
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
			if h.reaches(need.rule) && need.unmet(s, h) != "" {
				path = append(path, FormatVersion(Version{h.from.minor, newestPatches[h.from.minor]}))
			}
		}
		if h.to.minor > h.from.minor+1 {
			path = append(path, "a release of each later minor version")
		}
		path = append(path, FormatVersion(h.to))
	}
	return strings.Join(slices.Compact(path), ", ")
}
