package join

import (
	"cmp"
	"fmt"
	"slices"

	"muster/cluster"
	"muster/internal/op"
	"muster/internal/plan"
	"muster/plays/internal/engine"
	"muster/plays/internal/etcd"
	"muster/plays/internal/k0s/controller"
	"muster/plays/internal/k0s/objects"
	"muster/plays/internal/view"
)

// actionJoin starts k0s with a token from the step's helper, and waits until the new member votes.
const actionJoin plan.Action = "join"

func init() {
	addJoinRule(actionJoin, engine.Rule{
		Judge:   judgeJoin,
		Op:      joinOp,
		Pending: pendingJoin,
		Failed:  etcd.FailedStart,
		Project: projectJoin,
		Effect:  engine.Says("a member with a new ID votes and has caught up, and its object is right"),
		Within:  op.Startup,
		Refusal: plan.RefusedJoinBlocked,
		Impact:  engine.Impact{Takes: controller.StartTakes, During: tallyDuringJoin},
	})
}

// judgeJoin also returns Go for a join that is under way. The step then only waits for it.
func judgeJoin(s *engine.State, step plan.Step) plan.Decision {
	h := s.Host(step.Host)
	switch m := s.MemberOn(h); {
	case pendingJoin(s, step) == "":
		return engine.Done("it has joined already")
	case m != nil && h.Service.Active || joinUnderWay(s, step):
		return engine.Go()
	case m != nil:
		return engine.Refuse(plan.RefusedJoinBlocked, "refusing to join %s: it has the member %s, and k0s is stopped there", h.ID, m).
			Remedy("apply again, or start it with restore-quorum if it stays")
	case len(pathsToSetAside(s, h)) > 0 || h.Hostname != step.Join.Hostname:
		return engine.Refuse(plan.RefusedNextStart, "refusing to join %s: it still has its old data or its old name", h.ID).
			Remedy("apply again")
	}
	for _, guard := range []engine.Guard{mayTouchStopped, mayJoin} {
		if d := guard(s, step); !d.Goes() {
			return d.MayClear()
		}
	}
	// mayJoin has found every peer healthy, but the helper may no longer be a member.
	if !s.MemberAt(step.Helper).IsHealthy() {
		return engine.Refuse(plan.RefusedUnseen, "refusing to join %s: the member on %s is not healthy", h.ID, step.Helper).
			Remedy(engine.BringVoterBack).MayClear()
	}
	return engine.Go()
}

// joinOp tries the peer ports once more, since a firewall may have changed since the first check.
func joinOp(s *engine.State, step plan.Step) op.Op {
	h := s.Host(step.Host)
	if h.Service.Active {
		return op.Wait{}
	}
	return op.Join{
		Service:    op.K0sService(h),
		Enabled:    h.Service.Enabled,
		Hostname:   h.Hostname,
		TokenFile:  h.K0s.TokenFile,
		Routes:     etcd.PeerRoutes(s, h, nextPeerURL(s, h)),
		Files:      peerFiles(s, step),
		Sponsor:    step.Helper,
		SponsorK0s: op.K0sOn(s.Host(step.Helper)),
	}
}

// pendingJoin leaves the CA, the cluster ID and the other IDs to the check for drift.
// A member is healthy only after a linearizable read, and so has caught up.
func pendingJoin(s *engine.State, step plan.Step) string {
	h := s.Host(step.Host)
	m := s.MemberOn(h)
	switch {
	case !s.Confirmed:
		return "no member has quorum"
	case m == nil || slices.Contains(step.Before.IDs(), m.ID):
		return fmt.Sprintf("k0s on %s has added no member; its log says why", h.ID)
	case !m.IsHealthy():
		return fmt.Sprintf("the new member %s does not vote; the k0s log on %s says why", m, h.ID)
	case m.Name != cmp.Or(h.K0s.MemberName, step.Join.Hostname):
		return fmt.Sprintf("the new member is named %q", m.Name)
	case h.K0s.Version == "" || !h.Service.Enabled || !s.APIAnswered():
		return "k0s has not finished starting"
	}
	_, fault := objects.Fault(s, m)
	return fault
}

// tallyDuringJoin counts the newcomer as a voter that is down, unless it joins as a learner.
func tallyDuringJoin(s *engine.State, step plan.Step) cluster.Tally {
	tally := s.Tally()
	if !controller.VersionOf(s.Host(step.Host).K0s.DiskVersion).JoinsAsLearner() {
		tally.Voters++
	}
	return tally
}

func nextPeerURL(s *engine.State, h *cluster.Host) string {
	return cluster.DefaultPeerURL(controller.NextAddress(s, h))
}

func projectJoin(s *engine.State, step plan.Step) {
	h := s.Host(step.Host)
	sponsor := s.Host(step.Helper)
	m := etcd.ProjectNewMember(s, step, cluster.Member{Name: view.NextName(h), PeerURLs: []string{nextPeerURL(s, h)}})
	etcd.ProjectVoting(h, m.ID, sponsor)
	h.Etcd.CA = sponsor.Etcd.CA
	h.Etcd.OtherCAs = sponsor.Etcd.OtherCAs
	h.Etcd.HasData = true
	etcd.ProjectUnknownKeys(h)
	h.K0s.Version = h.K0s.DiskVersion
	h.Service.Active = true
	h.Service.Enabled = true
	objects.ProjectOwn(s, view.NewMember(m))
}
