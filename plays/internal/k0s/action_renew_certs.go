package k0s

import (
	"slices"
	"strings"

	"muster/cluster"
	"muster/internal/op"
	"muster/internal/plan"
	"muster/plays/internal/engine"
	"muster/plays/internal/etcd"
	"muster/plays/internal/k0s/controller"
	"muster/plays/internal/k0s/objects"
	"muster/plays/internal/k0s/restart"
	"muster/plays/internal/view"
)

func init() {
	part.AddRule(etcd.ActionRenewCerts, engine.Rule{
		Judge: judgeRenewal,
		Op: func(s *engine.State, step plan.Step) op.Op {
			h := s.Host(step.Host)
			return op.RenewByRestart{Service: op.K0sService(h), SetAside: certsK0sWouldKeep(h)}
		},
		Pending: pendingRenewal,
		Failed:  etcd.FailedStart,
		Project: projectRenewal,
		Note:    etcd.ChangesMadeLive,
		Effect:  engine.Says("k0s has restarted, and its certificates have new dates"),
		Within:  op.Startup,
		Needs: func(step plan.Step, needs *op.Needs) {
			etcd.NeedsValidation(step, needs)
			etcd.NeedsServed(step, needs)
		},
		Impact: engine.Impact{
			Takes: controller.StartTakes, Stops: true, Pods: engine.PodsKeepRunning, Final: true, WayBack: etcd.AfterRenewal,
		},
	})
}

// certsK0sWouldKeep lists the certificates, with their keys, from a CA that does not have one of k0s's own names.
// k0s issues such a certificate again only if it finds neither it nor its key. From v1.35.1 on it makes an exception for
// a custom Kubernetes CA, but not for a custom etcd CA, so the version is not consulted.
func certsK0sWouldKeep(h *cluster.Host) (paths []string) {
	for _, c := range view.RenewableCerts(h) {
		// k0s writes its kubeconfigs anew at each start.
		name, isCert := strings.CutSuffix(c.File, ".crt")
		if isCert && !slices.Contains([]string{"kubernetes-ca", "kubernetes-front-proxy-ca", "etcd-ca"}, c.Issuer) {
			paths = append(paths, c.File, name+".key")
		}
	}
	return paths
}

func judgeRenewal(s *engine.State, step plan.Step) plan.Decision {
	h := s.Host(step.Host)
	switch {
	case !slices.Contains(s.Examined(), h) || h.K0s.Storage == cluster.ManagedEtcd && !s.HasData(h):
		// Without its data, a start could found a new cluster.
		return engine.Refuse(plan.RefusedUnseen, "refusing to restart %s: it is not seen to have a member's data", step.Host).
			Remedy(engine.SeeAudit).MayClear()
	case pendingRenewal(s, step) == "":
		return engine.Done("its certificates have been renewed since the plan was made")
	case h.Service.Start != step.Start && h.Service.Active && !awaitsSetAside(h, step):
		// This may be our own restart, from a run that was killed. It is never repeated.
		return engine.Refuse(plan.RefusedNoCure, "refusing to restart %s again: k0s there has started since the plan was made, and %s",
			view.NameOf(h), pendingRenewal(s, step)).Remedy("run `muster audit`, then make a new plan").MayClearAfterStart()
	}
	return mayRenew(s, h, step.Outage).Refusing("restart %s", view.NameOf(h))
}

// awaitsSetAside reports whether an old certificate is still there that muster's own restart would have set aside.
// k0s may then be exiting and restarting by itself, so a new start does not show that the step has been taken.
func awaitsSetAside(h *cluster.Host, step plan.Step) bool {
	return slices.ContainsFunc(view.RenewableCerts(h), func(c cluster.Certificate) bool {
		return c.NotAfter.Equal(step.CertsEnd) && slices.Contains(certsK0sWouldKeep(h), c.File)
	})
}

func mayRenew(s *engine.State, h *cluster.Host, allowOutage bool) plan.Decision {
	switch {
	case h.K0s.KeepsNoMember():
		return engine.FirstRefusal(restart.Rolling.GuardWithoutMember(s, h), etcd.APIStaysUp(s, h, allowOutage || !renewalMayCostQuorum(s, h)))
	case h.Service.Init == "":
		return engine.Refuse(plan.RefusedUnseen, "neither systemd nor OpenRC has a k0scontroller service there").
			Remedy("restart k0s there by hand")
	}
	return engine.FirstRefusal(etcd.RenewalWouldWork(s, h), controller.MayComeUp(s, h), etcd.NoUpgradeUnderWay(s),
		renewalComesBack(s, h), etcd.PeersWouldReconnect(s, h), noLeaveBlocksRenewal(s, h), renewalKeepsQuorum(s, h, allowOutage))
}

// renewalComesBack checks that the host would start under its present name and address.
// It also works without a member list, which cannot be read while certificates are expired.
func renewalComesBack(s *engine.State, h *cluster.Host) plan.Decision {
	k := h.K0s
	address := controller.NextAddress(s, h)
	switch m := s.MemberOn(h); {
	case m != nil && k.Version != "":
		return controller.RestartComesBack(s, m)
	case !view.ValidName(view.NextName(h)):
		return engine.Refuse(plan.RefusedNextStart, "k0s cannot start under the name %q", view.NextName(h)).
			Remedy("give the host a valid name first")
	case k.PeerAddress != "" && !view.SameAddress(k.PeerAddress, address), view.LacksAddress(h, address):
		return engine.Refuse(plan.RefusedNextStart, "it would start at %s, which is not the address that it has", address).
			Remedy("see `muster explain peer-address-drift`")
	}
	return engine.Go()
}

