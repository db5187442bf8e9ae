package leave

import (
	"muster/plays/internal/engine"
)

// MkectlNode is the command that adds a node to MKE 4, or removes one.
func MkectlNode(verb string) string {
	return "mkectl node " + verb + " --scope=controller+worker --hosts-path HOSTS.yaml"
}

// TellMKEOfRemoval leaves it to the operator to update MKE's own record.
func TellMKEOfRemoval(p *engine.Planner, host string) {
	p.LeaveToDo("MKE keeps its own record of its nodes. Write a HOSTS.yaml that lists %s alone, and run: %s", host, MkectlNode("remove"))
}
