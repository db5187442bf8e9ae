package rebuild

import (
	"fmt"
	"slices"

	"muster/cluster"
	"muster/internal/op"
	"muster/internal/plan"
	"muster/plays/internal/engine"
	"muster/plays/internal/etcd"
	"muster/plays/internal/k0s/controller"
	"muster/plays/internal/k0s/join"
	"muster/plays/internal/view"
)

func init() { Part.AddPlay(plan.Restore, func(p *engine.Planner) { PlanRestore(p, NoDowngrade) }) }

// A Downgrade has the phases that rollback adds to a restore. Each gets a step of that restore, to make its own from.
type Downgrade struct{ BeforeStop, BeforeStart func(base plan.Step) }

// NoDowngrade leaves a restore as it is.
var NoDowngrade = Downgrade{BeforeStop: func(plan.Step) {}, BeforeStart: func(plan.Step) {}}

// PlanRestore plans the restore of a cluster with etcd.
func PlanRestore(p *engine.Planner, downgrade Downgrade) {
	file := p.Request.Snapshot
	if file == nil {
		p.Refuse(engine.Refuse(plan.RefusedWrongPlay, "restore has no default file").Remedy("name it with --snapshot"))
		return
	}
	if !p.Permits(AllAreMounted(p.State, file).Refusing("restore %s", file)) {
		return
	}
	p.AllOrNothing(func() {
		if r, accepted := newRestore(p, file); accepted {
			base := r.step("", r.First, "")
			p.InOrder(
				r.checkRoomOnAll, r.installFirst, r.buildFromFile, func() { downgrade.BeforeStop(base) }, r.savePresent,
				r.fence, r.restoreFiles,
				r.placeMember, r.setAsideOthers, func() { downgrade.BeforeStart(base) }, r.startCluster, r.joinOthers, r.verify,
			)
		}
	})
}

// newRestore chooses the first host, and says what is lost. It reports whether the operator has accepted that.
func newRestore(p *engine.Planner, file *cluster.Snapshot) (rebuild, bool) {
	ca, d := ClusterOf(p.State, file)
	var first *cluster.Host
	if d.Goes() {
		first, d = ChooseFirst(p.State, file, ca)
	}
	if d.Goes() {
		d = K0sCanRun(p.Request, first, file)
	}
	if !p.Permits(d.Refusing("restore %s", file)) {
		return rebuild{}, false
	}
	address := controller.NextAddress(p.State, first)
	if controller.LacksService(first) {
		address = join.AddressFor(first, file.Controller, nil)
	}
	r := newRebuild(p, first, address, ca)
	r.RestoresFiles = file.Controller != nil
	DescribeFile(p, file, first)
	ours := func(h *cluster.Host) bool { return view.Trusts(h, ca) }
	// Only the file and the hosts with its CA say where the members were. A host of another cluster would vouch for itself.
	members := slices.Clone(file.Members)
	for _, h := range hostsInReach(p.State) {
		if ours(h) {
			members = append(members, view.KnownMembers(h)...)
		}
	}
	loses := fmt.Sprintf("every write %s is undone", view.Since(file))
	if !r.lossIsAccepted(votersOf(p.State), loses) || !r.mayTakeOver(ours, members) {
		return r, false
	}
	if loss := p.Loss(); loss != nil && view.StoredOn(loss.Survivors[0]).Revision > file.Revision {
		r.Note("WARNING: %s has newer data than this file. restore-quorum or recover would keep that.", view.NameOf(loss.Survivors[0]))
	}
	return r, true
}

func (r rebuild) checkRoomOnAll() {
	for _, old := range r.Hosts {
		if !r.Try(r.step(ActionCheckRoom, old.ID, "check room, files and keys")) {
			return
		}
	}
}

func (r rebuild) buildFromFile() {
	r.Note("The data passes through TMPDIR on this machine, and is then deleted.")
	r.Try(r.step(ActionBuildMember, r.First, "make the new member from the file"))
}

// votersOf is empty if no host knows them.
func votersOf(s *engine.State) (voters []view.Voter) {
	if loss := s.Loss(); loss != nil {
		return loss.Voters
	}
	for _, m := range s.Members {
		fate := view.Lost
		switch {
		case m.Learner:
			continue
		case !view.WasRead(m.Host):
			fate = view.OutOfReach
		case s.HasData(m.Host):
			fate = view.Intact
		}
		voters = append(voters, view.Voter{Member: m, Fate: fate})
	}
	return voters
}

