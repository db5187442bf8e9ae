package view

import (
	"slices"
	"time"

	"muster/cluster"
)

// APIGrace is several times what an API server takes on a small controller, once its etcd answers.
const APIGrace = 45 * time.Second

// APIFails reports whether the host's API server is not ready, though it has an etcd and nobody is stopping it.
func APIFails(h *cluster.Host) bool {
	hasEtcd := h.Etcd.Linearizable || h.Pod.ExternalEtcd || h.K0s.KeepsNoMember() && (h.Service.Active || h.K0s.Version != "")
	stopping := h.Service.Stopping || slices.Contains(h.Vitals.Serving.Failing, "shutdown")
	return h.Vitals.API == cluster.NotReady && hasEtcd && !stopping
}

// APIIsNew reports whether the host's API server may only be starting.
func APIIsNew(h *cluster.Host) bool {
	return time.Duration(h.Vitals.Serving.AgeSeconds)*time.Second < APIGrace && CauseOf(h) == NotFailing
}

// AtWork reports whether a run of muster holds the lock of any host.
func (v *View) AtWork() bool {
	return slices.ContainsFunc(v.Controllers(), func(h *cluster.Host) bool { return h.Vitals.Locked })
}

// StoppedComponents are the scheduler and the controller manager, if the host's API server is ready and they do not run.
func StoppedComponents(h *cluster.Host) []cluster.Exit {
	return slices.DeleteFunc(slices.Clone(h.Vitals.Stopped), func(e cluster.Exit) bool {
		return e.Program == "etcd" || e.Program == "kube-apiserver" || slices.Contains(h.Pod.BadManifests, e.Program)
	})
}

// ComponentsAreNew reports whether the [StoppedComponents] may only be starting.
func ComponentsAreNew(h *cluster.Host) bool {
	return time.Duration(h.Vitals.SettledSeconds)*time.Second < APIGrace
}
