package k0s

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"muster/cluster"
	"muster/internal/plan"
	"muster/plays/internal/engine"
	"muster/plays/internal/etcd"
	"muster/plays/internal/view"
)

func planRestore(p *engine.Planner) {
	file := recoveryOf(p).Snapshot
	if file == nil {
		p.Refuse(engine.Refuse(plan.RefusedWrongPlay, "restore has no default file").Remedy("name it with --snapshot"))
		return
	}
	p.AllOrNothing(func() { restoreFrom(p, file) })
}

func restoreFrom(p *engine.Planner, file *cluster.Snapshot) {
	ca, d := clusterOf(p.State, file)
	var first *cluster.Host
	if d.Goes() {
		first, d = chooseFirst(p.State, file, ca)
	}
	if d.Goes() {
		d = etcdCanRead(first, file)
	}
	if !p.Permits(d.Refusing("restore %s", file)) {
		return
	}
	address := nextAddress(p.State, first)
	if lacksService(first) {
		address = addressFor(first, file.Controller, nil)
	}
	r := newRebuild(p, first, address, ca)
	r.Note("%s is of %s, %s old, at revision %d, with %s of data. It matches its hash.",
		file, view.Date(file.Time), view.Span(file.Age), file.Revision, view.Bytes(file.DBSize))
	ours := func(h *cluster.Host) bool { return view.Trusts(h, ca) }
	// Only the file and the hosts with its CA say where the members were. A host of another cluster would vouch for itself.
	members := slices.Clone(file.Members)
	for _, h := range hostsInReach(p.State) {
		if ours(h) {
			members = append(members, view.KnownMembers(h)...)
		}
	}
	loses := fmt.Sprintf("every write since %s is undone", view.Date(file.Time))
	if !r.lossIsAccepted(votersOf(p.State), loses) || !r.mayTakeOver(ours, members) {
		return
	}
	if loss := p.Loss(); loss != nil && view.StoredOn(loss.Survivors[0]).Revision > file.Revision {
		r.Note("WARNING: %s has newer data than this file. restore-quorum or recover would keep that.", view.NameOf(loss.Survivors[0]))
	}
	for _, old := range r.Hosts {
		if !r.Try(r.step(ActionCheckRoom, old.ID, "check that there is room for the database, before anything stops")) {
			return
		}
	}
	r.Note("The file's content passes through this machine, in a folder under TMPDIR that is deleted when the step ends.")
	build := r.step(ActionBuildMember, r.First, "verify the file once more, and make the new member from it")
	if r.installFirst() && r.Try(build) && r.savePresent() {
		r.fence()
		r.startNewCluster()
	}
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

// clusterOf returns the CA of the cluster that the file is of, if that is the one on the hosts.
//
//	An archive, and some host has its CA or none has any.      The archive's CA.
//	A bare snapshot with the hosts' kube-system or members.     The hosts' CA.
//	A bare snapshot, and hosts that have only their PKI left.   The same, if its members were at their addresses.
func clusterOf(s *engine.State, file *cluster.Snapshot) (cluster.Fingerprint, plan.Decision) {
	switch file.Fault {
	case "":
	case cluster.SnapshotLocked:
		return "", engine.Refuse(plan.RefusedSnapshotKey, "%s", file.Problem).Remedy("pass its private key with --decrypt-key")
	case cluster.SnapshotNoRoom:
		return "", engine.Refuse(plan.RefusedNoRoom, "this machine has no room for it: %s", file.Problem).
			Remedy("set TMPDIR to a larger disk")
	default:
		return "", engine.Refuse(plan.RefusedSnapshotDamaged, "%s", file.Problem).
			Remedy("check that it is the file you meant; if so, copy it again, or take an older one")
	}
	withCA := slices.DeleteFunc(hostsInReach(s), func(h *cluster.Host) bool { return h.Etcd.CA == "" })
	if i := slices.IndexFunc(withCA, func(h *cluster.Host) bool { return isFileOf(h, file) }); i >= 0 {
		return cmp.Or(file.CA, withCA[i].Etcd.CA), engine.Go()
	}
	if len(withCA) > 0 {
		return "", refuseForeign(file, withCA)
	}
	if file.CA == "" {
		return "", engine.Refuse(plan.RefusedNoCure, "it has no PKI, and no host has one left, so no node and no token would be valid").
			Remedy("take an archive of `muster backup` or `k0s backup`, or copy the old pki folder to one host")
	}
	return file.CA, engine.Go()
}

// refuseForeign speaks of a reset only where no host has a cluster of several, as after a new installation.
func refuseForeign(file *cluster.Snapshot, hosts []*cluster.Host) plan.Decision {
	origin := ""
	if file.Controller != nil && file.Controller.Hostname != "" {
		origin = fmt.Sprintf("it was taken on %s, and ", file.Controller.Hostname)
	}
	d := engine.Refuse(plan.RefusedSnapshotForeign, "%sit is from a different cluster than the one on %s", origin, view.HostList(hosts))
	if slices.ContainsFunc(hosts, func(h *cluster.Host) bool { return len(view.KnownMembers(h)) > 1 }) {
		return d.Remedy("take this cluster's own backup, or select the cluster that the file is of")
	}
	return d.Remedy("take the right file or, if those hosts were rebuilt and hold nothing of worth, run `k0s reset` there")
}

func isFileOf(h *cluster.Host, file *cluster.Snapshot) bool {
	switch {
	case file.CA != "":
		return view.Trusts(h, file.CA)
	case h.Etcd.Origin != "" && file.Origin != "":
		return h.Etcd.Origin == file.Origin
	case !h.Etcd.HasData:
		return slices.ContainsFunc(file.Members, func(m cluster.Member) bool { return view.NewMember(m).At(view.AddressesOf(h)...) })
	}
	// The first member's ID is derived from its address, so another cluster may have it too. Two IDs must match, unless the
	// file has only one.
	known := slices.Concat(view.StoredOn(h).Removed, cluster.Identity{Members: view.KnownMembers(h)}.IDs())
	theirs := slices.Concat(file.Removed, cluster.Identity{Members: file.Members}.IDs())
	shared := slices.DeleteFunc(slices.Clone(theirs), func(id cluster.MemberID) bool { return !slices.Contains(known, id) })
	return len(shared) >= min(2, max(1, len(theirs)))
}

// chooseFirst prefers the host to which least must be done.
func chooseFirst(s *engine.State, file *cluster.Snapshot, ca cluster.Fingerprint) (*cluster.Host, plan.Decision) {
	installed := func(h *cluster.Host) bool { return !lacksService(h) && h.Distribution == cluster.K0s }
	for _, fits := range []func(*cluster.Host) bool{
		func(h *cluster.Host) bool { return installed(h) && hasPKI(h, ca) && s.MemberOn(h).IsHealthy() },
		func(h *cluster.Host) bool { return installed(h) && hasPKI(h, ca) },
		func(h *cluster.Host) bool { return installed(h) && file.CA != "" },
		func(h *cluster.Host) bool {
			return file.CA != "" && !s.Obs.MKE4 && h.Setup != nil && h.Setup.Version != ""
		},
	} {
		if hosts := hostsInReach(s); slices.ContainsFunc(hosts, fits) {
			return hosts[slices.IndexFunc(hosts, fits)], engine.Go()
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

// etcdCanRead goes by the etcd that runs or, if none does, by the one that the host's k0s ships.
func etcdCanRead(h *cluster.Host, file *cluster.Snapshot) plan.Decision {
	version := h.K0s.DiskVersion
	if lacksService(h) {
		version = h.Setup.Version
	}
	if file.Controller != nil && file.Controller.K0s.Version == version && version != "" && h.Etcd.Status.Version == "" {
		// This very release wrote the file, whichever etcd it was built with.
		return engine.Go()
	}
	own := parseVersion(version).etcdMinor()
	var theirs int
	// A version that cannot be read leaves the number as it is.
	_, _ = fmt.Sscanf(h.Etcd.Status.Version, "3.%d", &own)
	_, _ = fmt.Sscanf(file.EtcdVersion, "3.%d", &theirs)
	if own != 0 && theirs != 0 && (theirs > own || theirs < own-1) {
		return engine.Refuse(plan.RefusedSnapshotVersion, "etcd 3.%d wrote it, and k0s %s on %s has etcd 3.%d", theirs, version, h.ID, own).
			Remedy("install the k0s that the cluster ran when the file was written")
	}
	return engine.Go()
}

// installFirst gives an empty first host the flags and the configuration that the archive has.
func (r rebuild) installFirst() bool {
	if !lacksService(r.Host(r.First)) {
		return true
	}
	step := r.step(ActionInstallService, r.First, "install k0s as the backup has it, with this host's own addresses")
	in := installOf(r.State, step)
	step.Path = "k0scontroller"
	step.Diff = in.diff()
	if len(in.peer.Setup.Flags) == 0 {
		r.Note("WARNING: the archive has no flags of k0s. If the controllers had any, such as --enable-worker, "+
			"run `k0s install controller` on %s yourself, do not start it, and plan again.", r.First)
	}
	r.LeaveToDo("If the controllers have new addresses, put those into the load balancer. Without one, have each worker join again.")
	if files := in.filesNamed(); len(files) > 0 {
		r.Note("WARNING: the configuration names %s, which no backup holds. Put that on every host first.", strings.Join(files, ", "))
	}
	return r.Try(step)
}

// savePresent takes a snapshot of the running cluster. Without quorum there is none, and the data that is set aside serves
// instead.
func (r rebuild) savePresent() bool {
	m := r.Helper(0)
	if m == nil {
		return true
	}
	step := r.step(etcd.ActionSnapshot, m.Host.ID, "save the present state, so that this restore can be undone by another")
	step.Path = presentPath(r.Rebuild)
	r.Note("To undo this restore, run it again with --snapshot %s:%s", m.Host.ID, step.Path)
	return r.Try(step)
}
