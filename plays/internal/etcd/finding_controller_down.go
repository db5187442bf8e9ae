package etcd

import (
	"fmt"

	"muster/cluster"
	"muster/internal/plan"
	"muster/plays/internal/engine"
	"muster/plays/internal/view"
)

func init() {
	part.AddChecks(engine.Check{
		Code:     plan.ControllerDown,
		Severity: plan.Critical,
		Rank:     101,
		Symptom:  true,
		Summary:  "a controller without an etcd member of its own is stopped",
		Meaning:  "k0s is set to kine or to an external etcd, and is stopped or does not get through its start.",
		Cure:     "Start k0s on that host.",
		Play:     plan.Repair,
		Find:     findDownControllers,
	})
}

func findDownControllers(r *engine.Report) {
	// View.Controllers would leave out a controller that is listed beside the hosts of its external etcd.
	for i := range r.Obs.Hosts {
		h := &r.Obs.Hosts[i]
		if !view.IsDown(h) {
			continue
		}
		f := r.AboutHost(h, "%s", DescribeDownController(h))
		switch {
		case h.Unfinished != nil:
			f.ByHand("Start nothing. See %s, which comes first.", codeRunUnfinished)
		case h.Service.Init == "":
			f.ByHand("Start k0s on %s by hand, since it has no service there.", view.NameOf(h))
		case len(r.Memberless) == 0:
			f.ByHand("Run `%s` on %s.", serviceOpOf(h).Restart(), view.NameOf(h))
		}
	}
}

// DescribeDownController says whether k0s is stopped or fails to start, on a host for which [view.IsDown] is true.
func DescribeDownController(h *cluster.Host) string {
	text := fmt.Sprintf("k0s is stopped on %s", view.NameOf(h))
	if h.Service.Active {
		text = fmt.Sprintf("k0s does not get through its start on %s", view.NameOf(h))
	}
	return text + DescribeLastExit(h)
}

// DescribeLastExit is a clause with the last line that the host's controller has logged.
// It is empty if the controller fails at every start, since another finding then quotes that line.
func DescribeLastExit(h *cluster.Host) string {
	if exit := h.Vitals.Exit; exit.Line != "" && view.CauseOf(h) == view.NotFailing {
		return fmt.Sprintf("; %s last ended with: %s", exit.Program, exit.Line)
	}
	return ""
}
