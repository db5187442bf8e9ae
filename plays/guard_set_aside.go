package plays

import (
	"cmp"

	"muster/cluster"
)

// judgeSetAside never takes data from under an etcd that runs.
func judgeSetAside(r *roll, step Step) Decision {
	if step.Return == nil && step.Replacement == nil {
		return refuse(RefusedWrongPlay, "make a new plan", "refusing to take the step %s in this play", step.Action)
	}
	if h := r.obs.Host(step.Host); step.Return != nil && h != nil && h.Failure == nil && h.ID == step.Return.Host {
		if len(pathsToSetAside(r, step)) == 0 {
			return done("there is nothing left to set aside")
		}
		return r.mayTouchStopped(step)
	}
	m := r.member(step.MemberID)
	if h := r.obs.Host(step.Host); step.Replacement != nil && m == nil && r.confirmed && h != nil && h.Failure == nil {
		// Whoever removed the member, its data must go before etcd is deployed there again.
		if r.expelled(h) && !h.Etcd.Running && cmp.Or(ownID(h), step.MemberID) == step.MemberID {
			return proceed()
		}
		return done("the old member's data is out of the way")
	}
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
	if h.Etcd.WALDir != "" {
		paths = append(paths, h.Etcd.WALDir)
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
	return []string{h.K0s.DataDir + "/kubelet.conf", cmp.Or(h.K0s.KubeletDir, h.K0s.DataDir+"/kubelet") + "/pki"}
}

// k0sPathsToSetAside ends with the path whose absence shows that all have moved.
func (r *roll) k0sPathsToSetAside(h *cluster.Host) (paths []string) {
	otherCA := h.Etcd.CA != "" && !r.sharesCA(h)
	// Such a k0s would ignore its token, and found a cluster of one under the same CA.
	caBarsJoin := (h.Etcd.CA != "" || h.K0s.HasCA) && !parseVersion(h.K0s.DiskVersion).joinsDespiteCA()
	if otherCA {
		paths = kubeletIdentity(h)
	}
	// etcd takes itself for an old member as long as it finds a write-ahead log.
	if h.Etcd.WALDir != "" {
		paths = append(paths, h.Etcd.WALDir)
	}
	if otherCA || h.Etcd.HasData || h.Etcd.Remains {
		paths = append(paths, h.Etcd.DataDir+"/member")
	}
	if otherCA || caBarsJoin {
		paths = append(paths, h.K0s.DataDir+"/pki")
	}
	return paths
}

func projectSetAside(r *roll, step Step) {
	if h := r.obs.Host(step.Host); step.Return != nil {
		h.Etcd = cluster.Etcd{Access: h.Etcd.Access, Endpoint: h.Etcd.Endpoint, DataDir: h.Etcd.DataDir,
			CAFile: h.Etcd.CAFile, CertFile: h.Etcd.CertFile, KeyFile: h.Etcd.KeyFile}
		h.K0s.HasCA = false
	}
}
