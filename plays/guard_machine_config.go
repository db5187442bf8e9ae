package plays

import (
	"cmp"
	"fmt"
	"slices"

	"al.essio.dev/pkg/shellescape"

	"muster/cluster"
)

// configsAreSound wants the node's configs to exist, and its disk to be on the
// current one. After half an update, every new file would pass for drift.
func (r *roll) configsAreSound(n cluster.Node) Decision {
	if h := r.hostOf(n); h != nil && cmp.Or(h.Daemon.Config, n.CurrentConfig) != n.CurrentConfig {
		return refuse(RefusedNoCure, "read the daemon's log there, and finish or undo that update by hand",
			"refusing to repair %s: an update stopped halfway, with %s on its disk and %q as its currentConfig", n.Name, h.Daemon.Config, n.CurrentConfig)
	}
	for _, name := range []string{n.CurrentConfig, cmp.Or(n.DesiredConfig, n.CurrentConfig)} {
		if !r.platform().Configs[name] {
			return refuse(RefusedNoCure, "point the node's annotations at a rendered config that exists",
				"refusing to repair %s: its machine config %q is not known to exist", n.Name, name).briefly()
		}
	}
	return proceed()
}

// forced reports whether a forcefile waits on the node. A daemon that is stuck
// leaves it lying, and reboots as soon as any repair lets it go on.
func (r *roll) forced(n cluster.Node) bool {
	h := r.hostOf(n)
	return h != nil && h.Daemon.Forced
}

func refuseForDrain(n cluster.Node) Decision {
	return refuse(RefusedBusy, drainRemedy, "refusing to repair %s: %s", n.Name, describeDrain(n))
}

// mayTouchNode guards every change to a node, and returns the node as it is now.
func (r *roll) mayTouchNode(step Step) (cluster.Node, Decision) {
	n, there := r.node(step.Resource)
	switch {
	case r.platform() == nil:
		return n, refuse(RefusedUnseen, "bring it back first", "refusing to repair %s: OpenShift's API does not answer", step.Resource).briefly()
	case !there:
		return n, refuse(RefusedDrift, "make a new plan", "%s is gone, or is another node now", step.Resource)
	case !degraded(n) && !desiredMissing(n):
		return n, done("the daemon is no longer stuck")
	case awaitsDrain(n) && !drainFailed(n) && step.Action == ActionForceReboot:
		// The daemon deletes the forcefile before it drains, and stays Degraded until it has rebooted.
		return n, done("the daemon has begun to apply the config")
	case awaitsDrain(n):
		return n, refuseForDrain(n)
	case n.CurrentConfig != step.Config || !step.Reboot && step.Action == ActionRestoreFile && cmp.Or(n.DesiredConfig, step.Config) != step.Config:
		return n, refuse(RefusedDrift, "make a new plan", "%s has been given another config since the plan was made", step.Resource)
	case r.forced(n) && !step.Reboot:
		return n, refuse(RefusedDrift, "remove it, or make a new plan", "%s has been given a forcefile since the plan was made, and would reboot", step.Resource)
	case n.Master && r.hostOf(n) == nil:
		return n, refuse(RefusedUnseen, "let muster reach that host", "refusing to repair %s: a forcefile on this master cannot be ruled out", step.Resource).briefly()
	case step.Action != ActionRestoreDesired && cmp.Or(r.hostOf(n), &cluster.Host{}).ID != step.Host:
		return n, refuse(RefusedUnseen, "let muster reach that host, or make a new plan", "%s was not found on %s", step.Resource, step.Host).briefly()
	}
	if d := r.configsAreSound(n); d.Ruling != Go || !step.Reboot {
		return n, d
	}
	return n, r.mayReboot(n, step)
}

