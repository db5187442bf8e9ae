package etcd

import (
	"muster/internal/op"
	"muster/internal/plan"
	"muster/plays/internal/engine"
)

// actionTestWrite shows that the cluster takes writes. It is a check, and so is repeated by a resume.
const actionTestWrite plan.Action = "test-write"

var testWriteRule = engine.Rule{
	Judge: func(s *engine.State, step plan.Step) plan.Decision {
		return mayActForCluster(s, step).Refusing("test a write")
	},
	Op:     func(s *engine.State, step plan.Step) op.Op { return op.TestWrite{Etcd: op.EtcdOn(s.Host(step.Host))} },
	Effect: engine.Says("the cluster has taken a write"),
}
