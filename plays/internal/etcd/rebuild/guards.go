package rebuild

import (
	"cmp"
	"slices"

	"muster/cluster"
	"muster/internal/op"
	"muster/internal/plan"
	"muster/plays/internal/engine"
	"muster/plays/internal/etcd"
	"muster/plays/internal/view"
)

func founderOf(r *plan.Rebuild) op.Founder {
	return op.Founder{Name: r.Name, PeerURL: r.PeerURL, Token: r.Token}
}

// FirstAddress is the peer address of the new cluster's first member.
func FirstAddress(r *plan.Rebuild) string {
	return cluster.Member{PeerURLs: []string{r.PeerURL}}.PeerAddress()
}

func isNew(h *cluster.Host, r *plan.Rebuild) bool {
	_, id := founderOf(r).IDs()
	return view.WasRead(h) && view.ClusterIDOf(h) == id
}

func isPlaced(s *engine.State, r *plan.Rebuild) bool { return isNew(s.Host(r.First), r) }

// HasNewMember reports whether the step's recover or restore has put its member in place.
func HasNewMember(s *engine.State, step plan.Step) bool { return isPlaced(s, step.Rebuild) }

// isFounded reports whether the new cluster has been started. From then on it may have taken
// writes, so no step before that start is ever taken again.
func isFounded(s *engine.State, r *plan.Rebuild) bool {
	return slices.ContainsFunc(s.Controllers(), func(h *cluster.Host) bool {
		return isNew(h, r) && (h.ID != r.First || view.ServiceOf(h).Active || h.Etcd.Running)
	})
}

// guarded completes the rule of a step that comes before the new cluster runs. There is no membership to check during
// those steps, so each is guarded by the data on every host instead.
func (b *Rebuilder) guarded(rule engine.Rule) engine.Rule {
	rule = rule.Behind(b.BeforeFounding)
	if pending := rule.Pending; pending != nil {
		rule.Pending = func(s *engine.State, step plan.Step) string {
			if !view.WasRead(s.Host(step.Host)) {
				return string(step.Host) + " cannot be read"
			}
			return pending(s, step)
		}
	}
	rule.Rebuilds = true
	return rule.AlsoNeeding(NeedsOfRebuild)
}

// BeforeFounding is the guard of every step that comes before the new cluster runs. It returns Done once that cluster has been started.
func (b *Rebuilder) BeforeFounding(s *engine.State, step plan.Step) plan.Decision {
	r := step.Rebuild
	switch {
	case !isPlanned(r, step.Host) || !isPlanned(r, r.First):
		return engine.Malformed("refusing to %s on %s", engine.Describe(step), step.Host)
	case isFounded(s, r):
		return engine.Done("the new cluster has been started")
	}
	d := engine.FirstRefusal(AllAreMounted(s, r.Snapshot), b.hostsAreAsPlanned(s, r))
	if d.Goes() {
		d = engine.FirstRefusal(lostStayOff(s, r), b.survivorIsStillNewest(s, r), b.CanStart(s, step), othersCouldJoin(s))
	}
	return d.Refusing("found a new cluster")
}

// NeedsOfRebuild is what [Rebuilder.BeforeFounding] must have observed.
func NeedsOfRebuild(step plan.Step, needs *op.Needs) {
	for _, old := range step.Rebuild.Hosts {
		needs.Hosts = append(needs.Hosts, old.ID)
		needs.Lock = append(needs.Lock, old.ID)
	}
	needs.LockAll = true
	needs.Paths = true
	needs.Expected = step.Rebuild.Expected
	needs.Validate = append(needs.Validate, step.Rebuild.First)
}

// needsStored is for the steps of recover that must know how far each log goes.
func needsStored(step plan.Step, needs *op.Needs) { needs.Stored = step.Rebuild.Snapshot == nil }

func isPlanned(r *plan.Rebuild, id cluster.HostID) bool {
	return slices.ContainsFunc(r.Hosts, func(old plan.OldHost) bool { return old.ID == id })
}

// AllAreMounted comes before any choice of a survivor, since a disk that is not mounted may have the newest data.
// A host without k0s will get the data directory of the backup, or of a peer.
func AllAreMounted(s *engine.State, file *cluster.Snapshot) plan.Decision {
	hosts := s.InReach()
	models := slices.Clone(hosts)
	if file != nil && file.Controller != nil {
		models = append(models, file.Controller)
	}
	for _, h := range hosts {
		mount := s.Unmounted(h)
		for _, model := range models {
			if mount == nil && view.LacksService(h) && model.K0s.DataDir != "" {
				mount = view.UnmountedAbove(h, view.DataDirOf(h, model))
			}
		}
		if mount != nil {
			return etcd.RefuseUnmounted(h, mount)
		}
	}
	return engine.Go()
}

