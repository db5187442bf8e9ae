package openshift

import (
	"strings"

	"muster/cluster"
	"muster/internal/plan"
	"muster/plays/internal/engine"
)

// This file reads the state of a node's machine-config daemon.

func degraded(n cluster.Node) bool {
	return n.State == cluster.DaemonDegraded || n.State == cluster.DaemonUnreconcilable
}

func working(n cluster.Node) bool {
	return n.State != "" && n.State != cluster.DaemonDone && !degraded(n)
}

func drainFailed(n cluster.Node) bool {
	return degraded(n) && strings.Contains(n.Reason, "failed to drain node")
}

// awaitsDrain reports whether a degraded daemon is held up by a drain. Until
// that ends it reads neither the forcefile nor the disk, so no repair reaches it.
func awaitsDrain(n cluster.Node) bool {
	return degraded(n) && n.PendingDrain != "" || drainFailed(n)
}

func describeDrain(n cluster.Node) string {
	if n.PendingDrain == "" {
		return "the daemon waits for a drain"
	}
	return "the daemon waits for the machine-config controller to carry out " + n.PendingDrain
}

const drainRemedy = "find the pod that cannot be evicted in the machine-config-controller's log, " +
	"and move it or loosen its PodDisruptionBudget; the daemon then goes on by itself"

// desiredMissing is false on a node that no daemon manages, such as a Windows one.
func desiredMissing(n cluster.Node) bool {
	return n.DesiredConfig == "" && (n.CurrentConfig != "" || n.State != "")
}

func troubledNodes(s *engine.State) (troubled []plan.TroubledNode) {
	for _, n := range platformOf(s).Nodes {
		if degraded(n) || desiredMissing(n) {
			troubled = append(troubled, plan.TroubledNode{Node: n, Host: hostIDOf(s, n)})
		}
	}
	return troubled
}

// reportNode reports a finding on a node in trouble.
func reportNode(r *engine.Report, t plan.TroubledNode, message string) {
	f := r.About(t.Node.Name, "%s", message)
	f.Host = t.Host
	if awaitsDrain(t.Node) {
		f.ByHand("No play helps until the drain ends: %s.", drainRemedy)
	}
}

// driftedFiles lists the node's files that differ from its current config, and
// reports whether they were looked at.
func driftedFiles(s *engine.State, n cluster.Node) (files []cluster.File, compared bool) {
	h := hostOf(s, n)
	if h == nil || h.Daemon.Config == "" || h.Daemon.Config != n.CurrentConfig {
		return nil, false
	}
	return h.Daemon.Drifted, true
}

// hasOwnFault reports whether the node is degraded for more than its missing annotation.
func hasOwnFault(s *engine.State, n cluster.Node) bool {
	files, _ := driftedFiles(s, n)
	return degraded(n) && (len(files) > 0 || !desiredMissing(n) || !blamesDesired(n))
}

// blamesDesired reports whether the daemon's reason is the missing annotation. A
// daemon that has just started names the annotation. One that was running takes
// the empty string for the config's name, and fails to find a config of that name.
func blamesDesired(n cluster.Node) bool {
	return strings.Contains(n.Reason, "desiredConfig annotation not found") ||
		strings.Contains(n.Reason, `machineconfiguration.openshift.io "" not found`)
}

// hasForcefile reports whether a forcefile waits on the node. A daemon that is stuck
// leaves it lying, and reboots as soon as any repair lets it go on.
func hasForcefile(s *engine.State, n cluster.Node) bool {
	h := hostOf(s, n)
	return h != nil && h.Daemon.Forced
}
