package plays

import (
	"fmt"
	"slices"

	"muster/cluster"
)

// Play names a kind of repair.
type Play string

// The plays.
const (
	RepairCR      Play = "repair-cr"
	RemoveMember  Play = "remove-member"
	RemoveLearner Play = "remove-learner"
	RestoreQuorum Play = "restore-quorum"
	Repair        Play = "repair"
)

// Plays lists every play.
func Plays() []Play { return []Play{RepairCR, RemoveMember, RemoveLearner, RestoreQuorum, Repair} }

// Request asks for one play on one cluster.
type Request struct {
	Play Play
	// Member is the target of a removal. It may have left already.
	Member cluster.MemberID
	// AllowOutage permits a restart in a cluster of one or two voters.
	AllowOutage bool
	// AllowRemoval lets Repair remove members that nobody named.
	AllowRemoval bool
	// SettleSeconds is how long a learner that nobody named must have been watched.
	SettleSeconds int
}

// ClusterPlan is what is to be done to one cluster, and what is not.
type ClusterPlan struct {
	Name     cluster.Name     `json:"name"`
	Identity cluster.Identity `json:"identity"`
	Steps    []Step           `json:"steps"`
	Refusals []Refusal        `json:"refusals"`
	// Notes are side effects and omissions that a reviewer should know of.
	Notes []string `json:"notes,omitempty"`
	// LeftToDo is what a person must do afterwards.
	LeftToDo []string `json:"leftToDo,omitempty"`
	// Gaps says what could not be seen, and so may hide more to repair.
	Gaps []string `json:"gaps,omitempty"`
}

// PlanCluster plans the requests one after another, each on the state that the
// one before would leave. The observation is not changed.
func PlanCluster(obs *cluster.Observation, requests ...Request) ClusterPlan {
	p := &planner{roll: callRoll(detach(obs))}
	p.plan = ClusterPlan{Name: obs.Name, Identity: p.identity, Steps: []Step{}, Refusals: []Refusal{}}
	p.plan.Gaps = p.gapsFor(requests)
	if p.contested {
		p.refuse(p.refuseContested())
		return p.plan
	}
	for _, p.request = range requests {
		p.request.AllowOutage = p.request.AllowOutage || obs.AllowOutage
		switch p.request.Play {
		case RepairCR:
			p.repairCR()
		case RemoveMember, RemoveLearner:
			p.remove()
		case RestoreQuorum:
			p.restoreQuorum()
		case Repair:
			p.repair()
		default:
			p.refuse(refuse(RefusedWrongPlay, fmt.Sprintf("use one of %v", Plays()), "there is no play %q", p.request.Play))
		}
	}
	return p.plan
}

// gapsFor leaves out what could not have added to the plan: a named member has
// been found or not, and restore-quorum needs only the hosts.
func (r *roll) gapsFor(requests []Request) []string {
	var gaps []string
	for _, request := range requests {
		if request.Play == RestoreQuorum {
			gaps = r.hostGaps()
		} else if request.Member == 0 || len(r.members) == 0 {
			return r.gaps()
		}
	}
	return gaps
}

// detach copies as much of an observation as a projection writes to.
func detach(obs *cluster.Observation) *cluster.Observation {
	copied := *obs
	copied.Hosts = slices.Clone(obs.Hosts)
	return &copied
}

// A planner's roll is the cluster as the steps so far would leave it.
type planner struct {
	*roll
	request Request
	plan    ClusterPlan
}

// try adds the step if its guard lets it through, and reports whether the plan
// can go on. What a guard skips or refuses is written into the plan instead.
func (p *planner) try(step Step) bool {
	step.Before, step.After = p.identity, p.identity
	switch d := p.judge(step); d.Ruling {
	case Refuse:
		p.refuse(d)
		return false
	case Skip:
		p.note("Left out: %s.", d.Note)
	case Go:
		p.add(step)
	case Done:
	}
	return true
}

// add appends a step and moves the planner to the state that it would leave.
func (p *planner) add(step Step) {
	before := p.tally()
	step.ID, step.Before = StepID(len(p.plan.Steps)+1), p.identity
	step.Command = p.commandOf(step)
	if rule, _ := ruleFor(step.Action); rule.project != nil {
		rule.project(p.roll, step)
		p.followListing(step)
		p.roll = callRoll(p.obs)
	}
	step.After = p.identity
	if after := p.tally(); before.Voters > 0 {
		step.VotersBefore, step.QuorumBefore = before.Voters, before.Quorum()
		step.VotersAfter, step.QuorumAfter = after.Voters, after.Quorum()
	}
	p.plan.Steps = append(p.plan.Steps, step)
}

// followListing keeps the objects known when the host that listed them leaves.
func (p *planner) followListing(step Step) {
	if step.Action == ActionRemoveMember && p.objectsKnown() {
		p.obs.Objects.From = step.Host
	}
}

func (p *planner) refuse(d Decision) {
	if !slices.Contains(p.plan.Refusals, *d.Refusal) {
		p.plan.Refusals = append(p.plan.Refusals, *d.Refusal)
	}
}

func (p *planner) note(format string, args ...any) {
	if note := fmt.Sprintf(format, args...); !slices.Contains(p.plan.Notes, note) {
		p.plan.Notes = append(p.plan.Notes, note)
	}
}
