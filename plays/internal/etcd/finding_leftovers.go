package etcd

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"

	"muster/cluster"
	"muster/internal/plan"
	"muster/plays/internal/engine"
	"muster/plays/internal/view"
)

const codeLeftovers plan.Code = "leftovers"

func init() {
	part.AddChecks(engine.Check{
		Code:     codeLeftovers,
		Severity: plan.Info,
		Rank:     270,
		Latent:   true,
		Summary:  "a host has files that muster has saved or set aside",
		Meaning: "Plays delete nothing, so that there is a way back. Old data and snapshots hold every Secret, and take room from etcd. " +
			"It is a warning once one is 30 days old, or if the disk that it lies on is low.",
		Cure: "Once you no longer need them to go back, delete them with the play cleanup. It takes those older than 7 days, " +
			"and with --older-than 0 all.",
		Play: plan.Cleanup,
		Find: findLeftovers,
	})
}

const forgottenAfter = 30 * 24 * time.Hour

func findLeftovers(r *engine.Report) {
	for i := range r.Obs.Hosts {
		h := &r.Obs.Hosts[i]
		if len(h.Leftovers) == 0 {
			continue
		}
		oldest := slices.MinFunc(h.Leftovers, func(a, b cluster.Leftover) int { return a.Time.Compare(b.Time) })
		f := r.AboutHost(h, "%s has %s; the oldest is of %s", view.NameOf(h), describeLeftovers(h.Leftovers), view.Date(oldest.Time))
		f.Request = plan.Request{Play: plan.Cleanup}
		if oldest.Age() > forgottenAfter {
			f.Severity = plan.Warning
		}
		if slices.ContainsFunc(h.Vitals.FileSystems, func(fs cluster.FileSystem) bool {
			return roomOn(fs, view.DatabaseSize(h)) != "" && len(leftoversOn(h, fs)) > 0
		}) {
			f.Severity = plan.Warning
			f.Request.OlderThan = new(time.Duration(0))
			f.OnlyIf = "even the newest can go"
		}
	}
}

func leftoversOn(h *cluster.Host, fs cluster.FileSystem) []cluster.Leftover {
	return slices.DeleteFunc(slices.Clone(h.Leftovers), func(l cluster.Leftover) bool {
		return !strings.HasPrefix(l.Path, strings.TrimSuffix(fs.Mount, "/")+"/")
	})
}

// describeLeftovers names the largest few.
func describeLeftovers(all []cluster.Leftover) string {
	const most = 3
	var total int64
	var shown []string
	for _, l := range slices.SortedStableFunc(slices.Values(all), func(a, b cluster.Leftover) int { return cmp.Compare(b.Size, a.Size) }) {
		total += l.Size
		if len(shown) < most {
			shown = append(shown, l.Path)
		}
	}
	if len(all) > most {
		shown = append(shown, fmt.Sprintf("and %d more", len(all)-most))
	}
	return fmt.Sprintf("%s in %s of muster (%s)", view.Bytes(total), view.Count(len(all), "leftover"), strings.Join(shown, ", "))
}
