package k0s

import (
	"muster/plays/internal/engine"
)

func mkectlNode(verb string) string {
	return "mkectl node " + verb + " --scope=controller+worker --hosts-path HOSTS.yaml"
}

func tellMKEOfRemoval(p *engine.Planner, host string) {
	p.LeaveToDo("MKE keeps its own record of its nodes. Write a HOSTS.yaml that lists %s alone, and run: %s", host, mkectlNode("remove"))
}
