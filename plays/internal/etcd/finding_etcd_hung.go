package etcd

import (
	"fmt"

	"muster/cluster"
	"muster/internal/plan"
	"muster/plays/internal/engine"
	"muster/plays/internal/view"
)

const codeHung plan.Code = "etcd-hung"

func init() {
	part.AddChecks(engine.Check{
		Code:     codeHung,
		Severity: plan.Critical,
		Rank:     16,
		Summary:  "etcd has a process that answers nothing",
		Meaning: "A signal has stopped it, or it takes connections at its peer port and answers none, five minutes or more after its " +
			"start. Nothing restarts it by itself, since it has not ended.",
		Cure: "Kill the process, which is then started again on the same data. If it cannot be killed, look at the disk.",
		Play: plan.Restart,
		Find: findHung,
	})
}

func findHung(r *engine.Report) {
	for _, h := range r.Examined() {
		if r.IsHung(h) {
			f := r.AboutHost(h, "%s", describeHung(h))
			f.Explains = true
			// Without a member list, the finding has no member ID. restart then takes every hung member, and no other.
			f.Request.Host = ""
			f.Request.Member = f.MemberID
		}
	}
}

func describeHung(h *cluster.Host) string {
	if h.Vitals.Process.Frozen {
		return fmt.Sprintf("the process of etcd on %s is stopped by a signal, so it holds its ports and answers nothing", view.NameOf(h))
	}
	return fmt.Sprintf("etcd on %s is hung: it takes connections, and answers neither a client nor a peer", view.NameOf(h))
}
