package etcd

import (
	"fmt"
	"slices"
	"time"

	"muster/cluster"
	"muster/internal/op"
	"muster/internal/plan"
	"muster/plays/internal/engine"
	"muster/plays/internal/view"
)

// Rolling is one distribution's way to take a healthy controller down and to bring it back.
// Every field but NoAPI and GuardWithoutMember is required.
type Rolling struct {
	// Service is what starts the host's control plane, and ServiceOp is the same for an operation.
	Service   func(*cluster.Host) cluster.Service
	ServiceOp func(*cluster.Host) op.Service
	// Start names the present run of the control plane, and is empty while there is none.
	Start func(*cluster.Host) cluster.StartID
	// Starting says what a start lacks once etcd is healthy, or is empty.
	Starting func(*cluster.Host) string
	// Failed says why a start will not work, once that is seen.
	Failed func(*engine.State, plan.Step) string
	// Guard has the distribution's own conditions for taking a healthy voter down.
	Guard func(*engine.State, *view.Member) plan.Decision
	// GuardWithoutMember has them for a controller on kine or on an external etcd.
	GuardWithoutMember func(*engine.State, *cluster.Host) plan.Decision
	// NextStart refuses unless the host would start as the given member. It also works on a host that is stopped.
	NextStart func(*engine.State, *view.Member, plan.Rolling) plan.Decision
	// Restart restarts the control plane.
	Restart func(*cluster.Host) op.Op
	// Pods names the static pods that outlive the service, or is nil.
	Pods func(*cluster.Host) *op.RestartPods
	// Files are those that a program may break so that the controller cannot start: its configuration and its unit.
	Files func(*cluster.Host) []string
	// Node is the name of the host's Node, or empty if it has none.
	Node    func(*cluster.Host) string
	Kubectl func(*cluster.Host) op.Kubectl
	// Impact is that of a restart.
	Impact engine.Impact
	// NoAPI is set where the service is etcd alone, with no API server to wait for.
	NoAPI bool
}

// withAPI returns a clause about the API server, or nothing if the distribution has no API server.
func (r Rolling) withAPI(clause string) string {
	if r.NoAPI {
		return ""
	}
	return clause
}

// AddTo adds the play restart, and the actions that reboot needs too.
func (r Rolling) AddTo(part *engine.Part) {
	part.AddPlay(plan.Restart, r.Plan)
	for action, rule := range map[plan.Action]engine.Rule{
		ActionMoveLeader:        r.handOverRule(),
		ActionDrain:             r.drainRule(),
		ActionUncordon:          r.uncordonRule(),
		ActionRestartController: r.restartRule(),
		actionReboot:            r.rebootRule(),
		ActionStopController:    r.stopRule(),
		actionRunProgram:        r.programRule(),
		actionStartController:   r.startRule(),
	} {
		rule.Needs = needsOfRolling
		part.AddRule(action, rule, plan.RollingStep)
	}
	part.AddRule(actionKillEtcd, r.killRule())
}

func needsOfRolling(step plan.Step, needs *op.Needs) {
	NeedsValidation(step, needs)
	needs.Lock = append(needs.Lock, step.Host)
	needs.Readiness = true
}

// newRecord returns the record that identifies this plan on the host. Any later plan has another record, since a restart
// changes the host's start ID.
func newRecord(step plan.Step) cluster.Maintenance {
	planned := step.Rolling
	made := planned.PlanMade.UTC().Format(time.RFC3339)
	return cluster.Maintenance{Of: fmt.Sprintf("%s/%s/%s/%s", verbOf(step), made, planned.Boot, step.Start)}
}

// recordOn returns the record that this plan has left on the host. It is zero unless this plan has stopped the host.
func recordOn(h *cluster.Host, step plan.Step) cluster.Maintenance {
	if view.WasRead(h) && step.Rolling.WhileDown {
		for _, record := range slices.Backward(h.Maintenance) {
			if record.Of == newRecord(step).Of {
				return record
			}
		}
	}
	return cluster.Maintenance{}
}

func hasRecord(h *cluster.Host, step plan.Step) bool { return recordOn(h, step).Of != "" }

func programDone(h *cluster.Host, step plan.Step) bool { return recordOn(h, step).DoneIn != "" }

func projectRecord(h *cluster.Host, step plan.Step, doneIn cluster.BootID) {
	h.Maintenance = append(slices.Clone(h.Maintenance), cluster.Maintenance{Of: newRecord(step).Of, DoneIn: doneIn})
}

// stoppedByPlan is false for a controller that someone else has stopped.
func (r Rolling) stoppedByPlan(h *cluster.Host, step plan.Step) bool {
	return hasRecord(h, step) && r.Service(h).Init != "" && !r.Service(h).Active
}

// wasTakenDown reports whether the host has been taken down as planned, by any run or by a person.
// It is all that keeps a resume from doing that twice.
//
//	Planned               What the host shows                          Was taken down
//	restart               Another run of the controller                yes
//	reboot                Another boot                                 yes
//	either, and program   Another run, and no record of success        no: the program failed, and muster started it again
//	restart and program   The record of success, and the service runs  yes
//	reboot and program    The record of success, from this same boot   no: a reboot before the program does not count
//	either, planned late  A run or a boot that is newer than the plan  yes: each apply plans it anew, from the run that it finds
func (r Rolling) wasTakenDown(h *cluster.Host, step plan.Step) bool {
	switch planned := step.Rolling; {
	case !view.WasRead(h) || h.Boot.ID == "" || planned.WhileDown && !programDone(h, step):
		return false
	case planned.WhileDown && planned.Reboot:
		return h.Boot.ID != recordOn(h, step).DoneIn
	case planned.WhileDown:
		return r.Service(h).Active
	case h.Boot.ID != planned.Boot, planned.Late && r.isNewerThanPlan(h, planned):
		return true
	}
	return !step.Rolling.Reboot && r.Start(h) != "" && r.Start(h) != step.Start
}

