package upgrade

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"muster/internal/op"
	"muster/internal/plan"
	"muster/plays/internal/engine"
	"muster/plays/internal/k0s/controller"
	"muster/plays/internal/k0s/restart"
	"muster/plays/internal/view"
)

// actionPutBack returns a host to its old binary, if the new one has failed before it opened the data.
const actionPutBack plan.Action = "put-back-binary"

func init() {
	addRule(actionPutBack, engine.Rule{
		Judge: func(s *engine.State, step plan.Step) plan.Decision {
			if len(untouched(s, step)) == 0 {
				return engine.Skip("no host has the new k0s with data that this has not opened")
			}
			return engine.Go()
		},
		Op:      putBackOp,
		Pending: pendingPutBack,
		Effect:  engine.Says("the new k0s had not opened the data, and the old one runs again"),
		Within:  op.Startup,
	})
}

func putBackOp(s *engine.State, step plan.Step) op.Op {
	hosts := untouched(s, step)
	if s.IsProjected() {
		hosts = step.Upgrade.Hosts
	}
	var jobs op.Each
	for _, listed := range hosts {
		h := HostOf(s, listed)
		kept := cmp.Or(oldBinary(h, listed, step.Upgrade.To), op.KeptBinary(h.K0s.Binary, controller.FullName(listed.From))+"TIME")
		o := SwapBack(h, kept, listed.From)
		o.OnlyIfUntouched = true
		jobs = append(jobs, op.Job{Host: listed.ID, Op: o})
	}
	return jobs
}

// pendingPutBack waits for the hosts that have the old binary again. Others of a batch may stay on the new one.
func pendingPutBack(s *engine.State, step plan.Step) string {
	if left := untouched(s, step); len(left) > 0 {
		return string(left[0].ID) + " still has the new k0s"
	}
	for _, listed := range step.Upgrade.Hosts {
		h := HostOf(s, listed)
		switch {
		case !view.WasRead(h):
			return string(listed.ID) + " cannot be read"
		case isAtLeast(h.K0s.DiskVersion, step.Upgrade.To):
		case NotRunning(h, listed.From) != "":
			return NotRunning(h, listed.From)
		case !listed.Worker:
			return restart.Rolling.NotBack(s, step)
		}
	}
	return ""
}

// wayOut says where things stand after a start has failed, unless the old binary can go back by itself.
func wayOut(s *engine.State, step plan.Step) plan.WayOut {
	hop := step.Upgrade
	if len(untouched(s, step)) > 0 {
		return plan.WayOut{ToDo: []string{fmt.Sprintf(
			"k0s %s has failed before it opened the data, so the next step puts the old one back. Mend the cause before you apply again.", hop.To)}}
	}
	var failing []string
	for _, listed := range hop.Hosts {
		if h := HostOf(s, listed); wasStopped(h, listed, hop.To) && isAtLeast(h.K0s.DiskVersion, hop.To) {
			failing = append(failing, view.NameOf(h))
		}
	}
	if len(failing) == 0 {
		return plan.WayOut{}
	}
	var versions []string
	for _, h := range upgradedHosts(s) {
		versions = append(versions, fmt.Sprintf("%s has %s", view.NameOf(h), cmp.Or(h.K0s.DiskVersion, "an unknown version")))
	}
	next := "Mend the cause, restart k0s there by hand, and apply this plan again."
	if !slices.ContainsFunc(upgradedHosts(s), hasNoBackup) {
		next += " Or go back to the backup, and lose every write since: " +
			s.Command(plan.Request{Play: plan.Rollback, AllowDataLoss: true, Backups: hop.Backups})
	}
	return plan.WayOut{ToDo: []string{
		fmt.Sprintf("k0s %s may have written to the data on %s, so the old binary must not be put back by hand. Of the controllers, %s.",
			hop.To, strings.Join(failing, ", "), plan.List(versions, "and")),
		next,
	}}
}
