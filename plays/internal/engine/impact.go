package engine

import (
	"time"

	"muster/cluster"
	"muster/internal/plan"
)

// Impact is what a change board asks of an action. The zero value is an action that
// takes a moment, disturbs nothing, and leaves nothing to take back.
//
// Its texts name no host, so that clusters with the same steps read the same.
type Impact struct {
	// Takes is the usual time on a small, healthy cluster, where that is more than a moment.
	Takes time.Duration
	// Guessed is set if Takes was not measured on the real thing.
	Guessed bool
	// Stops is set if the etcd and the API server of the step's host do not answer meanwhile.
	Stops bool
	// Pods says what becomes of the pods of a controller that is also a worker.
	Pods string
	// AllPods says what becomes of the pods of the whole cluster, or is empty.
	AllPods func(plan.Step) string
	// Loses says which writes are given up.
	Loses func(plan.Step) string
	// WayBack says how a person takes the step back or, if it is Final, what is left to them.
	WayBack string
	// Final is set if the step cannot be undone.
	Final bool
	// During, if set, is the worst tally while the step runs.
	During func(*State, plan.Step) cluster.Tally

	waits bool
}

// Texts that several actions have for Pods.
const (
	PodsKeepRunning = "the kubelet restarts, and its pods keep running"
	PodsAreEvicted  = "its pods are evicted, and lose their emptyDir data"
)

// noQuorum is the value of [plan.Step.Tolerates] for a cluster without quorum.
const noQuorum = -1

// toleranceDuring is the fewest further failures that the cluster can take while a step
// runs, before the step's projection. With three healthy voters a restart gives 0,
// though the cluster has three voters before it and after it.
func (p *Planner) toleranceDuring(step plan.Step, impact Impact) int {
	tally := p.Tally()
	switch m := p.MemberAt(step.Host); {
	case step.Outage:
		return noQuorum
	case impact.During != nil:
		tally = impact.During(p.State, step)
	case step.Reboot && p.Member(step.MemberID).IsHealthy():
		tally = tally.Stopped(cluster.Healthy)
	case impact.Stops && m.IsHealthy():
		tally = tally.Stopped(cluster.Healthy)
	}
	// A step that only waits inherits the risk of the step before it, whose work is still going on.
	if impact.waits && len(p.Plan.Steps) > 0 && p.LastStep().Tolerates != nil {
		return min(tally.Margin(), *p.LastStep().Tolerates)
	}
	return tally.Margin()
}
