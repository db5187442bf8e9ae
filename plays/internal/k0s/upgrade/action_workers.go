package upgrade

import (
	"cmp"
	"fmt"
	"slices"
	"time"

	"muster/cluster"
	"muster/internal/op"
	"muster/internal/plan"
	"muster/plays/internal/engine"
	"muster/plays/internal/etcd"
	"muster/plays/internal/k0s/controller"
	"muster/plays/internal/view"
)

// Each of these is for one batch of workers.
const (
	// actionDrainWorkers cordons all of them, and then moves their pods away.
	actionDrainWorkers plan.Action = "drain-workers"
	// actionUpgradeWorkers replaces their binaries, and waits until their Nodes are Ready.
	actionUpgradeWorkers plan.Action = "upgrade-workers"
	// actionUncordonWorkers lifts muster's cordon from those that are Ready.
	actionUncordonWorkers plan.Action = "uncordon-workers"
)

func init() {
	addRule(actionDrainWorkers, engine.Rule{
		Judge: func(s *engine.State, step plan.Step) plan.Decision {
			if d := areAsPlanned(s, step); d.Goes() && len(toDrain(s, step)) == 0 {
				return engine.Done("none of them runs the old k0s")
			}
			return mayUpgradeWorkers(s, step)
		},
		Op: drainOp,
		Project: func(s *engine.State, step plan.Step) {
			for _, w := range toDrain(s, step) {
				w.Vitals.Node = new(*w.Vitals.Node)
				w.Vitals.Node.Cordoned = true
			}
		},
		Effect: engine.Says("they have no pods to move"),
		Impact: engine.Impact{
			Takes: time.Minute, Guessed: true,
			AllPods: func(plan.Step) string { return "the workers' pods are evicted, but for those with an emptyDir on disk" },
		},
	})
	addRule(actionUpgradeWorkers, engine.Rule{
		Judge:   judgeWorkers,
		Op:      opForEach(dueHosts, swapForward),
		Pending: workersNotBack,
		Failed:  FailedWorker,
		WayOut:  wayOut,
		Project: func(s *engine.State, step plan.Step) {
			for _, listed := range dueHosts(s, step) {
				ProjectVersion(HostOf(s, listed), step.Upgrade.To)
			}
		},
		Effect: func(_ *engine.State, step plan.Step) string {
			return fmt.Sprintf("k0s %s runs on %s, and each Node is Ready", step.Upgrade.To, plan.List(step.Hosts(), "and"))
		},
		Refusal: plan.RefusedBinary,
		Within:  op.Startup,
		Impact:  engine.Impact{Takes: 20 * time.Second, Guessed: true},
	})
	addRule(actionUncordonWorkers, engine.Rule{
		Judge: judgeUncordon,
		Op: func(s *engine.State, step plan.Step) op.Op {
			var jobs op.Each
			for _, w := range toUncordon(s, step) {
				jobs = append(jobs, kubectlJob(s, func(kubectl op.Kubectl) op.Op { return op.Uncordon{Kubectl: kubectl, Node: w.Vitals.Node.Name} }))
			}
			return jobs
		},
		Effect: engine.Says("those that are Ready have no cordon of muster's"),
	})
}

// apiHost is a controller whose kubectl works, or nil.
func apiHost(s *engine.State) *cluster.Host {
	if i := slices.IndexFunc(s.OwnHosts(), func(h *cluster.Host) bool { return h.Vitals.API == cluster.Ready }); i >= 0 {
		return s.OwnHosts()[i]
	}
	return nil
}

func kubectlJob(s *engine.State, with func(op.Kubectl) op.Op) op.Job {
	return op.Job{Host: apiHost(s).ID, Op: with(controller.KubectlOf(apiHost(s)))}
}

// toDrain leaves out a worker that is stopped. No kubelet would end its pods.
func toDrain(s *engine.State, step plan.Step) (workers []*cluster.Host) {
	for _, listed := range dueHosts(s, step) {
		if w := HostOf(s, listed); w.Service.Active {
			workers = append(workers, w)
		}
	}
	return workers
}

func drainOp(s *engine.State, step plan.Step) op.Op {
	workers := toDrain(s, step)
	var jobs op.Each
	for _, w := range workers[1:] {
		jobs = append(jobs, kubectlJob(s, func(kubectl op.Kubectl) op.Op { return op.Cordon{Kubectl: kubectl, Node: w.Vitals.Node.Name} }))
	}
	for _, w := range workers {
		jobs = append(jobs, kubectlJob(s, func(kubectl op.Kubectl) op.Op {
			return op.Drain{Kubectl: kubectl, Node: w.Vitals.Node.Name, Seconds: step.Upgrade.DrainSeconds, KeepsData: true}
		}))
	}
	return jobs
}

func judgeWorkers(s *engine.State, step plan.Step) plan.Decision {
	if !allHaveStarted(s, step) {
		return mayUpgradeWorkers(s, step)
	}
	if missing := workersNotBack(s, step); missing != "" {
		return engine.Refuse(plan.RefusedNoCure, "refusing to go on: k0s %s is in place, and %s", step.Upgrade.To, missing).
			Remedy("read `journalctl -u k0sworker` there, then apply again").MayClearAfterStart().Midway()
	}
	return engine.Done("they run k0s %s or later", step.Upgrade.To)
}

