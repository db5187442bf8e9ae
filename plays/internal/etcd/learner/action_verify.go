package learner

import (
	"muster/cluster"
	"muster/internal/op"
	"muster/internal/plan"
	"muster/plays/internal/engine"
	"muster/plays/internal/etcd"
)

// actionVerifyMembers ends a rejoin. It changes nothing.
const actionVerifyMembers plan.Action = "verify-members"

func (j *Joiner) verifyRule() engine.Rule {
	return engine.Rule{
		Judge: func(s *engine.State, step plan.Step) plan.Decision {
			if pending := j.pendingVoter(s, step); pending != "" {
				return engine.Refuse(plan.RefusedDeclined, "%s is not back: %s", step.Host, pending).Remedy(engine.SeeAudit).MayClear()
			}
			return engine.Go()
		},
		Op: func(s *engine.State, step plan.Step) op.Op {
			o := op.VerifyCluster{Hashes: etcd.HashesOfAll(s)}
			if read := j.ReadSecret(s.Host(step.Host)); read != nil {
				o.ReadSecret = map[cluster.HostID]op.Argv{step.Host: read}
			}
			for _, m := range s.Members {
				if m.IsHealthy() {
					o.Hosts = append(o.Hosts, m.Host.ID)
				}
			}
			return o
		},
		Effect: engine.Says("the healthy voters hold the same data"),
	}
}
