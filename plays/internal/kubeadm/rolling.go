package kubeadm

import (
	"cmp"
	"strings"

	"muster/cluster"
	"muster/internal/op"
	"muster/internal/plan"
	"muster/plays/internal/engine"
	"muster/plays/internal/etcd"
	"muster/plays/internal/view"
)

var rolling = etcd.Rolling{
	Service:   func(h *cluster.Host) cluster.Service { return h.Pod.Kubelet },
	ServiceOp: op.KubeletService,
	Start:     func(h *cluster.Host) cluster.StartID { return h.Vitals.Process.Start },
	Starting:  func(*cluster.Host) string { return "" },
	Failed:    failedAfterRestart,
	Guard:     kubeletRunsEtcd,
	NextStart: manifestKeepsMember,
	Restart:   func(h *cluster.Host) op.Op { return staticPodsOf(h) },
	Pods:      func(h *cluster.Host) *op.RestartPods { return new(staticPodsOf(h)) },
	Files: func(*cluster.Host) (files []string) {
		for _, pod := range []string{"etcd", "kube-apiserver", "kube-controller-manager", "kube-scheduler"} {
			files = append(files, "/etc/kubernetes/manifests/"+pod+".yaml")
		}
		return append(files, "/var/lib/kubelet/config.yaml")
	},
	// kubeadm names a member after its Node. Every control-plane host has one, and CoreDNS may run there.
	Node:    func(h *cluster.Host) string { return strings.ToLower(view.NextName(h)) },
	Kubectl: func(*cluster.Host) op.Kubectl { return op.AdminKubectl() },
	Impact:  restartImpact,
}

func staticPodsOf(h *cluster.Host) op.RestartPods {
	return op.RestartPods{EtcdDir: h.Etcd.DataDir, EtcdCA: h.Etcd.CAFile}
}

// failedAfterRestart reports only a known cause. Until the kubelet has started etcd again, the latest log is that of the
// process which muster has stopped, and its last line is not an error.
func failedAfterRestart(s *engine.State, step plan.Step) string {
	if h := s.Host(step.Host); view.WasRead(h) && view.CauseOf(h) == view.UnknownCause {
		return ""
	}
	return failedPod(s, step)
}

func kubeletRunsEtcd(_ *engine.State, m *view.Member) plan.Decision {
	switch h := m.Host; {
	case h.Vitals.Process.Start == "":
		return engine.Refuse(plan.RefusedUnseen, "etcd is not a static pod there").Remedy("restart its control plane by hand")
	case !h.Pod.Kubelet.Active:
		return refuseWithoutKubelet()
	}
	return engine.Go()
}

func refuseWithoutKubelet() plan.Decision {
	return engine.Refuse(plan.RefusedNextStart, "systemd runs no kubelet there, so nothing would start the pods again").
		Remedy("start the kubelet first")
}

func manifestKeepsMember(s *engine.State, m *view.Member, _ plan.Rolling) plan.Decision {
	h := m.Host
	switch pod := h.Pod; {
	case pod.Manifest == "":
		return engine.Refuse(plan.RefusedNextStart, "etcd's manifest is not in /etc/kubernetes/manifests").Remedy("put it back first")
	case len(pod.BadManifests) > 0:
		return engine.Refuse(plan.RefusedNextStart, "the manifest of %s is missing or not valid", pod.BadManifests[0]).
			Remedy("correct it in /etc/kubernetes/manifests first")
	case view.NextName(h) != m.Name || !m.At(pod.PeerAddress):
		return engine.Refuse(plan.RefusedNextStart, "%s would start %s as %q at %s", pod.Manifest, m, view.NextName(h),
			cmp.Or(pod.PeerAddress, "no address")).Remedy("correct that file first")
	case view.LacksAddress(h, pod.PeerAddress):
		return engine.Refuse(plan.RefusedNextStart, "etcd knows it at %s, which is not an address of the host", pod.PeerAddress).
			Remedy("give the host that address back first")
	}
	return engine.FirstRefusal(etcd.NextStartWouldWork(s, h), etcd.NamedFilesAreThere(h))
}