// hostsAreAsPlanned lets a host have lost its data, since the plan's own steps set that aside.
func (b *Rebuilder) hostsAreAsPlanned(s *engine.State, r *plan.Rebuild) plan.Decision {
	for _, old := range r.Hosts {
		h := s.Host(old.ID)
		if !view.WasRead(h) {
			return engine.Refuse(plan.RefusedUnseen, "%s could not be read%s", old.ID, view.WhyUnread(h)).
				Remedy("let muster reach that host or, if it is gone too, make a new plan").MayClear()
		}
		// A wiped controller that was about to found a cluster as the plan was made is the usual cause.
		otherData := view.ClusterIDOf(h) != "" && view.ClusterIDOf(h) != old.ClusterID && !isNew(h, r)
		if otherData || h.Etcd.CA != "" && h.Etcd.CA != old.CA && h.Etcd.CA != r.CA {
			return engine.Refuse(plan.RefusedDrift, "%s has other data than when the plan was made", view.NameOf(h)).Remedy(engine.Replan)
		}
		unknown := func(m cluster.Member) bool { return !slices.Contains(r.Former, m.ID) }
		if members := view.KnownMembers(h); view.Trusts(h, r.CA) && !isNew(h, r) && slices.ContainsFunc(members, unknown) {
			return engine.Refuse(plan.RefusedDrift, "%s has joined since the plan was made", members[slices.IndexFunc(members, unknown)]).
				Remedy(engine.Replan)
		}
	}
	for _, h := range s.InReach() {
		switch {
		case isPlaced(s, r) && h.Etcd.Linearizable && len(h.Etcd.Members) > 1:
			return engine.Refuse(plan.RefusedLiveMember, "the old cluster has quorum again on %s, and may have taken writes",
				view.NameOf(h)).
				Remedy("keep it: move the new member on %s away, and have that host rejoin", r.First)
		case isPlanned(r, h.ID):
		case !isPlaced(s, r) && (h.Etcd.HasData || !etcd.IsFenced(h)):
			return engine.Refuse(plan.RefusedDrift, "%s has come back since the plan was made", view.NameOf(h)).
				Remedy("run `muster audit`: it may restore the quorum, or have newer data")
		case !etcd.IsFenced(h):
			return engine.Refuse(plan.RefusedLiveMember, "%s has come back, and could run the old cluster beside the new one",
				view.NameOf(h)).
				Remedy("stop and disable %s there, then apply again", b.Unit.Program)
		}
	}
	return engine.Go()
}

// othersCouldJoin refuses if a healthy member has a broken path to a peer.
// Such a cluster works only through its open connections, and its hosts could not join the new one.
func othersCouldJoin(s *engine.State) plan.Decision {
	for _, m := range s.Members {
		if d := etcd.PeersWouldReconnect(s, m.Host); m.IsHealthy() && !d.Goes() {
			return d.OnHost(m.Host.ID)
		}
	}
	return engine.Go()
}

// lostStayOff refuses if a host is still connected to a voter that --lost names. A voter that only muster cannot reach may
// be part of a quorum.
func lostStayOff(s *engine.State, r *plan.Rebuild) plan.Decision {
	for _, h := range s.InReach() {
		for _, peer := range h.Etcd.Peers {
			i := slices.IndexFunc(r.Lost, func(m cluster.Member) bool { return m.ID == peer.ID })
			if i >= 0 && (peer.PortOpen || peer.Connected && !peer.Idle) {
				return engine.Refuse(plan.RefusedLiveMember, "%s is taken as lost, but %s can still connect to it at %s",
					cmp.Or(r.Lost[i].Name, r.Lost[i].PeerAddress()), h.ID, r.Lost[i].PeerURL()).
					Remedy("let muster reach that host, or power it off").MayClear()
			}
		}
	}
	return engine.Go()
}

// survivorIsStillNewest makes sure, for recover, that the chosen survivor is still the right one.
// Without a leader no log grows. So a log that has grown shows a quorum that the plan did not know of.
func (b *Rebuilder) survivorIsStillNewest(s *engine.State, r *plan.Rebuild) plan.Decision {
	if r.Snapshot != nil || isPlaced(s, r) {
		return engine.Go()
	}
	first := s.Host(r.First)
	for _, id := range append([]cluster.HostID{r.First}, r.Rivals...) {
		switch h := s.Host(id); {
		case h == nil:
		case view.CannotBeAsked(h):
			return engine.Refuse(plan.RefusedUnseen, "etcd runs on %s and cannot be asked, so it may have quorum", h.ID).
				Remedy("install curl there, or stop %s there", b.Unit.Program)
		case h.Etcd.Linearizable || h.Etcd.Status.Leader != 0:
			return engine.Refuse(plan.RefusedDrift, "the member on %s has a leader", h.ID).Remedy(engine.SeeAudit).MayClear()
		case first.Etcd.Stored == nil || h.Etcd.Stored == nil:
		case h.Etcd.Stored.Problem != "":
			return engine.Refuse(plan.RefusedUnseen, "nothing shows which survivor is the newest: %s", etcd.DescribeStored(h)).
				Remedy("mend that, or choose another survivor with --member").MayClear()
		case h == first && h.Etcd.Stored.Index != r.Index:
			return engine.Refuse(plan.RefusedDrift, "the log on %s ends at %d, and not at %d as when the plan was made",
				h.ID, h.Etcd.Stored.Index, r.Index).Remedy(engine.Replan)
		case view.NewestFirst(h, first) < 0:
			return engine.Refuse(plan.RefusedDrift, "%s is newer than %s", etcd.DescribeStored(h), first.ID).Remedy(engine.Replan)
		}
	}
	return engine.Go()
}

// AllAreFenced guards every step that could lead to two clusters that both take writes.
func (b *Rebuilder) AllAreFenced(s *engine.State, step plan.Step) plan.Decision {
	for _, h := range s.InReach() {
		// An apply that was cut off between the two commands of the start has enabled this one.
		enabledByUs := isNew(h, step.Rebuild) && h.ID == step.Rebuild.First
		if !etcd.IsFenced(h) && !enabledByUs {
			return engine.Refuse(plan.RefusedLiveMember, "refusing to %s: %s or its etcd runs on %s, or would at the next boot",
				engine.Describe(step), b.Unit.Program, view.NameOf(h)).Remedy("stop and disable it there, then apply again").MayClear()
		}
	}
	return engine.Go()
}
