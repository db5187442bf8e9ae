package learner

import (
	"cmp"
	"slices"
	"time"

	"muster/cluster"
	"muster/internal/op"
	"muster/internal/plan"
	"muster/plays/internal/engine"
	"muster/plays/internal/etcd"
	"muster/plays/internal/etcd/rebuild"
	"muster/plays/internal/view"
)

// actionCopyEtcd saves a copy of the survivor's etcd binary, since only that release may apply its log.
const actionCopyEtcd plan.Action = "copy-etcd"

// Rebuilder returns recover and restore for hosts that have their settings and their certificates.
// The caller sets Reset and Grow, and may wrap any other field before it calls [AddRebuilder].
func (j *Joiner) Rebuilder() *rebuild.Rebuilder {
	starting := func(_ *engine.State, m *view.Member) string { return j.Starting(m.Host) }
	return &rebuild.Rebuilder{
		Unit: j.Unit, ChooseFirst: j.chooseFirst,
		Describe: func(p *engine.Planner, file *cluster.Snapshot, first *cluster.Host) {
			rebuild.DescribeFile(p, file, first, "etcd "+cmp.Or(file.EtcdVersion, "of an unknown version"))
		},
		Founder: func(_ *engine.State, h *cluster.Host, _ *cluster.Snapshot, _ string) (string, string) {
			return view.NextName(h), cluster.Member{PeerURLs: h.Etcd.Settings.PeerURLs}.PeerURL()
		},
		Keys: func(first *cluster.Host, _ *cluster.Snapshot) cluster.Keys { return rebuild.KeysOn(first) },
		Files: func(_ *engine.State, h *cluster.Host, source op.Source) op.RestoreFiles {
			return op.RestoreFiles{Distribution: h.Distribution, Snapshot: source.Snapshot, KeepIn: h.Etcd.DataDir, KeepsPKI: true, OwnOnly: true}
		},
		OldPaths: func(h *cluster.Host, _ *plan.Rebuild) []string { return etcd.DataPaths(h) },
		Program:  func(*cluster.Host) string { return op.EtcdCopy },
		CanStart: func(s *engine.State, step plan.Step) plan.Decision {
			return engine.FirstRefusal(j.FirstCanStart(s, step), MayRebuild(s, step))
		},
		Starting: starting, Fault: starting, Failed: failedStart, StartTakes: j.StartTakes, ReadSecret: j.ReadSecret,
		ProjectStart: func(_ *engine.State, m *view.Member) { projectUp(m.Host) },
		BeforeStop:   beforeStop, AfterStop: forbidFounding,
		Join: func(r rebuild.Plan, id cluster.HostID) {
			j.JoinNewCluster(r.Planner, plan.Join{Host: id, Hostname: view.NextName(r.Host(id))}, func(plan.Step) {})
			LeaveOut(r, id)
		},
	}
}

// AddRebuilder adds recover and restore, with their actions.
func AddRebuilder(part *engine.Part, b *rebuild.Rebuilder) {
	b.AddTo(part)
	b.AddRule(part, actionCopyEtcd, copyEtcdRule())
	b.AddRule(part, actionForbidFounding, forbidFoundingRule(b.AllAreFenced))
}

// LeaveOut calls [rebuild.Plan.LeaveOut], and advises rejoin for the host.
func LeaveOut(r rebuild.Plan, id cluster.HostID) {
	r.LeaveOut(id, r.Command(plan.Request{Play: plan.Rejoin, Host: id}))
}

// IsSetUp reports whether the host has a service and settings for etcd, under the cluster's CA.
func IsSetUp(h *cluster.Host, ca cluster.Fingerprint) bool {
	return !view.LacksService(h) && h.Etcd.Settings.File != "" && view.Trusts(h, ca)
}

func (j *Joiner) chooseFirst(p *engine.Planner, file *cluster.Snapshot, ca cluster.Fingerprint) (*cluster.Host, plan.Decision) {
	couldStart := func(h *cluster.Host) bool { return IsSetUp(h, ca) && j.couldStart(p.State, h).Goes() }
	first := rebuild.Preferred(p.State, file,
		func(h *cluster.Host) bool { return couldStart(h) && p.MemberOn(h).IsHealthy() },
		func(h *cluster.Host) bool { return couldStart(h) && serviceRuns(h) },
		couldStart,
		func(h *cluster.Host) bool { return IsSetUp(h, ca) },
		func(h *cluster.Host) bool {
			return file.Controller != nil && h.Distribution == p.Distribution.Name && !view.LacksService(h)
		},
	)
	if first == nil {
		return nil, engine.Refuse(plan.RefusedNoCure, "no host that could be read has a service that would start etcd").Remedy("%s", j.SetUp)
	}
	return first, etcdCanRead(first, file)
}

