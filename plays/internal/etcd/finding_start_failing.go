package etcd

import (
	"slices"

	"muster/cluster"
	"muster/internal/plan"
	"muster/plays/internal/engine"
	"muster/plays/internal/view"
)

func init() {
	part.AddChecks(engine.Check{
		Code:     "start-failing",
		Severity: plan.Critical,
		Rank:     21,
		Summary:  "k0s, etcd or kine fails at every start",
		Meaning: "The finding quotes the line of the log that says why. Of a program that is killed, it says whether that was for " +
			"lack of memory. Otherwise muster does not know the cause, and does not guess. A restart alone will end the same way.",
		Cure: "Mend what the line names. The whole log is in the journal, or in `muster audit --bundle`.",

		ForbidsReboot: engine.OfItsHost,
		Find:          findFailingStarts,
	})
}

func findFailingStarts(r *engine.Report) {
	for _, h := range r.Examined() {
		cause := r.CauseOn(h)
		// An invalid file and a certificate's dates have findings of their own.
		outOfDate := slices.ContainsFunc(h.Vitals.Certificates, func(c cluster.Certificate) bool { return !view.ValidAt(c, h.Vitals.Time) })
		rejected := h.K0s.Config.Invalid && h.Vitals.Exit.Program == "k0s"
		if cause == view.UnknownCause && !rejected || cause == view.BadCertificate && !outOfDate {
			f := r.AboutHost(h, "%s", view.DescribeExit(h))
			f.Explains = true
			switch exit := h.Vitals.Exit; {
			case exit.ForMemory != "":
				f.ByHand("Give %s more memory, raise the limit of its service or pod, or stop what else uses memory there.", view.NameOf(h))
			case exit.Killed:
				f.ByHand("Find what sends the signal on %s, such as a watchdog, a security agent or a script.", view.NameOf(h))
			default:
				f.ByHand("Mend what that line names on %s, where %s has the rest.", view.NameOf(h), logOf(h))
			}
			thenStart(r, f)
		}
	}
}
