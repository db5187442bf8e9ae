package plain

import (
	"muster/cluster"
	"muster/internal/op"
	"muster/internal/plan"
	"muster/plays/internal/engine"
	"muster/plays/internal/etcd"
	"muster/plays/internal/etcd/learner"
	"muster/plays/internal/etcd/rebuild"
)

const addMember = "`etcdctl member add`, or Kubespray's cluster.yml"

var joiner = &learner.Joiner{
	Unit:       etcd.Unit{Program: "etcd", Service: serviceOf, Impact: engine.Impact{Stops: true}},
	Guard:      func(*engine.State, plan.Step) plan.Decision { return engine.Go() },
	SetUp:      "install etcd there with its settings and its certificates, and do not start it",
	Starting:   func(*cluster.Host) string { return "" },
	StartTakes: startTakes,
	ReadSecret: func(*cluster.Host) op.Argv { return nil },
}

func newRebuilder() *rebuild.Rebuilder {
	b := joiner.Rebuilder()
	b.Reset, b.Grow = "stop etcd there, and move its member folder away", addMember
	return b
}
