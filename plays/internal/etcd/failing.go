package etcd

import (
	"cmp"

	"muster/cluster"
	"muster/internal/op"
	"muster/internal/plan"
	"muster/plays/internal/engine"
	"muster/plays/internal/view"
)

// reportFailing reports each host whose start fails for that cause, with the line that says so.
func reportFailing(r *engine.Report, cause view.Cause) (found []*engine.Found) {
	for _, h := range r.Examined() {
		if r.CauseOn(h) == cause {
			f := r.AboutHost(h, "%s", view.DescribeExit(h))
			f.Severity = plan.Critical
			f.Explains = true
			found = append(found, f)
		}
	}
	return found
}

// thenStart adds the command that starts the controller to a manual remedy. A kubelet restarts etcd by itself.
func thenStart(r *engine.Report, f *engine.Found) {
	h := r.Host(f.Host)
	f.Remedy += describeKeptFiles(h)
	if h.K0s.KeepsNoMember() && view.IsDown(h) {
		f.Remedy += " Then run `" + r.Command(plan.Request{Play: plan.Repair}) + "`."
	} else if r.Has(plan.RestoreQuorum) && !h.Etcd.Running && !h.K0s.KeepsNoMember() {
		f.Remedy += " Then run `" + r.Command(plan.Request{Play: plan.RestoreQuorum}) + "`."
	}
}

// serviceOpOf names the service of [view.ServiceOf], for a command in a remedy.
func serviceOpOf(h *cluster.Host) op.Service {
	if h.Distribution == cluster.Kubeadm {
		return op.KubeletService(h)
	}
	return op.Service{Init: h.Service.Init, Name: cmp.Or(h.Service.Name, "k0scontroller")}
}

// logOf says how a person reads the whole log.
func logOf(h *cluster.Host) string {
	switch h.Service.Init {
	case cluster.Systemd:
		return "`journalctl -u " + serviceOpOf(h).Name + "`"
	case cluster.OpenRC:
		return "/var/log/k0s.log"
	}
	return "the etcd pod's log in /var/log/pods"
}
