package probe

import (
	"context"
	_ "embed"
	"path"
	"slices"
	"strconv"
	"strings"
	"time"

	"muster/cluster"
	"muster/hostops/internal/script"
	"muster/internal/op"
)

//go:embed recheck.sh
var recheckScript string

// A Recheck is what a distribution adds to the recheck of a host.
type Recheck struct {
	// Folders are looked at with all that lies directly in them.
	Folders []string
	// API is the host's own API server, and is zero if it has none.
	API APIClient
	// Objects has the paths that [Distribution.ReadListing] needs, by the names of their answers.
	Objects map[string]string
}

// A baseline is what a recheck holds a host against, beside the host's facts.
type baseline struct {
	Recheck
	// since is when the probe began, by the host's clock.
	since     time.Time
	processes []cluster.StartID
	files     []string
	// loginUID spares a recheck the start of id.
	loginUID string
}

// baselineOf returns nil for a host that can only be probed again.
func (p *Prober) baselineOf(h *cluster.Host, found script.Answers, began time.Time) *baseline {
	d, _ := p.catalog.find(h.Distribution)
	if d.Recheck == nil || h.Vitals.Offset == nil || h.External != nil || h.Service.NeedsReload || h.Etcd.Access == cluster.AccessForward {
		return nil
	}
	b := &baseline{Recheck: d.Recheck(h, found), since: h.Vitals.Time.Add(-time.Since(began)), loginUID: found.Fact("elevating")}
	if h.Vitals.API != "" && b.API.URL == "" {
		return nil
	}
	for name := range found {
		if strings.HasSuffix(name, "-stat") || strings.HasPrefix(name, "stat-") {
			start, _ := ReadProcess(found, name)
			b.processes = append(b.processes, start)
		}
	}
	b.Folders = append(b.Folders, "/etc/systemd/system", path.Dir(script.UnfinishedRecord), "/run/muster")
	for _, c := range h.Vitals.Certificates {
		b.Folders = append(b.Folders, path.Dir(c.File))
	}
	b.files = []string{
		"/etc/hostname", "/etc/fstab", "/usr/lib/systemd/system", h.Shared.Source, h.Etcd.Settings.File, h.Etcd.Settings.InitialFile,
	}
	for _, setting := range h.Shared.Settings {
		b.files = append(b.files, setting.File)
	}
	for _, leftover := range h.Leftovers {
		b.files = append(b.files, path.Dir(leftover.Path))
	}
	if binary := h.K0s.Binary; binary != "" {
		b.files = append(b.files, binary, path.Dir(binary))
	}
	return b
}

// recentWrite is how lately a member must have written its database to pass without a request.
// It writes only what a quorum has committed, and Kubernetes renews some lease every second or two.
const recentWrite = 5 * time.Second

// Recheck reports whether a healthy host is still as the last probe found it.
// If so, it returns the earlier facts with the present clock and free space.
//
// It looks at the processes, at the times of the files, and at whether etcd still commits.
// If not, or with itsTurn, one curl also asks the member and the API server, and the listing is the present one.
func (p *Prober) Recheck(ctx context.Context, earlier cluster.Host, itsTurn bool) (_ cluster.Host, _ cluster.Listing, unchanged bool) {
	if p.baseline == nil {
		return earlier, cluster.Listing{}, false
	}
	// The probe that follows a failure has the whole timeout.
	ctx, cancel := context.WithTimeout(ctx, 2*p.session.Dialer.CommandLimit())
	defer cancel()
	requests := p.baseline.requests(&earlier)
	began := time.Now()
	found, failure := p.session.Read(ctx, p.baseline.job(&earlier, itsTurn, requests, p.session.Dialer.CommandSeconds()))
	now := earlier
	if failure != nil || !p.baseline.holds(&now, requests, found, Trip{began, time.Now()}) {
		p.logger.Debug("host has changed", "host", earlier.ID)
		return earlier, cluster.Listing{}, false
	}
	return now, p.catalog.ReadListing(now, found), true
}

func (b *baseline) job(h *cluster.Host, itsTurn bool, requests requests, limit int) script.Job {
	var pids, mounts []string
	for _, fs := range h.Vitals.FileSystems {
		mounts = append(mounts, fs.Mount)
	}
	for _, start := range b.processes {
		pids = append(pids, op.PIDOf(start))
	}
	lines := func(list []string) string {
		return strings.Join(slices.Compact(slices.Sorted(slices.Values(list))), "\n")
	}
	inputs := script.Inputs{
		"limit": strconv.Itoa(limit), "repeatable": script.Yes(true), "login_uid": b.loginUID,
		"pids": lines(pids), "files": lines(b.files), "folders": lines(b.Folders), "mounts": strings.Join(mounts, "\n"),
		"written_file": path.Join(h.Etcd.DataDir, "member/snap/db"), "write_seconds": strconv.Itoa(int(recentWrite.Seconds())),
		"its_turn": script.Yes(itsTurn),
	}
	if h.K0s.KeepsNoMember() {
		// Nothing on the host shows that a database elsewhere takes writes.
		inputs["written_file"], inputs["its_turn"] = "/", script.Yes(true)
	}
	return script.Job{
		Inputs: inputs, Commands: script.Commands{"send_requests": requests.curl()},
		Privileged: HelpersScript + recheckScript,
	}
}

// largestClockStep is the most that a clock may have been set since the probe. A file's time shows nothing after a larger step back.
const largestClockStep = time.Second

// holds brings the host's clock and free space up to date, and reports whether the rest is as it was.
func (b *baseline) holds(h *cluster.Host, asked requests, found script.Answers, trip Trip) bool {
	var now cluster.Vitals
	readClock(&now, found, trip)
	if now.Offset == nil || now.Offset.AtMost < h.Vitals.Offset.AtLeast-largestClockStep || !updateFreeSpace(&h.Vitals, found) {
		return false
	}
	h.Vitals.Time, h.Vitals.Offset = now.Time.UTC().Truncate(time.Millisecond), now.Offset
	hasEnded := func(start cluster.StartID) bool {
		name := "process-" + op.PIDOf(start)
		again, _ := ReadProcess(found, name)
		return again != start || isStopped(found, name)
	}
	isNewer := func(ctime string) bool {
		seconds, err := strconv.ParseInt(ctime, 10, 64)
		return err != nil || seconds >= b.since.Add(-largestClockStep).Unix()
	}
	return found.Fact("hostname") == h.Hostname && !slices.ContainsFunc(b.processes, hasEnded) &&
		!slices.ContainsFunc(strings.Split(string(found["changed"].Stdout), "\n"), isNewer) &&
		(!found.Has("replies") || asked.agreeWith(h, found))
}

// updateFreeSpace reports whether the mounts are still the same.
func updateFreeSpace(v *cluster.Vitals, found script.Answers) bool {
	rows := dfRows(found, "blocks")
	v.FileSystems = slices.Clone(v.FileSystems)
	for i := range v.FileSystems {
		fs := &v.FileSystems[i]
		if len(rows) != len(v.FileSystems) || rows[i].mount != fs.Mount {
			return false
		}
		fs.Size, fs.Free = rows[i].total<<10, rows[i].free<<10
	}
	return true
}
