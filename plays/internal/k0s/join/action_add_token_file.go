package join

import (
	"muster/internal/op"
	"muster/internal/plan"
	"muster/plays/internal/engine"
)

// actionAddTokenFile gives the service a token file. From then on, no start without
// data can found a new cluster.
const actionAddTokenFile plan.Action = "add-token-file"

// defaultTokenFile is where k0sctl, too, has a controller look for its token.
const defaultTokenFile = "/etc/k0s/k0stoken"

func init() {
	addJoinRule(actionAddTokenFile, engine.Rule{
		Judge: judgeAddTokenFile,
		Op: func(s *engine.State, step plan.Step) op.Op {
			return op.AddTokenFile{Service: op.K0sService(s.Host(step.Host)), Path: defaultTokenFile}
		},
		Pending: pendingTokenFile,
		Project: func(s *engine.State, step plan.Step) { s.Host(step.Host).K0s.TokenFile = defaultTokenFile },
		Effect:  engine.Says("the service reads " + defaultTokenFile),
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
