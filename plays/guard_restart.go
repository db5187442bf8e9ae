package plays

import (
	"fmt"
	"slices"

	"muster/cluster"
)

// curedByRestart are the findings that k0s mends when it starts.
var curedByRestart = []Code{CRStatusNeverWritten, CRStatusStale, CRMissing, CRIDMismatch}

func judgeRestart(r *roll, step Step) Decision {
	m, h := r.member(step.MemberID), r.obs.Host(step.Host)
	if m == nil && r.confirmed && !slices.Contains(step.Before.IDs(), step.MemberID) {
		return skip("%s has left since", step.MemberID)
	}
	if m == nil || !r.holds(h) || m.host != h {
		return refuse(RefusedUnseen, "let muster reach that host, or make a new plan",
			"refusing to restart %s: it was not found on %s", step.MemberID, step.Host).briefly()
	}
	restarted := h.Service.Start != step.Start
	switch verdict := r.objectVerdict(m); {
	case restarted && pendingRestart(r, step) == "":
		return done("k0s has been restarted since the plan was made, and its object is right")
	case restarted:
		// This may be our own restart, from a run that was killed. It is never repeated.
		d := refuse(RefusedNoCure, "look at the k0scontroller log there, then make a new plan",
			"refusing to restart %s again: k0s there has been stopped or restarted since the plan was made, and %s", m, pendingRestart(r, step))
		d.Patience = Starting
		return d
	case r.objectsKnown() && verdict == "":
		return skip("the object of %s is right already", m)
	}
	return r.mayRestart(m, step.Outage)
}

// mayRestart runs every guard on the restart of a healthy voter.
func (r *roll) mayRestart(m *member, allowOutage bool) Decision {
	for _, guard := range []func(*member) Decision{r.restartSeesAll, r.restartSparesLeaves, r.restartComesBack, r.restartCures} {
		if d := guard(m); d.Ruling != Go {
			return d
		}
	}
	for _, d := range []Decision{nextStartIsValid(m.host), r.noUpgradeUnderWay()} {
		if d.Ruling != Go {
			return d.prefixed("refusing to restart %s", m)
		}
	}
	return r.mayStop(m, allowOutage)
}

func (r *roll) restartSeesAll(m *member) Decision {
	switch {
	case m.health != cluster.Healthy:
		return refuse(RefusedUnseen, r.mend(0), "refusing to restart %s: it is not seen to be healthy", m).briefly()
	case !r.objectsKnown():
		return refuse(RefusedUnseen, "bring the Kubernetes API back first",
			"refusing to restart %s: the objects cannot be read, so a pending leave cannot be ruled out", m).briefly()
	case m.host.Service.Init == "" || m.host.Service.Start == "":
		return refuse(RefusedUnseen, "restart k0s there by hand",
			"refusing to restart %s: neither systemd nor OpenRC runs a k0scontroller service on %s", m, m.host.ID)
	case len(r.alarms) > 0:
		return refuse(RefusedAlarm, "clear the alarm first",
			"refusing to restart %s: etcd has raised %s, so k0s could not write its object", m, r.alarms[0].Kind)
	}
	return proceed()
}

// restartSparesLeaves: a start cancels the member's own leave and hides a
// corrupted removal, and the change of leader may set off anyone else's while
// this voter is down.
func (r *roll) restartSparesLeaves(m *member) Decision {
	if r.leaveAsked(m) {
		return refuse(RefusedLeave, "remove it with remove-member or, if it should stay, "+unsetLeave,
			"refusing to restart %s: it was asked to leave, and a restart would cancel that", m)
	}
	if armed := r.armedLeaves(); len(armed) > 0 {
		o, leaver := armed[0], r.member(armed[0].MemberID)
		// A leftover under an old name is no reason to remove anyone.
		remedy := unsetLeave
		if o.Name == leaver.objectName() {
			remedy = fmt.Sprintf("first finish that with `%s --member %s`, or %s", r.command(RemoveMember), leaver.ID, unsetLeave)
		}
		return refuse(RefusedLeave, remedy,
			"refusing to restart %s: object %s asks %s to leave, and k0s may do that while a voter is down", m, o.Name, leaver)
	}
	return proceed()
}

