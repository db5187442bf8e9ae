package etcd

import (
	"fmt"

	"muster/cluster"
	"muster/internal/op"
	"muster/internal/plan"
	"muster/plays/internal/engine"
	"muster/plays/internal/view"
)

func init() {
	part.AddChecks(engine.Check{
		Code:     "data-not-mounted",
		Severity: plan.Critical,
		Rank:     1,
		Summary:  "the file system for a controller's data is not mounted",
		Meaning: "/etc/fstab or a mount unit lists a file system that etcd's data or the PKI should lie on, and it is not mounted. " +
			"The member is not lost. muster starts, joins, removes, recovers and restores nothing there.",
		Cure: "Stop the controller, mount the file system, and start the controller. If the disk is gone for good, take its entry out.",

		ForbidsReboot: engine.OfItsHost,
		Find:          findUnmounted,
	})
}

func findUnmounted(r *engine.Report) {
	for _, h := range r.Controllers() {
		mount := r.Unmounted(h)
		if mount == nil {
			continue
		}
		f := r.AboutHost(h, "%s", describeUnmounted(h, mount))
		stop, start := stopAndStart(h)
		f.ByHand("On %s, %s, run `%s`, and %s. Only if that disk is gone for good, take it out of %s.",
			view.NameOf(h), stop, op.Argv{"mount", mount.Point}, start, mount.ListedIn)
		if r.HasData(h) || h.K0s.Kine.HasData {
			f.Message += "; the controller has data under the mount point, which a mount would hide"
			f.ByHand("On %s, %s, and see what is on that disk. If it has the cluster's data, mount it. "+
				"If not, move the present data onto it, or take it out of %s. Then %s.", view.NameOf(h), stop, mount.ListedIn, start)
		}
		// Every other cure would be chosen without knowing what is on that disk.
		f.ComesFirst = !r.NoMemberOn(h) && !r.MemberOn(h).IsHealthy()
		f.Explains = true
	}
}

func describeUnmounted(h *cluster.Host, mount *cluster.Mount) string {
	return fmt.Sprintf("on %s, %s lists %s, and it is not mounted", view.NameOf(h), mount.ListedIn, mount.Point)
}

// stopAndStart says how a person stops the host's etcd, and starts it again.
func stopAndStart(h *cluster.Host) (stop, start string) {
	if h.Service.Init == "" {
		return "move etcd's manifest out of /etc/kubernetes/manifests", "move the manifest back"
	}
	service := serviceOpOf(h)
	return fmt.Sprintf("run `%s`", service.Stop()), fmt.Sprintf("run `%s`", service.Restart())
}

// DataIsMounted refuses a host whose data should lie on a file system that is not mounted.
// A play would otherwise take the empty mount point for lost data, or write under it.
func DataIsMounted(s *engine.State, h *cluster.Host) plan.Decision {
	return RefuseUnmounted(h, s.Unmounted(h))
}

// RefuseUnmounted refuses a host for a file system that is not mounted. It returns Go if mount is nil.
func RefuseUnmounted(h *cluster.Host, mount *cluster.Mount) plan.Decision {
	if mount == nil {
		return engine.Go()
	}
	return engine.Refuse(plan.RefusedNotMounted, "%s", describeUnmounted(h, mount)).
		Remedy("mount it first or, if that disk is gone for good, take it out of %s", mount.ListedIn)
}
