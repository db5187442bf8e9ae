package k0s

import (
	"fmt"

	"muster/cluster"
	"muster/internal/op"
	"muster/internal/plan"
	"muster/plays/internal/engine"
)

// ActionVerify ends recover and restore. It changes nothing.
const ActionVerify plan.Action = "verify"

func init() {
	rules.Add(ActionVerify, engine.Rule{
		Judge: func(s *engine.State, _ plan.Step) plan.Decision {
			if fault := firstFault(s); fault != "" {
				return engine.Refuse(plan.RefusedDeclined, "the new cluster is not well: %s", fault).
					Remedy(engine.SeeAudit).MayClearAfterStart()
			}
			return engine.Go()
		},
		Op: compareHashesOp,
		Effect: func(s *engine.State, _ plan.Step) string {
			return fmt.Sprintf("%d of %d voters are healthy and hold the same data, "+
				"their objects are right, and their API servers are ready",
				s.Tally().Healthy, s.Tally().Voters)
		},
		Needs: func(_ plan.Step, needs *op.Needs) { needs.Readiness = true },
	})
}

// firstFault ignores hosts that are not members, and latent findings. The recovery did not cause those.
func firstFault(s *engine.State) string {
	if !s.APIAnswered() {
		return "its API does not answer"
	}
	for _, m := range s.Members {
		if !m.IsHealthy() {
			return fmt.Sprintf("%s is not healthy", m)
		}
		if _, fault := objectFault(s, m); fault != "" {
			return fault
		}
		if m.Host.Vitals.API == cluster.NotReady {
			return fmt.Sprintf("the API server on %s is not ready", m.Host.ID)
		}
	}
	for _, f := range s.Findings() {
		if f.Severity == plan.Critical && !f.Check.Latent && (f.Host == "" || s.MemberAt(f.Host) != nil) {
			return fmt.Sprintf("it has %s: %s", f.Code, f.Message)
		}
	}
	return ""
}

// compareHashesOp takes a revision that every member has reached.
func compareHashesOp(s *engine.State, _ plan.Step) op.Op {
	compare := op.CompareHashes{Members: map[cluster.HostID]op.EtcdClient{}}
	for _, m := range s.Members {
		compare.Members[m.Host.ID] = op.EtcdOn(m.Host)
		if revision := m.Host.Etcd.Status.Revision; compare.Revision == 0 || revision < compare.Revision {
			compare.Revision = revision
		}
	}
	return compare
}
