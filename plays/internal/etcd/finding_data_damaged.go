package etcd

import (
	"fmt"
	"path"
	"slices"

	"muster/cluster"
	"muster/internal/op"
	"muster/internal/plan"
	"muster/plays/internal/engine"
	"muster/plays/internal/view"
)

const DataDamaged plan.Code = "data-damaged"

func init() {
	part.AddChecks(engine.Check{
		Code:     DataDamaged,
		Severity: plan.Critical,
		Rank:     14,
		Summary:  "etcd or kine cannot work because its data is damaged",
		Meaning: "The member's database, snapshot or write-ahead log cannot be read, or they do not fit each other. No restart " +
			"helps. The other members have all the data, as long as they have quorum. On a single controller, the finding also " +
			"covers data that is gone, and names the newest good backup if the audit has --backups.",
		Cure: "Have the host rejoin: its files are set aside, and it gets a fresh copy from the others. Check its disk too. " +
			"On a single controller, restore a backup.",
		Play: plan.Rejoin,

		ForbidsReboot: engine.OfItsHost,
		Find:          findDamagedData,
	})
}

func findDamagedData(r *engine.Report) {
	for _, f := range reportFailing(r, view.DamagedData) {
		f.Remedy = "Have the host rejoin: its files are set aside, and it gets a fresh copy from the others. Check its disk too."
		if h := r.Host(f.Host); h == r.Only() || h.K0s.KeepsNoMember() {
			adviseRestore(r, f, "Check the disk, since no start helps.")
			f.ComesFirst = h == r.Only()
		}
	}
	h := r.Only()
	if h == nil || goneData(h) == "" || r.Unmounted(h) != nil || h.Unfinished != nil {
		return
	}
	f := r.AboutHost(h, "on %s, %s is gone, and a start would found an empty cluster", view.NameOf(h), goneData(h))
	f.Explains = true
	f.ComesFirst = true
	first := "If it was moved, stop k0s and put it back, which loses nothing."
	staging := op.StagingFolder(path.Dir(goneData(h)))
	if slices.ContainsFunc(h.Leftovers, func(l cluster.Leftover) bool { return l.Path == staging }) {
		first = "If a defrag or a restore was cut off as it replaced that file, apply its plan again: `muster history` gives the command."
	}
	adviseRestore(r, f, first)
}

// goneData returns the path of the host's database if that is missing, and the CA shows that k0s has run there before.
func goneData(h *cluster.Host) string {
	switch {
	case !h.K0s.HasCA:
	case view.LacksDatabase(h):
		return h.K0s.Kine.File
	case h.Etcd.CA != "" && h.Etcd.DataDir != "" && !h.Etcd.HasData && !h.Etcd.Running:
		return h.Etcd.DataDir + "/member"
	}
	return ""
}

// adviseRestore puts the restore command into the remedy's text, and not into the finding's Command.
// A person must accept the loss of data first.
func adviseRestore(r *engine.Report, f *engine.Found, first string) {
	f.ByHand("%s", first)
	if !r.Has(plan.Restore) {
		f.Remedy += " Restore a backup, as the distribution describes it."
		return
	}
	if h := r.Only(); h != nil && view.LacksAddress(h, h.K0s.ConfiguredPeerAddress) {
		f.Remedy += fmt.Sprintf(" First replace %s in its k0s.yaml, since the host has lost that address.", h.K0s.ConfiguredPeerAddress)
	}
	request := plan.Request{Play: plan.Restore, SnapshotArg: "FILE", AllowDataLoss: true}
	switch newest, _ := NewestBackups(r.State); {
	case r.Backups == nil:
		f.Remedy += " `muster audit --backups PLACE` names the newest good backup. Only if every write since then may be undone,"
	case newest.File == "":
		f.Remedy += " No good backup of this cluster was found. Only if you have one elsewhere,"
	default:
		f.Remedy += fmt.Sprintf(" The newest good backup is of %s. Only if every write since then may be undone,", view.Date(newest.Time))
		request.SnapshotArg = newest.File
		if newest.Encrypted {
			request.DecryptKeys = []string{"KEY"}
		}
	}
	f.Remedy += fmt.Sprintf(" run `%s`.", r.Command(request))
}
