package upgrade

import (
	"slices"
	"strings"

	"muster/cluster"
	"muster/internal/op"
	"muster/internal/plan"
	"muster/plays/internal/engine"
	"muster/plays/internal/etcd"
	"muster/plays/internal/k0s/controller"
	"muster/plays/internal/k0s/restart"
	"muster/plays/internal/view"
)

// actionCheckUpgrade takes the verdict again, before a hop. It changes nothing.
const actionCheckUpgrade plan.Action = "check-upgrade"

func init() {
	addRule(actionCheckUpgrade, engine.Rule{
		Judge: func(s *engine.State, step plan.Step) plan.Decision {
			switch {
			case len(step.Upgrade.Path) == 0:
				return engine.Malformed("refusing to %s without a path", engine.Describe(step))
			case hasBegun(s, step) || allHaveStarted(s, step):
				return engine.Done("the upgrade to %s has begun", step.Upgrade.To)
			case s.IsProjected():
				// The verdict on the whole path was taken before the first hop.
				return engine.Go()
			}
			return isReady(s, *step.Upgrade)
		},
		Op:     func(*engine.State, plan.Step) op.Op { return op.Wait{} },
		Effect: engine.Says("the cluster is ready"),
		Needs: func(step plan.Step, needs *op.Needs) {
			needs.Upgrade = true
			needs.LeavesWorkers = step.Upgrade.ControllersOnly
		},
	})
}

// isReady is the verdict of `audit --target-version`, as a guard.
//
// It differs in one point. A controller that a half-done upgrade has left stopped is judged as if it ran,
// since its start is what finishes that upgrade.
func isReady(s *engine.State, hop plan.Hop) plan.Decision {
	if d := etcd.NoUpgradeUnderWay(s); !d.Goes() {
		return d
	}
	s, d := withStoppedBack(s, hop.To)
	if !d.Goes() {
		return d
	}
	if hop.ControllersOnly && s.Obs.Upgrade != nil {
		s.Obs.Upgrade.Workers = nil
	}
	for _, target := range hop.Path {
		s.Targets = append(s.Targets, controller.FormatVersion(controller.VersionOf(target)))
	}
	for _, f := range s.Findings() {
		if f.Severity == plan.Critical && !slices.Contains(hop.Accepted, f.Code) {
			return engine.Refuse(plan.RefusedNotReady, "it is not ready for %s, since it has %s: %s", hop.To, f.Code, f.Message).
				Remedy("`muster audit --target-version %s` has every reason, with its cure", strings.Join(hop.Path, ",")).MayClear()
		}
	}
	verdict := s.Upgrade()
	if gaps := append(s.Gaps(), verdict.Gaps...); len(gaps) > 0 {
		return engine.Refuse(plan.RefusedUnseen, "whether it is ready for %s is unknown: %s", hop.To, gaps[0]).
			Remedy(engine.SeeAudit).MayClear()
	}
	if verdict.Unknown {
		return engine.Refuse(plan.RefusedNotReady, "whether it is ready for %s is unknown: %s", hop.To, verdict.Note).
			Remedy("see `muster audit --target-version %s`", strings.Join(hop.Path, ",")).MayClear()
	}
	return noKubeletFallsBehind(s, hop)
}

// stoppedHalfway lists the controllers that are stopped, if anything shows that an upgrade to that version has begun.
func stoppedHalfway(s *engine.State, to string) []*cluster.Host {
	begun := slices.ContainsFunc(s.OwnHosts(), func(h *cluster.Host) bool {
		return isAtLeast(h.K0s.DiskVersion, to) || wasStopped(h, plan.HopHost{From: h.K0s.DiskVersion}, to)
	})
	return slices.DeleteFunc(slices.Clone(s.OwnHosts()), func(h *cluster.Host) bool {
		return !begun || h.Service.Active || progressOf(h, to) != due || s.NoMemberOn(h)
	})
}

// withStoppedBack returns a copy of the state in which the controllers that an upgrade has left stopped are running.
// The caller may change that copy.
func withStoppedBack(s *engine.State, to string) (*engine.State, plan.Decision) {
	s = s.Scratch()
	stopped := stoppedHalfway(s, to)
	if len(stopped) == 0 {
		return s, engine.Go()
	}
	if !s.Confirmed && len(s.Serving()) == 0 {
		return s, engine.Refuse(plan.RefusedQuorum, "an upgrade has left %s stopped, and the cluster does not serve without that",
			view.HostList(stopped)).Remedy("apply that upgrade's plan again or, if another tool began it, start k0s there by hand")
	}
	for _, h := range stopped {
		restart.Rolling.ProjectBack(s, plan.Step{Host: h.ID, MemberID: s.IDOn(h)})
		h.Service.Start, h.Vitals.Exit = "projected", cluster.Exit{}
	}
	return s.Recomputed(), engine.Go()
}

// noKubeletFallsBehind judges the end of the path, for the Nodes that no step upgrades.
func noKubeletFallsBehind(s *engine.State, hop plan.Hop) plan.Decision {
	end := controller.VersionOf(hop.Path[len(hop.Path)-1])
	for _, node := range Unmanaged(s) {
		if v := controller.VersionOf(node.Version); v.Known() && v.Minor+maxKubeletSkew < end.Minor {
			return engine.Refuse(plan.RefusedNotReady, "the Node %s would stay at %s, and %s supports no kubelet before 1.%d",
				node.Name, node.Version, controller.FormatVersion(end), end.Minor-maxKubeletSkew).
				Remedy("list that worker and leave --controllers-only out, or end the path earlier")
		}
	}
	return engine.Go()
}

// Unmanaged lists the Nodes that belong to no controller, and to no worker that was read.
func Unmanaged(s *engine.State) []cluster.NodeVersion {
	if s.Obs.Upgrade == nil {
		return nil
	}
	managed := map[string]bool{}
	for _, h := range append(upgradedHosts(s), reachableWorkers(s)...) {
		if h.K0s.Workloads && h.Distribution == cluster.K0s {
			managed[controller.NodeNameOf(h)] = true
		}
	}
	return slices.DeleteFunc(slices.Clone(s.Obs.Upgrade.Kubelets), func(node cluster.NodeVersion) bool { return managed[node.Name] })
}
