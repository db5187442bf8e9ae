package plays

import (
	"fmt"

	"muster/cluster"
)

// Play names a kind of repair.
type Play string

// The plays.
const (
	RepairCR            Play = "repair-cr"
	RemoveMember        Play = "remove-member"
	RemoveLearner       Play = "remove-learner"
	RestoreQuorum       Play = "restore-quorum"
	Repair              Play = "repair"
	Rejoin              Play = "rejoin"
	ReplaceMember       Play = "replace-member"
	RepairMachineConfig Play = "repair-machine-config"
)

// Plays lists every play.
func Plays() []Play {
	return []Play{RepairCR, RemoveMember, RemoveLearner, RestoreQuorum, Repair, Rejoin, ReplaceMember, RepairMachineConfig}
}

// TakesMember reports whether the play can be given one member to work on.
func (p Play) TakesMember() bool {
	return p == RemoveMember || p == RemoveLearner || p == Rejoin || p == ReplaceMember
}

// Request asks for one play on one cluster.
type Request struct {
	Play Play
	// Member is the target of a removal. It may have left already.
	Member cluster.MemberID
	// Host or Finding may say whom Rejoin is for, in place of Member.
	Host    cluster.HostID
	Finding Code
	// Hostname is the name under which Rejoin brings a host back; its own in lower case unless set.
	Hostname string
	// DrainSeconds limits Rejoin's drain; five minutes unless set.
	DrainSeconds int
	// AllowOutage permits a restart or a join in a cluster of one or two voters.
	AllowOutage bool
	// AllowRemoval lets Repair remove members that nobody named.
	AllowRemoval bool
	// AllowReboot lets RepairMachineConfig reboot nodes.
	AllowReboot bool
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
	// A projection works on each machine once, and so forgets its other entries.
	aliases := p.roll
	for _, p.request = range requests {
		if p.contested && (p.request.Play != RestoreQuorum || len(p.etcdDown()) == 0 || !p.groups[0].silent()) {
			p.refuse(p.refuseContested())
			continue
		}
		p.request.Host = aliases.firstEntry(p.request.Host)
		p.request.AllowOutage = p.request.AllowOutage || obs.AllowOutage
		if !p.runs(p.request.Play) {
			p.refuse(p.refuseWrongPlay(p.request.Play))
			continue
		}
		switch p.request.Play {
		case RepairCR:
			p.repairCR()
		case RemoveMember, RemoveLearner:
			p.remove()
		case RestoreQuorum:
			p.restoreQuorum()
		case Repair:
			p.repair()
		case Rejoin:
			p.rejoin()
		case ReplaceMember:
			p.replaceMember()
		case RepairMachineConfig:
			p.repairMachineConfig()
		default:
			p.refuse(refuse(RefusedWrongPlay, fmt.Sprintf("use one of %v", Plays()), "there is no play %q", p.request.Play))
		}
	}
	if len(p.plan.Steps)+len(p.plan.Refusals) == 0 {
		p.noteOtherFaults(requests)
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
		} else if request.Member == 0 && request.Host == "" || len(r.members) == 0 {
			return r.gaps()
		}
	}
	return gaps
}
