package agent

import (
	"slices"
	"time"

	"muster/cluster"
	"muster/internal/plan"
	"muster/plays"
)

// A hostKey names a host across the fleet.
type hostKey struct {
	cluster cluster.Name
	host    cluster.HostID
}

// A cure is a step, as far as it stays the same from round to round.
type cure struct {
	hostKey
	action plan.Action
	name   string
}

func (w *watcher) forgetTheCured(audit *Audit) {
	for s := range w.restarted {
		i := slices.IndexFunc(audit.Clusters, func(c plays.Diagnosis) bool { return c.Name == s.cluster })
		if i < 0 || audit.Clusters[i].Complete && !slices.ContainsFunc(audit.Clusters[i].Findings, func(f plan.Finding) bool {
			e, _ := plays.Explain(f.Code)
			return f.Host == s.host && (e.Play == plan.RepairCR || f.Code == plan.MemberDown)
		}) {
			delete(w.restarted, s)
		}
	}
}

// choose returns a plan for one cluster, or nil. A step must be called for in
// two rounds running, so that a controller in mid-start is left alone.
func (w *watcher) choose(observations *Observations) *Plan {
	p, err := NewPlan(observations, []plan.Request{{Play: plan.RepairCR}}, 0)
	if err != nil {
		return nil
	}
	chosen := -1
	wasDue := w.due
	w.due = map[cure]bool{}
	for offset := range p.Clusters {
		i := (w.lastCluster + 1 + offset) % len(p.Clusters)
		c := &p.Clusters[i]
		c.Refusals = []plan.Refusal{}
		c.Steps = slices.DeleteFunc(c.Steps, func(step plan.Step) bool {
			k := cure{hostKey{c.Name, step.Host}, step.Action, step.Resource.Name}
			w.due[k] = true
			return !wasDue[k] || step.Action == plan.ActionRestart && w.restarted[k.hostKey]
		})
		if len(c.Steps) > 0 && chosen < 0 {
			chosen = i
		}
	}
	if chosen < 0 || !w.lastRepair.IsZero() && time.Since(w.lastRepair) < w.RepairInterval {
		return nil
	}
	w.lastCluster = chosen
	p.Clusters = p.Clusters[chosen : chosen+1]
	p.Digest, err = seal(p)
	if err != nil {
		return nil
	}
	return p
}
