package join

import (
	"path"
	"slices"
	"strings"

	"muster/cluster"
	"muster/internal/plan"
	"muster/plays/internal/engine"
	"muster/plays/internal/etcd"
	"muster/plays/internal/k0s/controller"
	"muster/plays/internal/k0s/leave"
	"muster/plays/internal/view"
)

// The first phases give the host all that it needs for the join, before any member is removed.

func (j *joinPlan) checkJoin() {
	j.Try(j.onHost(etcd.ActionCheckJoin, "check the disk and the ports, before anything changes"))
}

func (j *joinPlan) checkPods() {
	h := j.Host(j.was.ID)
	switch node := nodeInUse(h, j.MemberOn(h)); {
	case !j.mayHavePods() || keepsNode(j.State, j.base.Join, node.Name) || !view.ValidName(node.Name):
	case j.Request.AllowDataLoss:
		warnOfLostData(j.Planner, node)
	default:
		j.Try(engine.On(node, j.onHelper(actionCheckPods, checkPodsReason)))
	}
}

// mayHavePods is true of a stopped controller too, which may not show whether it is also a worker.
func (j *joinPlan) mayHavePods() bool {
	return j.drains && (j.was.K0s.Workloads || j.was.K0s.Version == "" && !j.base.Join.New)
}

func (j *joinPlan) copyBinary() {
	if in := installOf(j.State, j.base); in.needsBinary() {
		j.Try(j.onHost(actionCopyBinary, "bring it k0s "+in.Peer.K0s.DiskVersion+", which its peers run"))
	}
}

func (j *joinPlan) installService() {
	in := installOf(j.State, j.base)
	if !in.needsService() {
		return
	}
	step := j.onHost(ActionInstallService, "install k0s as "+view.NameOf(in.Peer)+" has it, with this host's own addresses")
	step.Path = "k0scontroller"
	// A peer that this plan installs from an archive has no configuration to compare with yet. Its own step shows that.
	installsPeer := func(s plan.Step) bool { return s.Action == ActionInstallService && s.Kind() == plan.RebuildStep }
	if !slices.ContainsFunc(j.Plan.Steps, installsPeer) {
		step.Diff = in.Diff()
	}
	for _, file := range in.Peer.Setup.Additions {
		j.Note("WARNING: the service on %s has %s, which muster does not copy. Put it on %s first, if it is needed there.",
			in.Peer.ID, file, in.host.ID)
	}
	if in.Peer.K0s.Workloads {
		j.Note("%s becomes a worker too. muster copies neither containerd's drop-ins nor image bundles.", in.host.ID)
	}
	if slices.ContainsFunc(in.Peer.Setup.Settings, func(s cluster.Setting) bool { return path.Ext(s.Path) == ".unicastSourceIP" }) {
		j.LeaveToDo("Add %s to unicastPeers on the other controllers, and restart them.", in.host.ID)
	}
	j.Try(step)
}

func (j *joinPlan) addTokenFile() {
	j.Try(j.onHost(actionAddTokenFile, "without a token file, k0s would found a new cluster; its other flags stay"))
}

func (j *joinPlan) drain() {
	if j.base.Join.DrainSeconds > 0 {
		j.Try(j.onOldNode(etcd.ActionDrain, etcd.DrainReason))
	}
}

// The next phases take the old member out, if there is one, and clean up after it.

func (j *joinPlan) stopImpostor() {
	if isImpostor(j.State, j.Host(j.was.ID)) {
		j.Try(j.onHost(etcd.ActionStop,
			"it passes for the member with other data, and etcd declines the removal while it keeps reconnecting"))
	}
}

func (j *joinPlan) removeMember() {
	h := j.Host(j.was.ID)
	j.left = leave.Remains{Host: h}
	if old := j.Member(j.base.MemberID); old != nil {
		j.left = leave.RemainsOf(j.State, old)
		if _, ok := leave.Removal.Plan(j.Planner, old, j.aboutOldMember()); !ok {
			return
		}
	} else if replaced := j.base.Join.Replaces; replaced != 0 {
		j.left = leave.RemainsByID(j.State, replaced)
	} else if o, exists := j.Object(strings.ToLower(view.NextName(h))); exists && j.Member(o.MemberID) == nil {
		j.left = leave.Remains{ID: o.MemberID, Host: h, Name: o.Name, Objects: []cluster.Object{o}}
	}
	if !j.Obs.MKE4 {
		j.ExpectNewMember(j.left.ID)
	}
}

// replacesOtherHost reports whether the old member lived on another host than the one that joins.
func (j *joinPlan) replacesOtherHost() bool {
	return j.base.Join.Replaces != 0 && (j.left.Host == nil || j.left.Host.ID != j.was.ID)
}

func (j *joinPlan) stopReplacedHost() {
	if j.replacesOtherHost() && j.left.Host != nil {
		j.Try(plan.Step{Action: etcd.ActionStop, Host: j.left.Host.ID, MemberID: j.left.ID, Reason: leave.StopReason})
	}
}

// stop is planned whatever the state of k0s is now, since a join that fails may leave it running.
func (j *joinPlan) stop() {
	reason := leave.StopReason
	if j.base.Join.New {
		reason = "keep k0s from running until it has its token"
	}
	j.Add(engine.Next(j.aboutOldMember(), etcd.ActionStop, j.was.ID, reason))
}

func (j *joinPlan) deleteRemains() {
	if leave.DeleteRemains(j.Planner, j.left, j.aboutOldMember()) && j.replacesOtherHost() {
		leave.AdviseOnOldHost(j.Planner, j.left, j.base.Join.Hostname)
	}
}

// The last phases have the host join.

func (j *joinPlan) setAside() {
	j.Add(j.onHost(etcd.ActionSetAside, "keep any old data, out of the way"))
}

func (j *joinPlan) setHostname() {
	if j.was.Hostname != j.base.Join.Hostname {
		j.Add(j.onHost(actionSetHostname, "take the new name, now and at each boot"))
	}
}

func (j *joinPlan) join() {
	step := j.onHost(actionJoin, "join with a short-lived token, and wait until it votes")
	step.Outage = j.base.Join.Outage
	if !j.Try(step) {
		return
	}
	// The token goes first, so that k0s cannot add itself while it is being stopped.
	j.Add(engine.Only(plan.Always, j.onHelper(actionInvalidateToken, "invalidate the token")))
	j.Add(engine.Only(plan.OnFailure, j.onHelper(actionRemoveHalfJoined, "remove the half-joined member, while there is quorum to do so")))
	j.Add(engine.Only(plan.OnFailure, j.onHost(actionAbandonJoin, "stop k0s there; the same apply then tries the join again")))
}

func (j *joinPlan) deleteOldNode() {
	switch join := j.base.Join; {
	case controller.NodeNameOf(&j.was) == controller.NodeNameOf(j.Host(j.was.ID)):
	case join.DrainSeconds > 0:
		j.Try(j.onOldNode(etcd.ActionDeleteObject, "the kubelet registers under the new name"))
	case j.was.K0s.Version == "" && !join.New:
		j.LeaveToDo("If %s was also a worker, delete its old Node.", controller.NodeNameOf(&j.was))
	}
}

// uncordon is planned for a stopped host too, since an earlier plan may have drained it.
func (j *joinPlan) uncordon() {
	if j.mayHavePods() {
		j.Add(engine.Only(plan.Always, j.onOldNode(etcd.ActionUncordon, "let pods back, if its Node is there and the cordon is muster's")))
	}
}
