package upgrade

import (
	"cmp"
	"slices"

	"muster/cluster"
	"muster/internal/plan"
	"muster/plays/internal/engine"
	"muster/plays/internal/k0s/controller"
	"muster/plays/internal/view"
)

func init() { Part.AddPlay(plan.Upgrade, planUpgrade) }

// planUpgrade plans the whole path, or nothing. Every binary is sent before the first stop, so that a wrong one stops nothing.
func planUpgrade(p *engine.Planner) {
	hops, d := hopPlansOf(p.State, p.Request)
	if !p.Permits(d.Refusing("upgrade")) {
		return
	}
	if len(hops) == 0 {
		p.Note("It runs k0s %s or later already.", slices.MaxFunc(p.Request.Targets, controller.CompareBuilds))
		liftOldCordons(p, hops)
		return
	}
	p.AllOrNothing(func() {
		liftOldCordons(p, hops)
		leader := p.Leader
		var phases, staging []func()
		for _, hp := range hops {
			hp.Planner = p
			staging = append(staging, hp.stage)
		}
		for i, hp := range hops {
			phases = append(phases, hp.check, hp.backUp)
			if i == 0 {
				phases = append(append(phases, staging...), hp.placeBundles)
			}
			phases = append(phases, hp.checkBinary, func() { leader = hp.upgradeControllers(leader) }, hp.upgradeWorkers)
		}
		p.InOrder(append(phases, hops[len(hops)-1].noteWhatStays)...)
	})
}

// hopPlansOf returns a hopPlan for each target that some host has not reached. It refuses a cluster that is not ready for those.
func hopPlansOf(s *engine.State, request plan.Request) (hops []*hopPlan, d plan.Decision) {
	if d := IsNotMKE(s, "upgrade"); !d.Goes() {
		return nil, d
	}
	path := slices.CompactFunc(slices.SortedFunc(slices.Values(request.Targets), controller.CompareBuilds), func(a, b string) bool {
		return controller.CompareBuilds(a, b) == 0
	})
	hosts := upgradedHosts(s)
	if !request.ControllersOnly {
		hosts = append(hosts, InstalledWorkers(s)...)
	}
	for i, to := range path {
		hp := &hopPlan{base: plan.Step{Upgrade: &plan.Hop{To: to, CA: kubernetesCA(s)}}, path: path[i:]}
		for _, h := range hosts {
			if !isBehind(h, to) {
				continue
			}
			from := controller.VersionOn(h)
			if i > 0 && !isAtLeast(from, path[i-1]) {
				from = path[i-1]
			}
			hp.hosts = append(hp.hosts, plan.HopHost{ID: h.ID, Worker: h.Worker, From: from})
		}
		if len(hp.hosts) > 0 {
			hops = append(hops, hp)
		}
	}
	if len(hops) == 0 {
		return nil, allRunTarget(s, request, path[len(path)-1])
	}
	return hops, isReady(s, hops[0].verdictFor(s, request))
}

// isBehind goes by the version alone if the host's progress is unknown.
func isBehind(h *cluster.Host, to string) bool {
	progress := progressOf(h, to)
	return progress == due || progress == unknown && !isAtLeast(controller.VersionOn(h), to)
}

// allRunTarget guards the answer that there is nothing to upgrade.
// It refuses if a host was not read, or has the target on disk and fails to run it.
func allRunTarget(s *engine.State, request plan.Request, target string) plan.Decision {
	hosts := s.Controllers()
	if !request.ControllersOnly {
		hosts = append(hosts, s.Workers()...)
	}
	if s.Obs.Upgrade == nil || len(upgradedHosts(s)) == 0 {
		return engine.Refuse(plan.RefusedUnseen, "no k0s was read as an upgrade needs it").
			Remedy("plan on the cluster itself, and not on a saved observation")
	}
	for _, h := range hosts {
		if !view.WasRead(h) {
			return engine.Refuse(plan.RefusedUnseen, "%s could not be read%s, and may not run %s", h.ID, view.WhyUnread(h), target).
				Remedy("let muster reach it")
		}
		if progress := progressOf(h, target); (progress == started || progress == passed) && !isAtLeast(h.K0s.Version, target) {
			return engine.Refuse(plan.RefusedNotReady, "%s has k0s %s, and does not run it", view.NameOf(h), h.K0s.DiskVersion).
				Remedy(engine.SeeAudit)
		}
		if h.Worker && isCordoned(h) && NotRunning(h, target) != "" {
			return engine.Refuse(plan.RefusedNotReady, "%s, and stays cordoned", NotRunning(h, target)).
				Remedy("read `journalctl -u k0sworker` there")
		}
	}
	return engine.Go()
}

// IsNotMKE refuses an MKE 4 cluster, and advises that verb of mkectl.
// Where the inventory does not say so, it knows MKE 4 by a service that MKE installs.
func IsNotMKE(s *engine.State, mkectl string) plan.Decision {
	if s.Obs.MKE4 || slices.ContainsFunc(s.Controllers(), func(h *cluster.Host) bool { return h.Vitals.DefragService != "" }) {
		return engine.Refuse(plan.RefusedWrongPlay, "it is an MKE 4 cluster, whose k0s must match the rest of MKE").
			Remedy("use `mkectl %s`", mkectl)
	}
	return engine.Go()
}

// InstalledWorkers are the listed workers that have k0s, each once though it may be listed under two addresses.
func InstalledWorkers(s *engine.State) (workers []*cluster.Host) {
	type machine struct {
		boot cluster.BootID
		node string
	}
	seen := map[machine]bool{}
	for _, w := range reachableWorkers(s) {
		if m := (machine{w.Boot.ID, controller.NodeNameOf(w)}); w.Distribution == cluster.K0s && !seen[m] {
			seen[m] = true
			workers = append(workers, w)
		}
	}
	return workers
}

// kubernetesCA returns the cluster's Kubernetes CA. It is empty if no controller's was read.
func kubernetesCA(s *engine.State) (ca cluster.Fingerprint) {
	for _, h := range s.OwnHosts() {
		if h.Setup != nil {
			ca = cmp.Or(ca, h.Setup.Keys.CA)
		}
	}
	return ca
}

// LackingBuilds lists what must be downloaded before the request can be planned. A cluster that is refused needs nothing.
func LackingBuilds(s *engine.State, request plan.Request) (builds []plan.Build) {
	hops, d := hopPlansOf(s, request)
	if !d.Goes() {
		return nil
	}
	for _, hp := range hops {
		builds = append(builds, Lacking(s, request, hp.hosts, hp.base.Upgrade.To)...)
	}
	return builds
}
