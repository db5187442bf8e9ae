package join

import (
	"fmt"

	"muster/internal/op"
	"muster/internal/plan"
	"muster/plays/internal/engine"
	"muster/plays/internal/etcd"
	"muster/plays/internal/k0s/controller"
)

func init() {
	addJoinRule(etcd.ActionCheckJoin, engine.Rule{
		Judge: judgeCheckJoin,
		Op: func(s *engine.State, step plan.Step) op.Op {
			prerequisites := installOf(s, step).prerequisites()
			s, _ = stateAfterPreparing(s, step)
			return op.CheckJoin{
				Prerequisites: prerequisites,
				DataDir:       s.Host(step.Host).Etcd.DataDir,
				DBSize:        s.Host(step.Helper).Etcd.Status.DBSize,
				Routes:        routesToCheck(s, step),
				Files:         peerFiles(s, step),
			}
		},
		Effect: func(s *engine.State, step plan.Step) string {
			s, _ = stateAfterPreparing(s, step)
			return fmt.Sprintf("there is room, and %d connections get through", len(routesToCheck(s, step)))
		},
		Refusal: plan.RefusedJoinBlocked,
	})
}

func judgeCheckJoin(s *engine.State, step plan.Step) plan.Decision {
	if pastPreparing(s, step) {
		return engine.Done("the host is joining, or is back")
	}
	return mayJoin(s, step)
}

// peerFiles says which of the helper's files the host must have too. Only a host that is new to the cluster must have all of them equal.
// A controller that rejoins has run with its own files, and its repair must not fail over a different audit policy.
func peerFiles(s *engine.State, step plan.Step) op.PeerFiles {
	return op.PeerFiles{
		From: step.Helper, FromDataDir: s.Host(step.Helper).K0s.DataDir, DataDir: s.Host(step.Host).K0s.DataDir,
		PeerAddress: controller.NextAddress(s, s.Host(step.Host)),
		AllEqual:    step.Join.New && !step.Join.Recovering, Manifests: step.Join.Recovering,
	}
}

// routesToCheck lists the connections that the join needs. The join URL is among them only until the old member is removed.
// From then on the join is worth starting in any case: k0s retries that URL, and adds no member until it answers.
func routesToCheck(s *engine.State, step plan.Step) []op.Route {
	h := s.Host(step.Host)
	routes := etcd.PeerRoutes(s, h, nextPeerURL(s, h))
	isOut := !step.Join.New && step.MemberID != 0 && s.Member(step.MemberID) == nil
	if url := s.Host(step.Helper).K0s.JoinURL; url != "" && !isOut {
		routes = append(routes, op.Route{From: step.Host, URL: url, Listening: true})
	}
	return routes
}
