package rebuild

import (
	"cmp"
	"fmt"

	"muster/cluster"
	"muster/internal/op"
	"muster/internal/plan"
	"muster/plays/internal/engine"
	"muster/plays/internal/k0s/objects"
	"muster/plays/internal/view"
)

// ActionVerify ends recover and restore. It changes nothing.
const ActionVerify plan.Action = "verify"

func init() {
	Part.AddRule(ActionVerify, engine.Rule{
		Judge: func(s *engine.State, step plan.Step) plan.Decision {
			if fault := otherKeys(s, step.Keys); fault != "" {
				return engine.Refuse(plan.RefusedDeclined, "the new cluster is not as it was: %s", fault).
					Remedy("copy pki/ca.* and pki/sa.* there from the backup or from a peer, and restart k0s")
			}
			if fault := firstFault(s); fault != "" {
				return engine.Refuse(plan.RefusedDeclined, "the new cluster is not well: %s", fault).
					Remedy(engine.SeeAudit).MayClearAfterStart()
			}
			return engine.Go()
		},
		Op: verifyOp,
		Effect: func(s *engine.State, _ plan.Step) string {
			return fmt.Sprintf("%d of %d voters are healthy and hold the same data, "+
				"their objects and their keys are right, and their API servers are ready and can read Secrets",
				s.Tally().Healthy, s.Tally().Voters)
		},
		Needs: func(_ plan.Step, needs *op.Needs) {
			needs.Readiness = true
			needs.Setups = true
		},
	})
}

// otherKeys finds a controller on which k0s has made a new CA or token key, as it does in silence if a file is missing.
// A key that the plan does not know must at least be the same on all.
func otherKeys(s *engine.State, wanted cluster.Keys) string {
	for _, m := range s.Members {
		if !m.IsHealthy() || m.Host.Setup == nil {
			continue
		}
		own := m.Host.Setup.Keys
		wanted = cluster.Keys{CA: cmp.Or(wanted.CA, own.CA), Token: cmp.Or(wanted.Token, own.Token)}
		switch {
		case own.CA != "" && own.CA != wanted.CA:
			return view.NameOf(m.Host) + " has another Kubernetes CA, which no node trusts"
		case own.Token != "" && own.Token != wanted.Token:
			return view.NameOf(m.Host) + " has another key for the tokens of service accounts"
		}
	}
	return ""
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
		if setup := m.Host.Setup; setup != nil && setup.Arch == "" {
			return fmt.Sprintf("the keys on %s could not be read: %s", m.Host.ID, setup.Problem)
		}
		if _, fault := objects.Fault(s, m); fault != "" {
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

// verifyOp takes a revision that every member has reached.
func verifyOp(s *engine.State, _ plan.Step) op.Op {
	o := op.VerifyCluster{APIs: map[cluster.HostID]op.K0s{}, Hashes: op.CompareHashes{Members: map[cluster.HostID]op.EtcdClient{}}}
	for _, m := range s.Members {
		status := m.Host.Etcd.Status
		o.APIs[m.Host.ID] = op.K0sOn(m.Host)
		o.Hashes.Members[m.Host.ID] = op.EtcdOn(m.Host)
		o.Hashes.Revision = min(cmp.Or(o.Hashes.Revision, status.Revision), status.Revision)
		o.Hashes.DBSize = max(o.Hashes.DBSize, status.DBSize)
	}
	for _, h := range hostsInReach(s) {
		o.Hosts = append(o.Hosts, h.ID)
	}
	return o
}
