package openshift

import (
	"fmt"
	"slices"

	"muster/cluster"
	"muster/internal/op"
	"muster/internal/plan"
	"muster/plays/internal/engine"
	"muster/plays/internal/etcd"
)

// platformOf is empty unless this cluster's own API has answered.
func platformOf(s *engine.State) cluster.Platform {
	if !platformKnown(s) {
		return cluster.Platform{}
	}
	return *s.Obs.Objects.OpenShift
}

func platformKnown(s *engine.State) bool { return s.APIAnswered() && s.Obs.Objects.OpenShift != nil }

// pendingUnless helps a rule's Pending function that goes by OpenShift's API. It is empty if the API was read and met is true.
func pendingUnless(s *engine.State, met bool, otherwise string) string {
	switch {
	case !platformKnown(s):
		return "OpenShift's API cannot be read"
	case !met:
		return otherwise
	}
	return ""
}

// mayCallAPI lets its refusals clear in replace-member, since the operator restarts the two remaining voters once its quorum
// guard is off.
func mayCallAPI(s *engine.State, step plan.Step) plan.Decision {
	d := etcd.MayCallAPI(s, step)
	if d.Goes() && !platformKnown(s) {
		d = engine.Refuse(plan.RefusedUnseen, "refusing to %s: OpenShift's API cannot be read", engine.Describe(step)).
			Remedy("bring it back, then apply again").MayClearAfterStart()
	}
	if d.Ruling == plan.Refuse && step.Replacement != nil {
		return d.MayClearAfterStart()
	}
	return d
}

// addAPIRule adds an action that is one call of oc on the step's host. Any of them
// may set off a rollout, in which the API drops out.
func addAPIRule(action plan.Action, args func(*engine.State, plan.Step) []string, rule engine.Rule) {
	rule.Op = func(s *engine.State, step plan.Step) op.Op {
		return op.CallAPI{Kubectl: op.OCOn(s.Host(step.Host)), Args: args(s, step)}
	}
	rule.Effect = engine.Says("the API server confirms it")
	rule.Within = op.Rollout
	part.AddRule(action, rule.Behind(mayCallAPI))
}

// isGone reports whether a resource is deleted, or on its way.
func isGone(s *engine.State, resource cluster.Resource) bool {
	platform := platformOf(s)
	_, isNode := nodeByUID(s, resource)
	machine, isMachine := etcd.FindMachine(platform.Machines, resource)
	return platformKnown(s) && !isNode && !slices.Contains(platform.Secrets, resource) && (!isMachine || machine.Deleting)
}

func hasMachine(s *engine.State, name string) bool {
	return slices.ContainsFunc(platformOf(s).Machines, func(m cluster.Machine) bool { return m.Name == name })
}

func patchOperator(format string, args ...any) []string {
	return []string{"patch", "etcds.operator.openshift.io/cluster", "--type=merge", "-p", fmt.Sprintf(format, args...)}
}