// noLeaveBlocksRenewal refuses while a leave is pending. If the EtcdMember objects cannot be read, it goes ahead only where
// expired certificates are the reason.
func noLeaveBlocksRenewal(s *engine.State, h *cluster.Host) plan.Decision {
	hidden := func(h *cluster.Host) bool {
		return view.EtcdCertsUnusable(h) || view.Unusable(h, cluster.CertAPIServer, "")
	}
	switch m := s.MemberOn(h); {
	case s.APIAnswered() && m != nil:
		return objects.NoLeaveIsPending(s, m)
	case !s.APIAnswered() && !hidden(h):
		return engine.Refuse(plan.RefusedUnseen, "the objects cannot be read, so a pending leave cannot be ruled out").
			Remedy("bring the Kubernetes API back first").MayClear()
	}
	return engine.Go()
}

// renewalKeepsQuorum is the usual guard, as long as etcd's certificates are valid.
//
// Once they have expired, open connections may hold a quorum that muster cannot see,
// and a host that is renewed cannot connect to one that is not. With h1, h2 and h3:
//
//	renew h1    h2 and h3 keep quorum, if they had it. h1 waits for a peer.
//	renew h2    There is no quorum until h2 is up and has found h1.
//	renew h3    h1 and h2 are seen to have quorum.
//
// No order avoids the gap. It takes consent, unless the cluster is out already. And it
// is permitted only if a majority is in reach to be renewed, so that quorum comes back.
func renewalKeepsQuorum(s *engine.State, h *cluster.Host, allowOutage bool) plan.Decision {
	m := s.MemberOn(h)
	switch {
	case !renewalMayCostQuorum(s, h):
		return engine.Go()
	case m.IsHealthy() || !view.EtcdCertsUnusable(h) && m != nil:
		return etcd.MayTakeDown(s, m, allowOutage)
	case !view.EtcdCertsUnusable(h):
		return engine.Refuse(plan.RefusedUnseen, "its etcd may vote, and no quorum is seen without it").Remedy(engine.SeeAudit).MayClear()
	}
	if inReach, needed := ableToStart(s); len(inReach) < needed {
		return engine.Refuse(plan.RefusedQuorum, "%s can be renewed, and quorum needs %d", view.Count(len(inReach), "voter"), needed).
			Remedy("let muster reach the other controllers, and mend those that fail to start")
	}
	if !allowOutage {
		return engine.Refuse(plan.RefusedOutage, "with etcd's certificates out of date, there may be no quorum while it restarts").
			Remedy(engine.AllowOutage)
	}
	return engine.Go()
}

// renewalMayCostQuorum is false if the host has no vote to lose, or if a healthy majority is seen without it.
// Without a member, it reports whether the host is the only one that serves.
func renewalMayCostQuorum(s *engine.State, h *cluster.Host) bool {
	if h.K0s.KeepsNoMember() {
		return view.Serves(h) && len(s.Serving()) == 1
	}
	m := s.MemberOn(h)
	if !h.Etcd.Running || m != nil && m.Learner {
		return false
	}
	return m == nil || etcd.StopCostsQuorum(s, m)
}

// ableToStart lists the voters in reach that are not seen to fail for another reason, and says how many quorum needs.
func ableToStart(s *engine.State) (ids []cluster.HostID, needed int) {
	ids, needed = s.LockHosts()
	return slices.DeleteFunc(ids, func(id cluster.HostID) bool {
		cause := view.CauseOf(s.Host(id))
		return cause != view.NotFailing && cause != view.BadCertificate
	}), needed
}

// canFormQuorum reports whether enough hosts run with valid certificates for a renewed one to turn healthy.
func canFormQuorum(s *engine.State) bool {
	ids, needed := ableToStart(s)
	unable := func(id cluster.HostID) bool { return view.EtcdCertsUnusable(s.Host(id)) || !s.Host(id).Service.Active }
	return len(slices.DeleteFunc(ids, unable)) >= needed
}

func pendingRenewal(s *engine.State, step plan.Step) string {
	h := s.Host(step.Host)
	if pending := etcd.PendingOnDisk(h, step); pending != "" {
		return pending
	}
	switch {
	case h.Service.Start == "" || h.Service.Start == step.Start:
		return "k0s has not restarted"
	case h.K0s.KeepsNoMember():
	case !h.Etcd.Running:
		return "etcd has not started"
	case !canFormQuorum(s):
		return ""
	case h.K0s.Version == "" && s.MemberOn(h).IsHealthy():
		return "k0s has not finished starting"
	}
	return etcd.PendingAsServed(s, h)
}

func projectRenewal(s *engine.State, step plan.Step) {
	h := s.Host(step.Host)
	etcd.ProjectRenewal(h)
	h.Service.Active = true
	if h.K0s.KeepsNoMember() {
		h.K0s.Version, h.Vitals.API = h.K0s.DiskVersion, cluster.Ready
	}
	if helper, m := s.Helper(step.MemberID), s.MemberOn(h); helper != nil && m != nil {
		etcd.ProjectVoting(h, m.ID, helper.Host)
	}
}
