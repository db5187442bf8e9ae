package plays

import (
	"cmp"
	"fmt"
	"strings"

	"muster/cluster"
)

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

func (r *roll) troubled() []TroubledNode {
	var troubled []TroubledNode
	for _, n := range r.nodes() {
		if degraded(n) || desiredMissing(n) {
			troubled = append(troubled, TroubledNode{n, cmp.Or(r.hostOf(n), &cluster.Host{}).ID})
		}
	}
	return troubled
}

// drifted lists the node's files that differ from its current config, and
// reports whether they were looked at.
func (r *roll) drifted(n cluster.Node) (files []cluster.File, known bool) {
	h := r.hostOf(n)
	if h == nil || h.Daemon.Config == "" || h.Daemon.Config != n.CurrentConfig {
		return nil, false
	}
	return h.Daemon.Drifted, true
}

// ownFault reports whether the node is degraded for more than its missing annotation.
func (r *roll) ownFault(n cluster.Node) bool {
	files, _ := r.drifted(n)
	return degraded(n) && (len(files) > 0 || !desiredMissing(n) || !blamesDesired(n))
}

// blamesDesired reports whether the daemon's reason is the missing annotation. A
// daemon that has just started names the annotation. One that was running takes
// the empty string for the config's name, and fails to find a config of that name.
func blamesDesired(n cluster.Node) bool {
	return strings.Contains(n.Reason, "desiredConfig annotation not found") ||
		strings.Contains(n.Reason, `machineconfiguration.openshift.io "" not found`)
}

func (r *roll) platformFindings() []Finding {
	var found []Finding
	if r.guardLifted() {
		found = append(found, r.finding(QuorumGuardOff, string(r.obs.Name), "the etcd operator's quorum guard is off, and muster's note of its previous value is there"))
	}
	for _, t := range r.troubled() {
		add := func(code Code, message string) {
			f := r.finding(code, t.Node.Name, message)
			f.Host = t.Host
			if awaitsDrain(t.Node) {
				f.Command = ""
				f.Remedy = "No play helps until the drain ends: " + drainRemedy + "."
			}
			found = append(found, f)
		}
		if desiredMissing(t.Node) {
			add(MachineConfigDesiredMissing, fmt.Sprintf("the node has no desiredConfig; its currentConfig is %s", cmp.Or(t.Node.CurrentConfig, "missing too")))
		}
		if r.ownFault(t.Node) {
			add(MachineConfigDegraded, r.describeDegraded(t.Node))
		}
	}
	return found
}

func (r *roll) describeDegraded(n cluster.Node) string {
	message := fmt.Sprintf("the daemon is %s: %s", n.State, cmp.Or(n.Reason, "it gives no reason"))
	if awaitsDrain(n) {
		message += "; " + describeDrain(n)
	}
	files, known := r.drifted(n)
	for _, file := range files {
		message += fmt.Sprintf("; %s %s", file.Path, file.Difference)
	}
	if !known {
		message += "; its files were not compared"
	}
	return message
}
