package view

import (
	"slices"
	"time"

	"muster/cluster"
)

// Examined lists the controllers whose vitals were read, and that may be members. It is empty for a saved observation
// without vitals, so the checks of vitals add no findings to one.
func (v *View) Examined() []*cluster.Host {
	return slices.DeleteFunc(v.Controllers(), func(h *cluster.Host) bool {
		return !WasRead(h) || h.Vitals.Time.IsZero() || v.NoMemberOn(h) || v.IsForeign(h) && !v.Contested
	})
}

// Certificates lists those of a host's certificates that fit, the first to end first.
func Certificates(h *cluster.Host, fits func(cluster.Certificate) bool) []cluster.Certificate {
	var fitting []cluster.Certificate
	for _, c := range h.Vitals.Certificates {
		if fits(c) {
			fitting = append(fitting, c)
		}
	}
	slices.SortStableFunc(fitting, func(a, b cluster.Certificate) int { return a.NotAfter.Compare(b.NotAfter) })
	return fitting
}

// RenewableCerts lists the leaf certificates that the host can issue again, the first to expire first.
func RenewableCerts(h *cluster.Host) []cluster.Certificate {
	return Certificates(h, func(c cluster.Certificate) bool { return c.Renewable })
}

// ValidAt reports whether a time is within the certificate's dates.
func ValidAt(c cluster.Certificate, t time.Time) bool {
	return !t.Before(c.NotBefore) && !t.After(c.NotAfter)
}

// Unusable reports whether a certificate with one of the uses is out of date, by the host's own clock.
func Unusable(h *cluster.Host, uses ...cluster.CertUse) bool {
	return slices.ContainsFunc(h.Vitals.Certificates, func(c cluster.Certificate) bool {
		return slices.Contains(uses, c.Use) && !ValidAt(c, h.Vitals.Time)
	})
}

// EtcdCertsUnusable reports whether the host's etcd can make no new connection to a peer, or take none from a client.
func EtcdCertsUnusable(h *cluster.Host) bool {
	return Unusable(h, cluster.CertEtcdPeer, cluster.CertEtcdServer, cluster.CertEtcdClient)
}

// ClockSkew is how far a host's clock is at least ahead of the others, or behind if negative.
// It is 0 if the clock may agree with more than half of the clocks, its own among them.
//
//	h1 0, h2 0, h3 +40 s    h3 is 40 s ahead. h1 and h2 agree with two of three.
//	h1 0, h2 +40 s          Each is 40 s from the other, and nothing says which is right.
//	h1 0, h2 -1 to +3 s     h2 took 4 s to answer, so it may agree.
func (v *View) ClockSkew(h *cluster.Host, tolerance time.Duration) (skew time.Duration) {
	own := h.Vitals.Offset
	clocks, agreeing := 0, 0
	for _, other := range v.Examined() {
		theirs := other.Vitals.Offset
		if own == nil || theirs == nil {
			continue
		}
		clocks++
		gap := max(0, own.AtLeast-theirs.AtMost) + min(0, own.AtMost-theirs.AtLeast)
		if gap.Abs() <= tolerance {
			agreeing++
		} else if skew == 0 || gap.Abs() < skew.Abs() {
			skew = gap
		}
	}
	if 2*agreeing > clocks {
		return 0
	}
	return skew
}

// HasAlarm reports whether etcd has raised an alarm of that kind, for any member.
func (v *View) HasAlarm(kind cluster.AlarmKind) bool {
	return slices.ContainsFunc(v.Alarms, func(a cluster.Alarm) bool { return a.Kind == kind })
}
