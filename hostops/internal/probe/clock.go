package probe

import (
	"strconv"
	"strings"
	"time"

	"muster/cluster"
	"muster/hostops/internal/script"
)

// A Trip is when a probe was sent, and when its answer was back, by muster's clock.
type Trip struct{ Sent, Back time.Time }

// readClock gives the time in the host's own zone, in which OpenRC's logs are written.
//
// Take a probe that is sent at 10.0, runs for 0.5 s, and is back at 10.8. Its last
// act is to read the clock, which was therefore between 10.5 and 10.8. If that
// said 14.6, the host is ahead by 3.8 to 4.1 s.
func readClock(v *cluster.Vitals, found script.Answers, trip Trip) {
	v.Time = trip.Back
	fields := append(strings.Fields(found.Fact("clock")), "", "", "")
	seconds, err := strconv.ParseInt(fields[0], 10, 64)
	if err != nil {
		v.NotChecked = append(v.NotChecked, "the clock, since `date` did not work")
		return
	}
	// BusyBox prints no nanoseconds.
	var coarseness time.Duration
	nanoseconds, err := strconv.ParseInt(fields[2], 10, 64)
	if err != nil {
		coarseness = time.Second
	}
	v.Time = time.Unix(seconds, nanoseconds)
	if zone, err := time.Parse("-0700", fields[1]); err == nil {
		_, offset := zone.Zone()
		v.Time = v.Time.In(time.FixedZone("", offset))
	}
	ran := max(0, uptime(found, "uptime-at-end")-uptime(found, "uptime")-tick)
	v.Offset = &cluster.ClockOffset{AtLeast: v.Time.Sub(trip.Back), AtMost: v.Time.Sub(trip.Sent) - ran + coarseness}
}

// tick is the unit of the kernel's times.
const tick = 10 * time.Millisecond

func uptime(found script.Answers, name string) time.Duration {
	seconds, _, _ := strings.Cut(found.Fact(name), " ")
	d, _ := time.ParseDuration(seconds + "s")
	return d
}

// ReadProcess reads the fact that holds a /proc/PID/stat. The start is empty if there is none.
func ReadProcess(found script.Answers, name string) (start cluster.StartID, age time.Duration) {
	// The line is "PID (NAME) ...". The twentieth field after the name is the start, in ticks since boot.
	stat := found.Fact(name)
	pid, _, _ := strings.Cut(stat, " ")
	fields := strings.Fields(stat[strings.LastIndex(stat, ")")+1:])
	if len(fields) < 20 {
		return "", 0
	}
	ticks, _ := strconv.Atoi(fields[19])
	now := max(uptime(found, "uptime"), uptime(found, "uptime-at-end"))
	return cluster.StartID(pid + "@" + fields[19]), max(0, now-time.Duration(ticks)*tick)
}

// isStopped reports whether a signal has stopped the process of a /proc/PID/stat.
func isStopped(found script.Answers, name string) bool {
	return strings.Contains(found.Fact(name), ") T ")
}
