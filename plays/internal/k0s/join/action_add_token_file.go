package join

import (
	"muster/internal/op"
	"muster/internal/plan"
	"muster/plays/internal/engine"
)

// ActionAddTokenFile gives the service a token file. From then on, no start without
// data can found a new cluster.
const ActionAddTokenFile plan.Action = "add-token-file"

// DefaultTokenFile is where k0sctl, too, has a controller look for its token.
const DefaultTokenFile = "/etc/k0s/k0stoken"

func init() {
	addJoinRule(ActionAddTokenFile, engine.Rule{
		Judge: judgeAddTokenFile,
		Op: func(s *engine.State, step plan.Step) op.Op {
			return op.AddTokenFile{Service: op.K0sService(s.Host(step.Host)), Path: DefaultTokenFile}
		},
		Pending: pendingTokenFile,
		Project: func(s *engine.State, step plan.Step) { s.Host(step.Host).K0s.TokenFile = DefaultTokenFile },
		Effect:  engine.Says("the service reads " + DefaultTokenFile),
		Impact:  engine.Impact{WayBack: "put back the old unit file, whose copy is beside the new one"},
	})
}

func judgeAddTokenFile(s *engine.State, step plan.Step) plan.Decision {
	if pendingTokenFile(s, step) == "" {
		return engine.Done("the service has a token file")
	}
	return mayJoin(s, step)
}

func pendingTokenFile(s *engine.State, step plan.Step) string {
	if s.Host(step.Host).K0s.TokenFile == "" {
		return "the service has no --token-file; add one by hand, and apply again"
	}
	return ""
}
