package upgrade

import (
	"cmp"
	"fmt"
	"path"
	"slices"

	"muster/cluster"
	"muster/internal/op"
	"muster/internal/plan"
	"muster/plays/internal/engine"
	"muster/plays/internal/k0s/controller"
	"muster/plays/internal/view"
)

// This file is what the upgrades of a controller and of a worker have in common.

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

// SwapBack returns the operation that puts an older binary in place. source is empty if that binary is in place already.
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

// isFromNewKubelet reports whether the Node's status was written by the new kubelet, and not left by the old one.
// Some kubelets do not write a status that has not changed, as after an upgrade to another build of the same release.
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