// isNewerThanPlan reports whether the host's boot, or its controller's start, came after the plan was made.
// It goes by ages and by muster's clock, since the clock of a site that was switched off may be wrong.
func (r Rolling) isNewerThanPlan(h *cluster.Host, planned *plan.Rolling) bool {
	age := h.Boot.AgeSeconds
	if !planned.Reboot {
		age = max(r.Service(h).AgeSeconds, h.Vitals.Process.AgeSeconds)
	}
	now := h.Vitals.Time
	if h.Vitals.Offset != nil {
		now = now.Add(-h.Vitals.Offset.AtMost)
	}
	return !planned.PlanMade.IsZero() && r.Start(h) != "" && now.Add(-time.Duration(age+1)*time.Second).After(planned.PlanMade)
}

// NotBack says why the step's host is not back after a start, or is empty.
// A member counts as healthy only after a linearizable read through its own etcd, so it has caught up by then.
func (r Rolling) NotBack(s *engine.State, step plan.Step) string {
	h := s.Host(step.Host)
	switch m := s.Member(step.MemberID); {
	case !view.WasRead(h):
		if hasNoMember(step) {
			return fmt.Sprintf("%s has not come back%s", step.Host, view.WhyUnread(h))
		}
		return fmt.Sprintf("%s has not come back%s; %s", step.Host, view.WhyUnread(h), describeTally(s))
	case !hasNoMember(step) && (!m.IsHealthy() || m.Host != h):
		return fmt.Sprintf("the member %s on %s is not healthy; %s", step.MemberID, view.NameOf(h), describeTally(s))
	case r.Starting(h) != "":
		return r.Starting(h)
	case !r.NoAPI && h.Vitals.API != cluster.Ready:
		return DescribeNotReady(h)
	case len(h.Vitals.Stopped) > 0:
		return DescribeStopped(h, h.Vitals.Stopped[0])
	case r.Node(h) != "":
		return NodeNotBack(h)
	}
	return ""
}

// isBack allows for a resume in a cluster of two. The first host has been restarted, and
// cannot be healthy for as long as the same plan keeps the second one stopped.
func (r Rolling) isBack(s *engine.State, step plan.Step) bool {
	stopped := func(other *cluster.Host) bool { return len(other.Maintenance) > 0 && !r.Service(other).Active }
	return WaitsForPeer(s, step, stopped) || r.NotBack(s, step) == ""
}

// WaitsForPeer reports whether the step's host is up, and lacks its quorum while the plan has left another host stopped.
func WaitsForPeer(s *engine.State, step plan.Step, stoppedByPlan func(*cluster.Host) bool) bool {
	return step.Rolling.Outage && !s.Confirmed && view.Answers(s.Host(step.Host)) && slices.ContainsFunc(s.DataHosts, stoppedByPlan)
}

// pendingReturn is empty once the host is back, and the cluster can take as many failures as before.
func (r Rolling) pendingReturn(s *engine.State, step plan.Step) string {
	h := s.Host(step.Host)
	switch {
	case view.WasRead(h) && !r.wasTakenDown(h, step) && step.Rolling.Reboot:
		return view.NameOf(h) + " has not rebooted; " + describeTally(s)
	case view.WasRead(h) && !r.wasTakenDown(h, step):
		return view.NameOf(h) + " has not restarted; " + describeTally(s)
	}
	return r.NotAsBefore(s, step)
}

// NotAsBefore is like [Rolling.NotBack], but also waits for as many healthy controllers as when the plan was made.
func (r Rolling) NotAsBefore(s *engine.State, step plan.Step) string {
	missing := r.NotBack(s, step)
	if missing == "" && s.Tally().Healthy+len(s.Serving()) < step.Rolling.Healthy {
		return fmt.Sprintf("%s is back, but %s", view.NameOf(s.Host(step.Host)), describeTally(s))
	}
	return missing
}

func describeTally(s *engine.State) string {
	t := s.Tally()
	if len(s.Memberless) > 0 {
		return describeServing(s)
	}
	if !s.Confirmed || !t.HasQuorum() {
		return "no quorum is seen"
	}
	return fmt.Sprintf("%d of %s are healthy, so the cluster can take %s",
		t.Healthy, view.Count(t.Voters, "voter"), view.Count(t.Margin(), "more failure"))
}

// ProjectBack makes the host look as it does once it is back.
func (r Rolling) ProjectBack(s *engine.State, step plan.Step) {
	h := s.Host(step.Host)
	setActive(h, true)
	h.Vitals.API, h.Vitals.Stopped = cluster.Ready, nil
	if r.Node(h) != "" {
		h.Vitals.Node = &cluster.NodeStatus{Name: r.Node(h), Ready: true, Current: true}
	}
	h.K0s.Version = h.K0s.DiskVersion
	if helper := s.Helper(step.MemberID); helper != nil && !s.Member(step.MemberID).IsHealthy() {
		ProjectVoting(h, step.MemberID, helper.Host)
	}
}

func setActive(h *cluster.Host, active bool) {
	service := view.ServiceOf(h)
	service.Active = active && service.Init != ""
}
