package k0s

import (
	"fmt"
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

func assessUpgrade(s *engine.State) engine.Upgrade {
	r := routeOf(s)
	hosts := upgradedHosts(s)
	target := parseVersion(s.Targets[len(s.Targets)-1])
	unknown := func(note string) engine.Upgrade { return engine.Upgrade{Unknown: true, Note: note} }
	switch {
	case !r.start.known():
		return unknown("no controller reports a version of k0s")
	case slices.ContainsFunc(hosts, func(h *cluster.Host) bool { return !releaseOn(h).known() }):
		return unknown("a controller does not report its version of k0s")
	case r.start == target:
		return engine.Upgrade{NotDue: true, Note: "it runs the target version already"}
	case len(r.stops) == 0:
		return engine.Upgrade{NotDue: true, Note: "it is past the target version already"}
	case target.minor > newestLineWithRules:
		return unknown(fmt.Sprintf("muster knows what blocks an upgrade only up to k0s 1.%d", newestLineWithRules))
	}
	if missing := r.missingFact(hosts); missing != "" {
		return unknown(missing)
	}
	if patch, listed := newestPatches[target.minor]; listed && patch < target.patch || newestRelease.before(target) {
		newest := Version{target.minor, patch}
		if !listed {
			newest = newestRelease
		}
		note := "the target is later than " + FormatVersion(newest) + ", where muster's table ends, so read its release notes too"
		return engine.Upgrade{Note: note}
	}
	return engine.Upgrade{}
}

func (r route) missingFact(hosts []*cluster.Host) string {
	for _, h := range r.hops() {
		for _, rule := range UpgradeRules {
			for _, host := range hosts {
				if h.reaches(rule.From) && rule.unseen != nil && rule.unseen(host) != "" {
					return rule.unseen(host)
				}
			}
		}
	}
	return ""
}
