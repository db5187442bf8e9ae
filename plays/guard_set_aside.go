package plays

import "muster/cluster"

// judgeSetAside never takes data from under an etcd that runs.
func judgeSetAside(r *roll, step Step) Decision {
	if h := r.obs.Host(step.Host); step.Return != nil && h != nil && h.Failure == nil && h.ID == step.Return.Host {
		if len(pathsToSetAside(r, step)) == 0 {
			return done("there is nothing left to set aside")
		}
		return r.mayTouchStopped(step)
	}
	m := r.member(step.MemberID)
	if step.Replacement == nil || m == nil || m.host == nil || m.host.ID != step.Host {
		return refuse(RefusedUnseen, "let muster reach that host, or make a new plan", "refusing to move data on %s: it is not the member's host", step.Host).briefly()
	}
	if d := r.judgeRemovalAhead(step, r.helper(m.ID)); d.Ruling != Go || len(pathsToSetAside(r, step)) > 0 {
		return d
	}
	return done("there is nothing left to set aside")
}

func pathsToSetAside(r *roll, step Step) []string {
	var paths []string
	h := r.obs.Host(step.Host)
	if h.Distribution == cluster.K0s {
		return r.k0sPathsToSetAside(h)
	}
	if h.Pod.Manifest != "" {
		paths = append(paths, h.Pod.Manifest)
	}
	// The folder above may be a mount point.
	if h.Etcd.HasData {
		paths = append(paths, h.Etcd.DataDir+"/member")
	}
	return paths
}

func pendingSetAside(r *roll, step Step) string {
	if h := r.obs.Host(step.Host); h == nil || h.Failure != nil || len(pathsToSetAside(r, step)) > 0 {
		return "the old data is not seen to be out of the way"
	}
	return ""
}

// kubeletIdentity is what ties a kubelet to a name and to a CA.
func kubeletIdentity(h *cluster.Host) []string {
	return []string{h.K0s.DataDir + "/kubelet.conf", h.K0s.DataDir + "/kubelet/pki"}
}

// k0sPathsToSetAside ends with the path whose absence shows that all have moved.
func (r *roll) k0sPathsToSetAside(h *cluster.Host) []string {
	member := h.Etcd.DataDir + "/member"
	switch {
	case h.Etcd.CA != "" && h.Etcd.CA != r.identity.CA:
		return append(kubeletIdentity(h), member, h.K0s.DataDir+"/pki")
	case h.Etcd.HasData || h.Etcd.Remains:
		return []string{member}
	}
	return nil
}

func projectSetAside(r *roll, step Step) {
	if h := r.obs.Host(step.Host); step.Return != nil {
		h.Etcd.HasData, h.Etcd.Remains, h.Etcd.CA = false, false, ""
	}
}
