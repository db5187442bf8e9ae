package kine

import (
	"cmp"
	"strings"

	"muster/cluster"
	"muster/internal/plan"
	"muster/plays/internal/engine"
	"muster/plays/internal/etcd"
	"muster/plays/internal/view"
)

// reasonNextStart marks the findings that a restart would make worse.
const reasonNextStart = "a controller's next start would use another storage"

func init() {
	Part.AddChecks(engine.Check{
		Code:     "storage-changed",
		Severity: plan.Critical,
		Rank:     6,
		Latent:   true,
		Summary:  "k0s is set to another storage than the one that has its data",
		Meaning: "k0s moves no data between etcd and kine, and starts an empty cluster in silence. One cause is a spec.storage " +
			"without a type, with which --single no longer means kine. It is a warning while k0s still runs on the old storage, " +
			"and for an old file beside a member of several.",
		Cure: "Set the storage back, and start k0s. If the change is meant, move the old data away.",

		ForbidsReboot: func(f plan.Finding, host cluster.HostID) bool { return f.Host == host && f.Reason == reasonNextStart },
		Find:          findChangedStorage,
	})
}

func findChangedStorage(r *engine.Report) {
	for _, h := range r.Examined() {
		k := h.K0s
		config := cmp.Or(k.Config.File, "its k0s.yaml")
		if next := nextStorage(h); next != "" {
			f := r.AboutHost(h, "%s has its data in %s, and its next start would use %s", view.NameOf(h), etcd.StorageOf(h), next)
			f.Reason = reasonNextStart
			f.ComesFirst = h == r.Only()
			f.ByHand("Set spec.storage back in %s on %s, and only then start or restart k0s.", config, view.NameOf(h))
			f.Explains = !h.Service.Active
			if h.Service.Active {
				f.Severity = plan.Warning
			}
		} else if len(k.OldData) > 0 {
			old := strings.Join(k.OldData, " and ")
			f := r.AboutHost(h, "%s uses %s, and has the data of another storage in %s", view.NameOf(h), etcd.StorageOf(h), old)
			f.ByHand("If the cluster's objects are missing, stop k0s on %s, set spec.storage back in %s, and start it. "+
				"If the change was meant, move %s away.", view.NameOf(h), config, old)
			if len(r.Members) > 1 {
				f.Severity = plan.Warning
			}
		}
	}
}

// nextStorage is empty unless the next start would use another one.
func nextStorage(h *cluster.Host) string {
	if next := h.K0s.Kine.Next; next.Backend != "" {
		return "kine with " + next.String()
	}
	return string(h.K0s.NextStorage)
}
