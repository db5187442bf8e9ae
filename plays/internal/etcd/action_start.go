package etcd

import (
	"slices"
	"time"

	"muster/cluster"
	"muster/internal/op"
	"muster/internal/plan"
	"muster/plays/internal/engine"
	"muster/plays/internal/view"
)

// ActionStart starts the service of a voter whose etcd is down.
const ActionStart plan.Action = "start-service"

// A Starter is one distribution's way to start stopped voters. Every field is required.
type Starter struct {
	// Program is what the service runs.
	Program string
	Service func(*cluster.Host) op.Service
	// Guard has the distribution's own conditions for a start.
	Guard func(*engine.State, *cluster.Host) plan.Decision
	// IsUp reports whether the start has finished, once the member is healthy.
	IsUp func(*cluster.Host) bool
	// Project adds what else a start changes in the observation. Note tells the reviewer of the side effects.
	Project func(*engine.State, *view.Member)
	Note    func(*engine.Planner, []cluster.HostID)
	Takes   time.Duration
}

// AddTo adds the play restore-quorum, with the start and the wait for the started members.
func (r Starter) AddTo(part *engine.Part) {
	part.AddPlay(plan.RestoreQuorum, r.Plan)
	part.AddRule(ActionAwaitMembers, r.awaitRule())
	part.AddRule(ActionStart, engine.Rule{
		Judge: r.judgeStart,
		Op: func(s *engine.State, step plan.Step) op.Op {
			return op.Start{Restart: op.Restart{Service: r.Service(s.Host(step.Host))}}
		},
		Pending:        r.pendingStart,
		Project:        func(s *engine.State, step plan.Step) { s.Host(step.Host).Etcd.Running = true },
		Effect:         engine.Says(r.Program + " is starting"),
		WhileContested: true,
		Needs:          NeedsValidation,
		Impact:         engine.Impact{WayBack: "stop " + r.Program + " there again"},
	})
}

// startingSeconds is how long a new process gets to bring its etcd up
// before muster takes it for stuck and restarts it.
const startingSeconds = 30

// judgeStart lets through only a host that has this cluster's data and runs no
// etcd. Without data, a start could found a new cluster; with etcd running,
// it could take a vote away.
func (r Starter) judgeStart(s *engine.State, step plan.Step) plan.Decision {
	h := s.Host(step.Host)
	switch {
	case !view.WasRead(h):
		return engine.OutOfReach("%s is out of reach", step.Host).MayClear()
	case s.HasData(h) && h.Etcd.Running:
		return engine.Done("etcd runs there already")
	case s.NoMemberOn(h):
		return engine.Skip("%s is no longer a member", step.Host)
	case !slices.Contains(s.EtcdDown(), h):
		return engine.OutOfReach("%s has no voter's data to start from", step.Host)
	case s.CutOffRebuild() != nil:
		// A start would bring back the data that the recover or restore is to replace, and the first host would be missing.
		return engine.Refuse(plan.RefusedBusy, "refusing to start %s: %s", h.ID, describeCutOff(s.CutOffRebuild())).
			Remedy("%s", afterCutOff(s.CutOffRebuild()))
	case !HasNoRival(s).Goes():
		return HasNoRival(s).Refusing("start %s", h.ID)
	case !StartMayHelp(s, h).Goes():
		// The other voters of the plan must still be started.
		return engine.OutOfReach("%v", StartMayHelp(s, h).Refusal)
	case h.Service.Init == "":
		return engine.Refuse(plan.RefusedNoCure, "cannot start %s: neither systemd nor OpenRC has a %s service there",
			view.NameOf(h), r.Service(h).Name).Remedy("start %s there by hand", r.Program)
	case r.pendingStart(s, step) == "" && h.Service.Active && h.Service.AgeSeconds < startingSeconds:
		return engine.Done("%s has just been started there", r.Program)
	}
	return r.Guard(s, h).Refusing("start %s", h.ID)
}

// StartMayHelp refuses a start only for a fault that is seen to be there still.
// A bad flag in the log is not such a fault: it may have been corrected since, and a start is then the cure.
func StartMayHelp(s *engine.State, h *cluster.Host) plan.Decision {
	switch cause := view.CauseOf(h); {
	case s.Unmounted(h) != nil:
		return DataIsMounted(s, h)
	case !UnderClusterCA(s, h).Goes():
		return UnderClusterCA(s, h)
	case view.NeverRan(h):
		return engine.Refuse(plan.RefusedNoCure, "a start of %s would found a new cluster, since a recover or a restore was cut off there",
			view.NameOf(h)).Remedy("apply that plan again")
	case cause == view.DamagedData && h.Service.Active:
		d := engine.Refuse(plan.RefusedNoCure, "no start helps %s, whose data is damaged", view.NameOf(h))
		if s.Only() == h {
			return d.Remedy("restore a backup")
		}
		return d.Remedy("have it rejoin")
	case cause == view.NoSpace && diskIsFull(h):
		return engine.Refuse(plan.RefusedNoCure, "no start helps %s, whose disk is full", view.NameOf(h)).Remedy("free space there first")
	}
	return engine.Go()
}

func (r Starter) pendingStart(s *engine.State, step plan.Step) string {
	if h := s.Host(step.Host); h == nil || h.Service.Start == "" || h.Service.Start == step.Start {
		return r.Program + " has not started"
	}
	return ""
}

// NeedsValidation has the configuration of the step's host validated, and the paths between the peers tried.
func NeedsValidation(step plan.Step, needs *op.Needs) {
	needs.Paths = true
	needs.Validate = append(needs.Validate, step.Host)
}
