package rebuild

import (
	"cmp"
	"fmt"

	"muster/cluster"
	"muster/internal/op"
	"muster/internal/plan"
	"muster/plays/internal/engine"
	"muster/plays/internal/etcd"
	"muster/plays/internal/view"
)

// ActionVerify ends recover and restore. It changes nothing.
const ActionVerify plan.Action = "verify"

func (b *Rebuilder) verifyRule() engine.Rule {
	return engine.Rule{
		Judge: func(s *engine.State, step plan.Step) plan.Decision {
			if fault := describeWrongKeys(s, step.Keys); fault != "" {
				return engine.Refuse(plan.RefusedDeclined, "the new cluster is not as it was: %s", fault).
					Remedy("copy pki/ca.* and pki/sa.* there from the backup or from a peer, and restart its control plane")
			}
			if fault := b.firstFault(s); fault != "" {
				return engine.Refuse(plan.RefusedDeclined, "the new cluster is not well: %s", fault).
					Remedy(engine.SeeAudit).MayClearAfterStart()
			}
			return engine.Go()
		},
		Op: b.verifyOp,
		Effect: func(s *engine.State, _ plan.Step) string {
			effect := fmt.Sprintf("%d of %d voters are healthy and hold the same data", s.Tally().Healthy, s.Tally().Voters)
			if s.First(func(m *view.Member) bool { return b.ReadSecret(m.Host) != nil }) != nil {
				effect += ", their keys are right, and their API servers are ready and can read Secrets"
			}
			return effect
		},
		Needs: func(_ plan.Step, needs *op.Needs) {
			needs.Readiness = true
			needs.Setups = true
		},
	}
}

// describeWrongKeys names a controller whose CA or token key is not the wanted one, or is empty.
// k0s makes new ones without a warning if a file is missing.
// A key that the plan does not know must at least be the same on all controllers.
func describeWrongKeys(s *engine.State, wanted cluster.Keys) string {
	for _, m := range s.Members {
		if !m.IsHealthy() {
			continue
		}
		own := KeysOn(m.Host)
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

// KeysOn returns the Kubernetes CA and the token key that the host is seen to have.
func KeysOn(h *cluster.Host) cluster.Keys {
	if h.Distribution == cluster.K0s {
		return cmp.Or(h.Setup, &cluster.Setup{}).Keys
	}
	first := func(name cluster.KeyName) cluster.Fingerprint {
		if key := h.Shared.Key(name); key != nil && len(key.Public) > 0 {
			return key.Public[0]
		}
		return ""
	}
	return cluster.Keys{CA: first(cluster.KubernetesCA), Token: first(cluster.TokenKey)}
}

// firstFault ignores hosts that are not members, and latent findings. The recovery did not cause those.
func (b *Rebuilder) firstFault(s *engine.State) string {
	if !s.APIAnswered() {
		return "its API does not answer"
	}
	for _, m := range s.Members {
		if !m.IsHealthy() {
			return fmt.Sprintf("%s is not healthy", m)
		}
		if fault := b.Fault(s, m); fault != "" {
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

func (b *Rebuilder) verifyOp(s *engine.State, _ plan.Step) op.Op {
	o := op.VerifyCluster{ReadSecret: map[cluster.HostID]op.Argv{}, Hashes: etcd.HashesOfAll(s)}
	for _, m := range s.Members {
		if read := b.ReadSecret(m.Host); read != nil {
			o.ReadSecret[m.Host.ID] = read
		}
	}
	for _, h := range s.InReach() {
		o.Hosts = append(o.Hosts, h.ID)
	}
	return o
}
