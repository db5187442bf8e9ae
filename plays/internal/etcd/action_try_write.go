package etcd

import (
	"muster/internal/op"
	"muster/plays/internal/engine"
	"muster/plays/internal/spec"
)

// ActionTestWrite shows that the cluster takes writes. It is a check, and so is repeated by a resume.
const ActionTestWrite spec.Action = "test-write"

var testWriteRule = engine.Rule{
	Judge: func(s *engine.State, step spec.Step) engine.Decision {
		return mayActForCluster(s, step).Refusing("test a write")
	},
	Op:     func(s *engine.State, step spec.Step) op.Op { return op.TestWrite{Etcd: op.EtcdOn(s.Host(step.Host))} },
	Effect: engine.Says("the cluster has taken a write"),
}
