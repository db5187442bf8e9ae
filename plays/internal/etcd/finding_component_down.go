package etcd

import (
	"slices"

	"muster/cluster"
	"muster/internal/plan"
	"muster/plays/internal/engine"
	"muster/plays/internal/view"
)

// ComponentCheck is for the distributions whose probe looks for these two programs.
var ComponentCheck = engine.Check{
	Code:     "component-down",
	Severity: plan.Warning,
	Rank:     43,
	Symptom:  true,
	Summary:  "a controller's scheduler or controller manager does not run",
	Meaning: "The API server beside it is ready, and it has not stayed up in the 45 seconds that an audit waits. " +
		"One that k0s is told to leave out is not looked for. The finding is critical if it runs on no controller.",
	Cure: "Read its log, and mend what that names. The kubelet then starts it. k0s must be restarted to take other flags.",
	Find: findStoppedComponents,
}

func findStoppedComponents(r *engine.Report) {
	for _, h := range r.Examined() {
		if view.ComponentsAreNew(h) {
			continue
		}
		for _, stopped := range view.StoppedComponents(h) {
			f := r.AboutHost(h, "%s", DescribeStopped(h, stopped))
			switch kubelet := h.Pod.Kubelet; {
			case h.Distribution == cluster.K0s:
				f.ByHand("On %s, look for the errors of %s in %s, and mend what they name. After an edit of k0s.yaml, run `%s`.",
					view.NameOf(h), stopped.Program, logOf(h), r.Command(plan.Request{Play: plan.Restart}))
			case !kubelet.Active && kubelet.Init != "":
				f.ByHand("Run `systemctl start kubelet` on %s.", view.NameOf(h))
			default:
				f.ByHand("On %s, read the log in /var/log/pods/kube-system_%s-*, and `journalctl -u kubelet`. Mend what they name.",
					view.NameOf(h), stopped.Program)
			}
			if failsOnEveryController(r.State, stopped.Program) {
				f.Severity = plan.Critical
			}
		}
	}
}

// DescribeStopped quotes the program's last words, if its log has any.
func DescribeStopped(h *cluster.Host, stopped cluster.Exit) string {
	text := stopped.Program + " does not run on " + view.NameOf(h)
	if stopped.Line != "" {
		text += ": " + stopped.Line
	}
	return text
}

// failsOnEveryController reports whether no host is left that may run a program of the control plane.
func failsOnEveryController(s *engine.State, program string) bool {
	return !slices.ContainsFunc(s.Controllers(), func(h *cluster.Host) bool {
		// Only a node of an external etcd is read without being asked for its API server.
		hasNoAPI := view.WasRead(h) && h.Vitals.API == ""
		isStopped := slices.ContainsFunc(h.Vitals.Stopped, func(e cluster.Exit) bool { return e.Program == program })
		return !hasNoAPI && !s.NoMemberOn(h) && !isStopped && !slices.Contains(h.Pod.BadManifests, program)
	})
}