// etcdCanRead refuses a file that the host's etcd cannot open.
// It goes by the etcd that runs or, if none does, by the one that would start.
func etcdCanRead(h *cluster.Host, file *cluster.Snapshot) plan.Decision {
	next := cmp.Or(h.Files, &cluster.FileCheck{}).Etcd
	if file.Controller != nil && next == file.Controller.Etcd.Settings.Image && h.Etcd.Status.Version == "" {
		// This very image wrote the file, whatever its tag says.
		return engine.Go()
	}
	if own, wrote := etcd.MinorOf(cmp.Or(h.Etcd.Status.Version, next)), etcd.MinorOf(file.EtcdVersion); !rebuild.EtcdCanRead(own, wrote) {
		return engine.Refuse(plan.RefusedSnapshotVersion, "etcd 3.%d wrote it, and %s has etcd 3.%d", wrote, h.ID, own).
			Remedy("install the etcd that the cluster ran when the file was written")
	}
	return engine.Go()
}

// FirstCanStart judges the first host by the files that it has now.
func (j *Joiner) FirstCanStart(s *engine.State, step plan.Step) plan.Decision {
	r := step.Rebuild
	h := s.Host(r.First)
	d := j.couldStart(s, h)
	isElsewhere := func(old plan.OldHost) bool { return !isLoopback(addressOf(s.Host(old.ID))) }
	switch settings := h.Etcd.Settings; {
	case !d.Goes():
		return d.OnHost(h.ID)
	case view.NextName(h) != r.Name || !slices.Contains(settings.PeerURLs, r.PeerURL):
		return engine.Refuse(plan.RefusedDrift, "%s would start as %s at %s, and not as %s at %s",
			h.ID, view.NextName(h), settings.PeerURLs[0], r.Name, r.PeerURL).Remedy(engine.Replan)
	case isLoopback(addressOf(h)) && slices.ContainsFunc(r.Hosts, isElsewhere):
		return refusePeerURL(h)
	case settings.SeparateLog:
		// One rename could not put both the database and the log in place.
		return engine.Refuse(plan.RefusedNextStart, "%s keeps its log outside etcd's data directory", h.ID).
			Remedy("stop etcd there, copy the log to %s/member/wal, and take wal-dir out of %s", h.Etcd.DataDir, settings.File)
	}
	return engine.Go()
}

// MayRebuild has the conditions that do not depend on the files of the first host.
func MayRebuild(s *engine.State, step plan.Step) plan.Decision {
	r := step.Rebuild
	if r.Snapshot != nil && r.Snapshot.Auth || r.Snapshot == nil && view.StoredOn(s.Host(r.First)).Auth {
		return engine.Refuse(plan.RefusedUnsupported, "the data has etcd's own authentication on, and muster has no password for it").
			Remedy("follow etcd's guide to disaster recovery")
	}
	for _, old := range r.Hosts {
		h := s.Host(old.ID)
		if d := engine.FirstRefusal(runsUnderItsService(h), keepsDataDir(h)); !d.Goes() {
			return d
		}
		// The first host is never without data at a start. Any other is, and must not found a cluster then.
		if d := isEditable(h); !d.Goes() && h.ID != r.First {
			return d
		}
	}
	return engine.Go()
}

// beforeStop refuses to stop a host that works now and could not come back. In recover, it also saves the survivor's etcd.
func beforeStop(r rebuild.Plan) {
	for _, old := range r.Hosts {
		h := r.Host(old.ID)
		if (h.ID == r.First || r.MemberOn(h).IsHealthy()) && !r.Permits(kubeletWorks(h).Refusing("%s", r.Request.Play)) {
			return
		}
	}
	if r.Snapshot == nil {
		r.Try(r.Step(actionCopyEtcd, r.First, "keep its own etcd at hand, to apply its log once it is stopped"))
	}
}

func copyEtcdRule() engine.Rule {
	return engine.Rule{
		Judge: func(s *engine.State, step plan.Step) plan.Decision {
			if rebuild.HasNewMember(s, step) || !s.Host(step.Host).Etcd.HasData {
				return engine.Done("the new member has been built")
			}
			return engine.Go()
		},
		Op: func(s *engine.State, step plan.Step) op.Op {
			h := s.Host(step.Host)
			return op.CopyEtcd{Process: h.Vitals.Process.Start, Image: h.Etcd.Settings.Image, Program: h.Etcd.Settings.Program}
		},
		Effect:  engine.Says("the program is there"),
		Refusal: plan.RefusedBinary,
		Impact:  engine.Impact{Takes: 2 * time.Second},
	}
}

func forbidFounding(r rebuild.Plan) {
	for _, old := range r.Hosts {
		if settings := r.Host(old.ID).Etcd.Settings; settings.InitialFile != "" && settings.Uneditable == "" {
			r.Add(r.DuringOutage(actionForbidFounding, old.ID, forbidFoundingReason))
		}
	}
}
