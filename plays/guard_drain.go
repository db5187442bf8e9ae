package plays

import (
	"strconv"

	"muster/cluster"
)

func judgeDrain(r *roll, step Step) Decision {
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
