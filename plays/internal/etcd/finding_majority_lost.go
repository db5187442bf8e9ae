package etcd

import (
	"fmt"
	"slices"
	"strings"

	"muster/cluster"
	"muster/internal/plan"
	"muster/plays/internal/engine"
	"muster/plays/internal/view"
)

const MajorityLost plan.Code = "majority-lost"

func init() {
	part.AddChecks(engine.Check{
		Code:     MajorityLost,
		Severity: plan.Critical,
		Rank:     2,
		Summary:  "most voters have lost their data",
		Meaning: "So many voters' hosts were seen without their data, or with damaged data, that no start brings a quorum back. " +
			"A host that is only out of reach does not count. The finding names the survivor with the newest log.",
		Cure: "Protect the newest survivor: do not reset, wipe or reinstall it. Then found a new cluster from its data.",
		Play: plan.Recover,

		ForbidsReboot: engine.OfItsHost,
		Find:          findMajorityLost,
	})
}

func findMajorityLost(r *engine.Report) {
	loss := r.Loss()
	if !loss.OfMajority() {
		return
	}
	newest := loss.Survivors[0]
	f := r.AboutCluster("%s", DescribeLoss(loss))
	f.Host = newest.ID
	f.ComesFirst = true
	f.Remedy = whatToProtect(r.State, loss, newest)
	if r.Has(plan.Recover) {
		f.Request = recoverRequest(loss)
		f.OnlyIf = "the lost data is gone for good, and not on a disk that is only unmounted"
		if loss.Unfinished {
			f.OnlyIf = "that plan can no longer be applied"
		}
	} else if r.Distribution.RecoverByHand != nil {
		f.Remedy += " " + r.Distribution.RecoverByHand(newest)
	}
}

// DescribeLoss says what has become of each voter, with the figures of the survivors.
func DescribeLoss(loss *view.Loss) string {
	if loss.Unfinished {
		return fmt.Sprintf("a recover or a restore was cut off, after it had put a new member on %s; applying its plan again finishes it, "+
			"and `muster history` gives the command",
			view.NameOf(loss.Survivors[0]))
	}
	var parts []string
	for i, h := range loss.Survivors {
		role := "survivor"
		if i == 0 {
			role = "newest survivor"
		}
		parts = append(parts, fmt.Sprintf("%s %s", role, DescribeStored(h)))
	}
	for _, voter := range loss.Voters {
		switch {
		case voter.Fate == view.OutOfReach:
			parts = append(parts, fmt.Sprintf("%s is out of reach", voter))
		case voter.Fate == view.Lost && view.CauseOf(voter.Host) == view.DamagedData:
			parts = append(parts, describeDamaged(voter))
		case voter.Fate == view.NeverJoined:
			parts = append(parts, fmt.Sprintf("%s has never finished joining on %s", voter, voter.Host.ID))
		case voter.Fate == view.Unmounted:
			parts = append(parts, fmt.Sprintf("the data of %s is not mounted on %s", voter, voter.Host.ID))
		case voter.Fate == view.Lost:
			parts = append(parts, fmt.Sprintf("%s has no data on %s", voter, voter.Host.ID))
		}
	}
	return fmt.Sprintf("%d of %s left and %d needed; %s",
		len(loss.Survivors), view.Count(len(loss.Voters), "voter"), loss.Quorum(), strings.Join(parts, "; "))
}

func describeDamaged(voter view.Voter) string {
	text := fmt.Sprintf("%s has damaged data on %s", voter, voter.Host.ID)
	if stored := view.StoredOn(voter.Host); stored.Problem == "" {
		text += fmt.Sprintf(", up to term %d, index %d", stored.Term, stored.Index)
	}
	return text
}

// DescribeStored names a host, with the position of its log and its database.
func DescribeStored(h *cluster.Host) string {
	stored := view.StoredOn(h)
	if stored.Problem != "" {
		return fmt.Sprintf("%s, whose files could not be read: %s", view.NameOf(h), stored.Problem)
	}
	return fmt.Sprintf("%s: cluster %s, member %s, term %d, index %d, revision %d",
		view.NameOf(h), view.ClusterIDOf(h), view.OwnID(h), stored.Term, stored.Index, stored.Revision)
}

// recoverRequest returns a request that declares every unreachable voter and host lost.
func recoverRequest(loss *view.Loss) plan.Request {
	request := plan.Request{Play: plan.Recover, AllowDataLoss: true}
	for _, voter := range loss.With(view.OutOfReach) {
		request.Lost = append(request.Lost, voter.PeerAddress())
	}
	for _, h := range loss.Unaccounted {
		request.Lost = append(request.Lost, string(h.ID))
	}
	return request
}

// snapshotsOnHosts returns a sentence that names the newest snapshots on the hosts. It is empty if there are none.
func snapshotsOnHosts(s *engine.State) string {
	var files []cluster.SnapshotFile
	for _, h := range s.Controllers() {
		for _, file := range h.Snapshots {
			files = append(files, cluster.SnapshotFile{Path: fmt.Sprintf("%s:%s", h.ID, file.Path), Time: file.Time})
		}
	}
	if len(files) == 0 {
		return ""
	}
	slices.SortStableFunc(files, func(a, b cluster.SnapshotFile) int { return b.Time.Compare(a.Time) })
	const most = 5
	var shown []string
	for _, file := range files[:min(len(files), most)] {
		shown = append(shown, fmt.Sprintf("%s (%s)", file.Path, view.Date(file.Time)))
	}
	if len(files) > most {
		shown = append(shown, fmt.Sprintf("and %d older ones", len(files)-most))
	}
	return " These snapshots lie on the hosts: " + strings.Join(shown, ", ") + "."
}

// whatToProtect returns the remedy that names the newest survivor.
// It also names each host whose data is damaged, but has later writes than that survivor.
func whatToProtect(s *engine.State, loss *view.Loss, newest *cluster.Host) string {
	data := "newest data"
	var others strings.Builder
	for _, voter := range loss.With(view.Lost) {
		if view.CauseOf(voter.Host) == view.DamagedData && view.StoredOn(voter.Host).Index > view.StoredOn(newest).Index {
			data = "newest sound data"
			fmt.Fprintf(&others, " Protect %s too: its data is damaged, but has later writes.", view.NameOf(voter.Host))
		}
	}
	return fmt.Sprintf("Protect this host: %s has the %s, so do not reset, wipe or reinstall it.%s%s",
		view.NameOf(newest), data, snapshotsOnHosts(s), &others)
}
