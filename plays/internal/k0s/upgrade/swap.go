package upgrade

import (
	"cmp"
	"fmt"
	"path"
	"slices"
	"strings"

	"muster/cluster"
	"muster/internal/op"
	"muster/internal/plan"
	"muster/plays/internal/engine"
	"muster/plays/internal/k0s/controller"
	"muster/plays/internal/k0s/restart"
	"muster/plays/internal/view"
)

// This file is what the upgrades of a controller and of a worker have in common.

// actionPutBack returns a host to its old binary, if the new one has failed before it opened the data.
const actionPutBack plan.Action = "put-back-binary"

// swapForward puts the staged binary in place.
func swapForward(h *cluster.Host, listed plan.HopHost, hop plan.Hop) op.Op {
	o := op.SwapBinary{
		Service: op.K0sService(h), Running: h.Service.Active, Source: StagedPath(h, hop.To), Binary: h.K0s.Binary, SHA256: listed.SHA256,
		Config: h.K0s.Config.File,
	}
	old := controller.VersionOn(h)
	if !isAtLeast(old, hop.To) {
		// No audit and no cleanup visits a worker, so its old binaries would pile up.
		o.Keep, o.KeepsOnlyLast, o.Data = op.KeptBinary(h.K0s.Binary, controller.FullName(old)), h.Worker, dataOf(h)
		o.Outdated = keptBinariesAfter(h, old)
		if old != h.K0s.DiskVersion {
			o.Process = h.Service.Start
		}
	}
	if hasNextDropIns(h) && !controller.VersionOf(hop.To).Before(containerd2) {
		o.DropInsIn, o.DropInsOut = op.NextDropIn, op.OldDropIn
	}
	return o
}

// SwapBack puts an older binary in place. The source is empty if that is on disk already.
func SwapBack(h *cluster.Host, source, version string) op.SwapBinary {
	o := op.SwapBinary{Service: op.K0sService(h), Running: h.Service.Active, Source: source, Binary: h.K0s.Binary}
	if source == "" {
		return o
	}
	newer := controller.VersionOf(h.K0s.DiskVersion)
	o.Outdated, o.Restage = keptBinariesAfter(h, version), op.StagedBinary(h.K0s.Binary, "unknown")
	if newer.Known() {
		o.Restage = StagedPath(h, h.K0s.DiskVersion)
	}
	// A k0s that does not tell its version may have had the drop-ins exchanged too.
	if h.K0s.Workloads && controller.VersionOf(version).Before(containerd2) && (!newer.Known() || !newer.Before(containerd2)) {
		o.DropInsIn, o.DropInsOut = op.OldDropIn, op.NextDropIn
	}
	return o
}

// dataOf lists files that a k0s cannot use without changing them.
//
// etcd and kine write to their files as they open them. Where the data is on another server, and on a worker,
// no file shows its use. But k0s unpacks a program before it starts that, so the program's own file shows that it may have run.
func dataOf(h *cluster.Host) []string {
	programs := path.Join(h.K0s.DataDir, "bin")
	switch {
	case h.Worker:
		return []string{path.Join(programs, "containerd"), path.Join(programs, "kubelet")}
	case !h.K0s.KeepsNoMember():
		return []string{path.Join(h.Etcd.DataDir, "member/snap/db"), cmp.Or(h.Etcd.WALDir, path.Join(h.Etcd.DataDir, "member/wal"))}
	case h.K0s.Kine.File != "":
		return []string{h.K0s.Kine.File, h.K0s.Kine.File + "-wal"}
	}
	return []string{path.Join(programs, "kine"), path.Join(programs, "kube-apiserver")}
}

// ProjectVersion makes the host run that version.
func ProjectVersion(h *cluster.Host, version string) {
	h.K0s.Version, h.K0s.DiskVersion = version, version
	h.Service.Active = true
	h.Service.Start = cmp.Or(h.Service.Start, "projected")
	h.Etcd.Status.Version = ""
	h.Vitals.Exit = cluster.Exit{}
	if h.K0s.Workloads {
		h.Vitals.Node = &cluster.NodeStatus{
			Name: controller.NodeNameOf(h), Ready: true, Current: true, Posted: true, Cordoned: h.Vitals.Node != nil && h.Vitals.Node.Cordoned,
		}
	}
	if !controller.VersionOf(version).Before(containerd2) {
		h.K0s.Kubelet.NextDropIns = nil
	}
}

// isStagedOnAll guards a swap against a cleanup since the binary was sent.
func isStagedOnAll(s *engine.State, step plan.Step) plan.Decision {
	for _, listed := range dueHosts(s, step) {
		if h := HostOf(s, listed); !isStaged(h, step.Upgrade.To) {
			return engine.Refuse(plan.RefusedBinary, "%s is not on %s", StagedPath(h, step.Upgrade.To), view.NameOf(h)).
				Remedy("apply again, which sends it").MayClear()
		}
	}
	return engine.Go()
}

// NotRunning says what the host lacks of running that version, as far as its own k0s and its Node show that.
func NotRunning(h *cluster.Host, version string) string {
	switch node := h.Vitals.Node; {
	case !isAtLeast(h.K0s.Version, version) || h.K0s.Version != h.K0s.DiskVersion:
		return fmt.Sprintf("%s does not run k0s %s", view.NameOf(h), version)
	case !h.K0s.Workloads:
	case node == nil:
		return "the Node of " + view.NameOf(h) + " cannot be read"
	case node.Missing && !h.Worker:
	case !node.Ready || !node.Current || !isFromNewKubelet(h):
		return fmt.Sprintf("the Node %s is not Ready again: %s", node.Name, cmp.Or(node.Why, "its kubelet has not reported since the start"))
	}
	return ""
}

// isFromNewKubelet tells the Node's condition from the one that the old kubelet has left.
// Some kubelets do not write a status that is as it was, as in another build of the same release.
func isFromNewKubelet(h *cluster.Host) bool {
	return h.Vitals.Node.Posted || controller.VersionOf(h.Vitals.Node.Version) == controller.VersionOf(h.K0s.Version)
}

// untouched lists the hosts on which the new k0s is in place, does not serve, and has not opened the data.
func untouched(s *engine.State, step plan.Step) []plan.HopHost {
	return slices.DeleteFunc(slices.Clone(step.Upgrade.Hosts), func(listed plan.HopHost) bool {
		h, to := HostOf(s, listed), step.Upgrade.To
		return !wasStopped(h, listed, to) || !h.K0s.Untouched || progressOf(h, to) == passed || NotRunning(h, to) == "" ||
			h.K0s.DiskVersion != "" && !isAtLeast(h.K0s.DiskVersion, to)
	})
}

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

// addRule has each step read and lock its hosts.
func addRule(action plan.Action, rule engine.Rule) {
	Part.AddRule(action, rule.Behind(HasHosts).AlsoNeeding(needsOfHosts), plan.UpgradeStep)
}

func needsOfHosts(step plan.Step, needs *op.Needs) {
	needs.Readiness = true
	needs.Workers = step.Upgrade.Workers()
	for _, listed := range step.Upgrade.Hosts {
		if !listed.Worker {
			needs.Hosts = append(needs.Hosts, listed.ID)
			needs.Lock = append(needs.Lock, listed.ID)
			needs.Validate = append(needs.Validate, listed.ID)
		}
	}
}