// restartComesBack: the next start must be the same member, run by the same k0s.
func (r *roll) restartComesBack(m *member) Decision {
	h := m.host
	switch next := nextName(h); {
	case !validName(next):
		return refuse(RefusedNextStart, "give the host a valid name first", "refusing to restart %s: k0s cannot start under the name %q", m, next)
	case next != m.Name:
		return refuse(RefusedNextStart, "set the hostname back first", "refusing to restart %s: it would come back as %q", m, next)
	case addressDrift(m) != "":
		return refuse(RefusedNextStart, "see `muster explain peer-address-drift`", "refusing to restart %s: %s", m, addressDrift(m))
	case h.K0s.Version == "" || h.K0s.DiskVersion == "":
		return refuse(RefusedUnseen, "make `k0s status` and `k0s version` work there",
			"refusing to restart %s: cannot tell whether the k0s on disk is the one that runs", m).briefly()
	case h.K0s.Version != h.K0s.DiskVersion:
		return refuse(RefusedVersionSkew, "finish the upgrade, or put the old binary back",
			"refusing to restart %s: it runs k0s %s, but %s is on disk", m, h.K0s.Version, h.K0s.DiskVersion)
	}
	return proceed()
}

func (r *roll) restartCures(m *member) Decision {
	v := parseVersion(m.host.K0s.Version)
	_, exists := r.object(m.objectName())
	switch {
	case slices.ContainsFunc(r.seats(), func(s seat) bool { return s.member != m && s.bears(m.Name) }):
		return refuse(RefusedNoCure, "rename one of them first",
			"refusing to restart %s: another controller has the same name, and each would write over the other's object", m)
	case exists && !v.rewritesStatus():
		return refuse(RefusedNoCure, "upgrade k0s to v1.30.10, v1.31.6 or later first",
			"refusing to restart %s: k0s %s does not rewrite the status of an existing object", m, m.host.K0s.Version)
	case mixedCase(m.Name) && !v.lowersObjectNames():
		return refuse(RefusedNoCure, "upgrade k0s to v1.34.1 or later, or join the host again under a lower-case name",
			"refusing to restart %s: k0s %s cannot write an object for a name with upper case", m, m.host.K0s.Version)
	}
	return proceed()
}

// mayStop holds the promise that taking a healthy voter down leaves a healthy
// majority. With one or two voters it cannot, so there, and only there, the
// operator may accept the outage.
func (r *roll) mayStop(m *member, allowOutage bool) Decision {
	now := r.tally()
	during := now.Stopped(m.health)
	switch {
	case during.HasQuorum():
		return proceed()
	case now.Voters > 2 || now.Healthy < now.Voters:
		return refuse(RefusedQuorum, r.mend(m.ID), "refusing to restart %s: %d of %s would be healthy meanwhile, %d needed",
			m, during.Healthy, count(during.Voters, "voter"), during.Quorum()).briefly()
	case !allowOutage:
		return refuse(RefusedOutage, "pass --allow-outage to accept some seconds without the Kubernetes API",
			"refusing to restart %s: with %s there is no quorum while it is down", m, count(now.Voters, "voter"))
	}
	return proceed()
}

func pendingRestart(r *roll, step Step) string {
	m := r.member(step.MemberID)
	switch {
	case m == nil || m.health != cluster.Healthy:
		return fmt.Sprintf("%s is not healthy", step.MemberID)
	case m.host.Service.Start == step.Start:
		return "k0s has not restarted"
	case m.host.K0s.Version == "":
		return "k0s has not finished starting"
	case !r.objectsKnown():
		return "the objects cannot be read"
	case r.objectVerdict(m) != "":
		return r.describeObject(r.objectVerdict(m), m)
	}
	return ""
}

func projectRestart(r *roll, step Step) { r.rewriteObject(r.member(step.MemberID)) }

// rewriteObject does to the observation what k0s does to its object at a start.
func (r *roll) rewriteObject(m *member) {
	r.dropObject(m.objectName())
	r.obs.Objects.Items = append(r.obs.Objects.Items,
		cluster.Object{Name: m.objectName(), MemberID: m.ID, PeerAddress: m.PeerAddress(), Joined: cluster.ConditionTrue})
}