// ChooseFirst prefers the host to which least must be done.
func ChooseFirst(s *engine.State, file *cluster.Snapshot, ca cluster.Fingerprint) (*cluster.Host, plan.Decision) {
	installed := func(h *cluster.Host) bool { return !controller.LacksService(h) && h.Distribution == cluster.K0s }
	preferences := []func(*cluster.Host) bool{
		func(h *cluster.Host) bool { return installed(h) && hasPKI(h, ca) && s.MemberOn(h).IsHealthy() },
		func(h *cluster.Host) bool { return installed(h) && hasPKI(h, ca) },
		func(h *cluster.Host) bool { return installed(h) && file.CA != "" },
		func(h *cluster.Host) bool {
			return file.CA != "" && !s.Obs.MKE4 && h.Setup != nil && h.Setup.Version != ""
		},
	}
	// If the backup lacks a file, the one host that still has it must come first. Without any, the check says what is lacking.
	whole := slices.DeleteFunc(hostsInReach(s), func(h *cluster.Host) bool { return !StartWouldWork(h, file).Goes() })
	for _, hosts := range [][]*cluster.Host{whole, hostsInReach(s)} {
		for _, fits := range preferences {
			if i := slices.IndexFunc(hosts, fits); i >= 0 {
				return hosts[i], engine.Go()
			}
		}
	}
	switch {
	case len(hostsInReach(s)) == 0:
		return nil, engine.Refuse(plan.RefusedUnseen, "no controller could be read").Remedy(engine.SeeAudit)
	case s.Obs.MKE4:
		return nil, engine.Refuse(plan.RefusedWrongPlay, "no host has k0s, and MKE installs its own").Remedy("use `mkectl restore`")
	case file.CA == "":
		return nil, engine.Refuse(plan.RefusedNoCure, "it has no PKI, and no host with a k0s service has the CA's key").
			Remedy("take an archive of `muster backup` or `k0s backup`")
	}
	return nil, engine.Refuse(plan.RefusedNoCure, "no host has k0s, and a backup does not hold the program").
		Remedy("put the k0s that the cluster ran at /usr/local/bin/k0s on one host; muster copies it to the others")
}

// installFirst gives an empty first host the flags and the configuration that the archive has.
func (r rebuild) installFirst() {
	if !controller.LacksService(r.Host(r.First)) {
		return
	}
	if r.Snapshot.LacksConfig {
		r.Refuse(engine.Refuse(plan.RefusedNoCure, "refusing to install k0s on %s: the archive has no configuration, "+
			"and k0s's defaults may not fit its data", r.First).
			Remedy("write the cluster's k0s.yaml there, run `k0s install controller`, and do not start it"))
		return
	}
	step := r.step(join.ActionInstallService, r.First, "install k0s as the backup has it, with this host's own addresses")
	in := firstInstall(r.State, step)
	step.Path = "k0scontroller"
	step.Diff = in.Diff()
	if len(in.Peer.Setup.Flags) == 0 {
		r.Note("WARNING: the archive has no flags of k0s. If the controllers had any, such as --enable-worker, "+
			"run `k0s install controller` on %s yourself, do not start it, and plan again.", r.First)
	}
	r.LeaveToDo("If the controllers have new addresses, put those into the load balancer. Without one, have each worker join again.")
	r.Try(step)
}

// savePresent takes a snapshot of the running cluster. Without quorum there is none, and the data that is set aside serves
// instead.
func (r rebuild) savePresent() {
	m := r.Helper(0)
	if m == nil {
		return
	}
	step := r.step(etcd.ActionSnapshot, m.Host.ID, "save the present state")
	step.Path = etcd.SnapshotPath(m.Host, presentName(r.Rebuild))
	first := ""
	if slices.ContainsFunc(hostsInReach(r.State), func(h *cluster.Host) bool { return h.Files != nil && len(h.Files.Diff) > 0 }) {
		first = "copy each host's old files back from the newest " + op.AsideFolder + ".muster-TIME in its data directory, and "
	}
	if r.Request.Play.Spec().ChangesVersion {
		r.Note("To undo this rollback, upgrade again, and then run restore with --snapshot %s:%s", m.Host.ID, step.Path)
	} else {
		r.Note("To undo this restore, %srun it again with --snapshot %s:%s", first, m.Host.ID, step.Path)
	}
	r.Try(step)
}
