package plays

import (
	"strconv"

	"muster/cluster"
)

func judgeDrain(r *roll, step Step) Decision {
	if r.isReturning(step) {
		return done("the host is joining, or is back")
	}
	if h := r.obs.Host(step.Return.Host); h != nil && h.Failure == nil && h.Service.Init != "" && !h.Service.Active {
		return skip("k0s is stopped on %s, so there is no kubelet to hand its pods over", h.ID)
	}
	if d := r.mayRejoin(step); d.Ruling != Go {
		return d
	}
	return r.mayTouchWorkloads(step)
}

func judgeUncordon(r *roll, step Step) Decision {
	if m := r.memberAt(step.Return.Host); m == nil || m.health != cluster.Healthy {
		return skip("%s is not back, so its Node is left as it is", step.Return.Host)
	}
	return r.mayTouchWorkloads(step)
}

func (r *roll) mayTouchWorkloads(step Step) Decision {
	if !validName(step.Resource.Name) {
		return skip("%q names no Node", step.Resource.Name)
	}
	return r.mayCallAPI(step)
}

func drainArgs(_ *roll, step Step) []string {
	seconds := strconv.Itoa(step.Return.DrainSeconds)
	return []string{"drain", step.Resource.Name, "--ignore-daemonsets", "--delete-emptydir-data", "--timeout=" + seconds + "s"}
}
