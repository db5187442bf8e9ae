package view

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/dustin/go-humanize"

	"muster/cluster"
)

// Count writes "1 voter" or "2 voters".
func Count(n int, noun string) string {
	if n == 1 {
		return "1 " + noun
	}
	return fmt.Sprintf("%d %ss", n, noun)
}

// NameOf gives the hostname with the inventory's address, since hostnames may repeat.
func NameOf(h *cluster.Host) string {
	if h.Hostname == "" || h.Hostname == string(h.ID) {
		return string(h.ID)
	}
	return fmt.Sprintf("%s (%s)", h.Hostname, h.ID)
}

// WhyUnread gives the failure of a host in brackets, to follow a sentence. It is empty if there is none.
func WhyUnread(h *cluster.Host) string {
	if h == nil || h.Failure == nil {
		return ""
	}
	return fmt.Sprintf(" (%v)", h.Failure)
}

// HostList names some hosts by their addresses, in order.
func HostList(hosts []*cluster.Host) string {
	names := make([]string, len(hosts))
	for i, h := range hosts {
		names[i] = string(h.ID)
	}
	slices.Sort(names)
	return strings.Join(names, ", ")
}

// Bytes writes a size such as "32 MiB".
func Bytes(n int64) string { return humanize.IBytes(uint64(max(0, n))) }

// Date writes a time to the minute.
func Date(t time.Time) string { return t.UTC().Format("2006-01-02 15:04 UTC") }

// Since completes "every write". A bare snapshot may show no time.
func Since(file *cluster.Snapshot) string {
	if file.Time.IsZero() {
		return fmt.Sprintf("after revision %d, which is of an unknown time,", file.Revision)
	}
	return "since " + Date(file.Time)
}

// Span writes a length of time in its largest unit, without a sign.
func Span(d time.Duration) string {
	const day = 24 * time.Hour
	switch d = d.Abs(); {
	case d >= 2*day:
		return Count(int(d/day), "day")
	case d >= 2*time.Hour:
		return Count(int(d/time.Hour), "hour")
	case d >= 2*time.Minute:
		return Count(int(d/time.Minute), "minute")
	}
	return d.Round(100 * time.Millisecond).String()
}