// mayReboot keeps to one node at a time, and puts a master behind the quorum guard.
func (r *roll) mayReboot(n cluster.Node, step Step) Decision {
	if other, busy := r.findNode(func(other cluster.Node) bool { return other.Name != n.Name && working(other) }); busy {
		return refuse(RefusedBusy, "wait until that node is Done", "refusing to reboot %s: the daemon is %s on %s", n.Name, other.State, other.Name).briefly()
	}
	if other, forced := r.findNode(func(other cluster.Node) bool { return other.Name != n.Name && r.forced(other) }); forced {
		return refuse(RefusedBusy, "repair that node first, or remove its forcefile",
			"refusing to reboot %s: %s has a forcefile, and may reboot at any moment", n.Name, other.Name).briefly()
	}
	if other, draining := r.findNode(func(other cluster.Node) bool { return other.Name != n.Name && awaitsDrain(other) }); draining {
		return refuse(RefusedBusy, "see that drain through first",
			"refusing to reboot %s: %s waits for a drain, and may reboot as soon as that ends", n.Name, other.Name).briefly()
	}
	if m := cmp.Or(r.memberOn(r.hostOf(n)), r.first(func(m *member) bool { return m.livesOnNode(n) })); m != nil && !m.Learner {
		return r.mayStop(m, step.Outage)
	}
	return proceed()
}

func (r *roll) driftedFile(step Step) (file cluster.File, drifted, known bool) {
	n, _ := r.node(step.Resource)
	files, known := r.drifted(n)
	if i := slices.IndexFunc(files, func(f cluster.File) bool { return f.Path == step.Path }); i >= 0 {
		return files[i], true, known
	}
	return cluster.File{}, false, known
}

func judgeRestoreFile(r *roll, step Step) Decision {
	_, d := r.mayTouchNode(step)
	switch file, drifted, known := r.driftedFile(step); {
	case known && !drifted:
		return done("the file is as the config has it")
	case d.Ruling != Go:
	case !known:
		return refuse(RefusedUnseen, "apply again", "refusing to write %s: it could not be compared with the config", step.Path).briefly()
	case !slices.Equal(file.Diff, step.Diff):
		return refuse(RefusedDrift, "make a new plan", "%s has been edited since the plan was reviewed", step.Path)
	}
	return d
}

func pendingRestoreFile(r *roll, step Step) string {
	n, there := r.node(step.Resource)
	_, drifted, known := r.driftedFile(step)
	return r.pendingOnPlatform(known && !drifted || there && !degraded(n) && !desiredMissing(n), step.Path+" is not seen to be right")
}

func restoreFileCommand(_ *roll, step Step) string {
	return fmt.Sprintf("# write %s as %s has it, keeping the old one beside it as a hidden file", shellescape.Quote(step.Path), step.Config)
}

func judgeRestoreDesired(r *roll, step Step) Decision {
	n, d := r.mayTouchNode(step)
	if n.DesiredConfig != "" {
		return done("the node has a desiredConfig")
	}
	return d
}

func pendingRestoreDesired(r *roll, step Step) string {
	n, _ := r.node(step.Resource)
	return r.pendingOnPlatform(n.DesiredConfig != "", "the node has no desiredConfig")
}

// restoreDesiredArgs lacks --overwrite, so that a value set meanwhile stands.
func restoreDesiredArgs(_ *roll, step Step) []string {
	return []string{"annotate", "node/" + step.Resource.Name, "machineconfiguration.openshift.io/desiredConfig=" + step.Config}
}

func judgeForceReboot(r *roll, step Step) Decision {
	if h := r.obs.Host(step.Host); h != nil && h.Failure == nil && (h.Daemon.Forced || h.Daemon.Boot != step.Start) {
		return done("the node has been forced, or has rebooted, since the plan was made")
	}
	step.Reboot = true
	_, d := r.mayTouchNode(step)
	return d
}

func forceRebootCommand(*roll, Step) string { return "touch /run/machine-config-daemon-force" }

func pendingNode(r *roll, step Step) string {
	n, _ := r.node(step.Resource)
	if awaitsDrain(n) {
		return fmt.Sprintf("on %s, %s", n.Name, describeDrain(n))
	}
	for _, id := range step.Awaits {
		switch h := r.obs.Host(id); {
		case h == nil || h.Failure != nil || !n.Ready:
			return fmt.Sprintf("%s is not back", id)
		case step.Start != "" && h.Daemon.Forced:
			return "the daemon has not taken the forcefile"
		case step.MemberID != 0 && (r.member(step.MemberID) == nil || r.member(step.MemberID).health != cluster.Healthy):
			return fmt.Sprintf("the member on %s is not healthy", id)
		}
	}
	return r.pendingOnPlatform(n.State == cluster.DaemonDone && n.DesiredConfig == n.CurrentConfig,
		fmt.Sprintf("the daemon is %s on %s: %s", n.State, step.Resource.Name, n.Reason))
}
