package etcd

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"muster/cluster"
	"muster/internal/op"
	"muster/internal/plan"
	"muster/plays/internal/engine"
)

// ActionAwaitReplacement waits for a member that something other than muster adds.
const ActionAwaitReplacement plan.Action = "await-replacement"

// AwaitReplacementRule returns the rule of [ActionAwaitReplacement].
// obstacles lists what is seen to keep a new member from being added.
func AwaitReplacementRule(obstacles func(*engine.State) []string) engine.Rule {
	return engine.Waiting(op.Wait{ForNewMember: true}, engine.Rule{
		Pending: func(s *engine.State, step plan.Step) string {
			pending := pendingReplacement(s, step)
			if pending == noNewMember {
				return strings.Join(append([]string{pending}, obstacles(s)...), "; ")
			}
			return pending
		},
		Effect: engine.Says("a member with a new ID votes"),
		Within: op.Provisioning,
		Needs:  func(_ plan.Step, needs *op.Needs) { needs.Management = true },
		Impact: engine.Impact{Takes: 15 * time.Minute, Guessed: true},
	})
}

const noNewMember = "no new member has joined"

// Replaced reports whether all the new members that the step expects have joined and vote.
func Replaced(s *engine.State, step plan.Step) bool { return pendingReplacement(s, step) == "" }

// pendingReplacement accepts a new member that its peers are connected to, since the new host is seldom in the inventory yet.
func pendingReplacement(s *engine.State, step plan.Step) string {
	if !s.Confirmed {
		return "no member has quorum"
	}
	for _, m := range s.Members {
		switch {
		case slices.Contains(step.Before.IDs(), m.ID):
		case m.Learner || !m.Started():
			return fmt.Sprintf("%s does not vote yet", m)
		case !m.IsHealthy() && (s.HasData(m.Host) || !m.Connected):
			return fmt.Sprintf("%s is not healthy yet", m)
		}
	}
	if len(s.Members) < len(step.Before.Members)+step.Before.NewMembers {
		return noNewMember
	}
	return ""
}

// PlanAwaitReplacement adds the step that waits for the new member.
func PlanAwaitReplacement(p *engine.Planner, base plan.Step) {
	const reason = "wait until a member with a new ID votes; a learner that sticks is reported"
	p.Add(engine.Next(base, ActionAwaitReplacement, base.Host, reason))
	step := p.LastStep()
	step.VotersAfter++
	step.QuorumAfter = cluster.Tally{Voters: step.VotersAfter}.Quorum()
	p.LeaveToDo("If the new member's host has another address, put it into the inventory in place of the old one.")
}
