package etcd

import (
	"fmt"
	"time"

	"muster/cluster"
	"muster/internal/plan"
	"muster/plays/internal/engine"
	"muster/plays/internal/view"
)

func init() {
	part.AddChecks(engine.Check{
		Code:     "clock-skew",
		Severity: plan.Warning,
		Rank:     9,
		Latent:   true,
		Summary:  "a controller's clock differs from the others'",
		Meaning: "It differs from most of them by more than a second, after allowing for the network delay. The finding is " +
			"critical from five minutes on, because new certificates and tokens are then not valid on the other hosts.",
		Cure: "Have the host take its time from NTP.",
		Find: findSkewedClocks,
	})
}

const (
	// etcd itself warns of a peer's clock from one second on.
	clockTolerance = time.Second
	// backdating is how far k0s sets a certificate's start date into the past.
	backdating = 5 * time.Minute
)

func findSkewedClocks(r *engine.Report) {
	for _, h := range r.Examined() {
		skew := r.ClockSkew(h, clockTolerance)
		if skew == 0 {
			continue
		}
		f := r.AboutHost(h, "the clock of %s is at least %s", view.NameOf(h), describeSkew(skew, "the other controllers'"))
		f.ByHand("Have %s take its time from NTP.", view.NameOf(h))
		if skew.Abs() >= backdating {
			f.Severity = plan.Critical
		}
	}
}

func describeSkew(skew time.Duration, from string) string {
	if skew < 0 {
		return fmt.Sprintf("%s behind %s", view.Span(skew), from)
	}
	return fmt.Sprintf("%s ahead of %s", view.Span(skew), from)
}

// clockFault says why the certificates that the host issues would have wrong dates, or is empty.
// The clock of the operator's machine may be wrong too, so it counts only if it differs by over a day.
func clockFault(s *engine.State, h *cluster.Host) string {
	if skew := s.ClockSkew(h, backdating); skew != 0 {
		return "it is " + describeSkew(skew, "the other controllers'")
	}
	if offset := h.Vitals.Offset; offset != nil && offset.AtLeast.Abs() > 24*time.Hour {
		return "it is " + describeSkew(offset.AtLeast, "that of the machine on which muster runs")
	}
	return ""
}