func mayUpgradeWorkers(s *engine.State, step plan.Step) plan.Decision {
	d := engine.FirstRefusal(areAsPlanned(s, step), etcd.NoUpgradeUnderWay(s), controllersAreAhead(s, step.Upgrade.To))
	if d.Goes() {
		d = engine.FirstRefusal(nodesAreReady(s, step), isStagedOnAll(s, step))
	}
	return d.Refusing("upgrade %s", plan.List(step.Hosts(), "and"))
}

// controllersAreAhead keeps a kubelet from being newer than any API server that it may reach.
func controllersAreAhead(s *engine.State, to string) plan.Decision {
	for _, h := range s.Controllers() {
		switch {
		case !view.WasRead(h):
			return engine.Refuse(plan.RefusedUnseen, "the controller %s could not be read, and may run an older k0s", h.ID).
				Remedy("apply again once muster can reach it").MayClear()
		case slices.Contains(upgradedHosts(s), h) && !isAtLeast(controller.VersionOn(h), to):
			return engine.Refuse(plan.RefusedVersionSkew, "the controller %s does not run %s yet", view.NameOf(h), to).Remedy(engine.Replan)
		}
	}
	if apiHost(s) == nil {
		return engine.Refuse(plan.RefusedUnhealthy, "no API server is ready").Remedy(engine.SeeAudit).MayClear()
	}
	return engine.Go()
}

// nodesAreReady refuses a worker whose Node is not Ready.
// The refusal may clear, since a kubelet takes a moment to find an API server again after the controllers' restarts.
func nodesAreReady(s *engine.State, step plan.Step) plan.Decision {
	for _, w := range toDrain(s, step) {
		if node := w.Vitals.Node; node == nil || !node.Ready {
			return engine.Refuse(plan.RefusedUnhealthy, "the Node of %s is not seen to be Ready", view.NameOf(w)).
				Remedy("mend that worker, or pass --controllers-only").MayClearAfterStart()
		}
	}
	return engine.Go()
}

func workersNotBack(s *engine.State, step plan.Step) string {
	for _, listed := range step.Upgrade.Hosts {
		switch w := HostOf(s, listed); {
		case !view.WasRead(w):
			return string(listed.ID) + " cannot be read" + view.WhyUnread(w)
		case progressOf(w, step.Upgrade.To) != passed && NotRunning(w, step.Upgrade.To) != "":
			return NotRunning(w, step.Upgrade.To)
		}
	}
	return ""
}

// FailedWorker describes the first of the step's workers whose k0s exits at every start, or is empty.
func FailedWorker(s *engine.State, step plan.Step) string {
	for _, id := range step.Upgrade.Workers() {
		if w := s.Worker(id); view.WasRead(w) && w.Service.Active && view.CauseOf(w) != view.NotFailing {
			return view.DescribeExit(w)
		}
	}
	return ""
}

func isCordoned(w *cluster.Host) bool { return w.Vitals.Node != nil && w.Vitals.Node.Cordoned }

// liftOldCordons uncordons the workers that an earlier run has upgraded and left cordoned.
// They are in no batch of the first hop, so no other step would do it.
func liftOldCordons(p *engine.Planner, hops []*hopPlan) {
	hop := plan.Hop{CA: kubernetesCA(p.State)}
	var workers []plan.HopHost
	for _, w := range InstalledWorkers(p.State) {
		isIt := func(listed plan.HopHost) bool { return listed.ID == w.ID }
		if isCordoned(w) && w.Setup.Keys.CA == hop.CA && (len(hops) == 0 || !slices.ContainsFunc(hops[0].hosts, isIt)) {
			hop.To = controller.VersionOn(w)
			workers = append(workers, plan.HopHost{ID: w.ID, Worker: true, From: hop.To})
		}
	}
	if len(workers) > 0 && !p.Request.ControllersOnly {
		p.Try(StepOn(plan.Step{Upgrade: &hop}, actionUncordonWorkers, workers, "let pods back, since an earlier run has left its cordon"))
	}
}

// toUncordon lists the step's workers that are back and still cordoned.
// It leaves out a worker that was not read, so that after a failure the batches that were not begun have nothing to do.
func toUncordon(s *engine.State, step plan.Step) (workers []*cluster.Host) {
	for _, listed := range step.Upgrade.Hosts {
		if w := HostOf(s, listed); view.WasRead(w) && NotRunning(w, listed.From) == "" && isCordoned(w) {
			workers = append(workers, w)
		}
	}
	return workers
}

func judgeUncordon(s *engine.State, step plan.Step) plan.Decision {
	isLeft := func(listed plan.HopHost) bool {
		w := HostOf(s, listed)
		return w != nil && progressOf(w, step.Upgrade.To) != passed && cmp.Or(w.Vitals.Node, &cluster.NodeStatus{Cordoned: true}).Cordoned
	}
	switch {
	case len(toUncordon(s, step)) > 0 && apiHost(s) != nil:
		return engine.Go()
	case slices.ContainsFunc(step.Upgrade.Hosts, isLeft):
		return engine.OutOfReach("a worker is not back, so its Node stays cordoned").MayClear()
	}
	return engine.Done("none has a cordon of muster's")
}
