package restore

import (
	"cmp"

	"muster/cluster"
	"muster/internal/plan"
	"muster/plays/internal/engine"
	"muster/plays/internal/etcd"
	"muster/plays/internal/etcd/rebuild"
	"muster/plays/internal/k0s/controller"
	"muster/plays/internal/view"
)

func chooseFirstThatCanRun(p *engine.Planner, file *cluster.Snapshot, ca cluster.Fingerprint) (*cluster.Host, plan.Decision) {
	first, d := ChooseFirst(p.State, file, ca)
	if !d.Goes() {
		return nil, d
	}
	return first, K0sCanRun(p.Request, first, file)
}

// ChooseFirst prefers the host to which least must be done.
func ChooseFirst(s *engine.State, file *cluster.Snapshot, ca cluster.Fingerprint) (*cluster.Host, plan.Decision) {
	installed := func(h *cluster.Host) bool { return !view.LacksService(h) && h.Distribution == cluster.K0s }
	first := rebuild.Preferred(s, file,
		func(h *cluster.Host) bool { return installed(h) && hasPKI(h, ca) && s.MemberOn(h).IsHealthy() },
		func(h *cluster.Host) bool { return installed(h) && hasPKI(h, ca) },
		func(h *cluster.Host) bool { return installed(h) && file.CA != "" },
		func(h *cluster.Host) bool {
			return file.CA != "" && !s.Obs.MKE4 && h.Setup != nil && h.Setup.Version != ""
		},
	)
	switch {
	case first != nil:
		return first, engine.Go()
	case len(s.InReach()) == 0:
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

// nextVersion is that of the k0s which the host would start.
func nextVersion(h *cluster.Host) string {
	if view.LacksService(h) {
		return h.Setup.Version
	}
	return h.K0s.DiskVersion
}

// K0sCanRun keeps to k0s's policy for version skew: data goes to no older minor release, and skips none.
// A rollback brings the k0s that wrote the file.
func K0sCanRun(request plan.Request, h *cluster.Host, file *cluster.Snapshot) plan.Decision {
	if request.Play.Spec().ChangesVersion {
		return engine.Go()
	}
	own, wrote := controller.VersionOf(nextVersion(h)), controller.VersionOf(WriterOf(file))
	if own.Known() && wrote.Known() && (own.Minor < wrote.Minor || own.Minor > wrote.Minor+1) {
		return engine.Refuse(plan.RefusedSnapshotVersion, "k0s %s wrote it, and %s has k0s %s", WriterOf(file), h.ID, nextVersion(h)).
			Remedy("%s", howToRunWriter(file, wrote.Before(own)))
	}
	return etcdCanRead(h, file)
}

func howToRunWriter(file *cluster.Snapshot, isOlder bool) string {
	if isOlder && file.Controller != nil {
		return "run rollback with the same --snapshot, which brings k0s " + WriterOf(file) + " back too"
	}
	return "put k0s " + WriterOf(file) + " on the controllers first"
}

// WriterOf is the version of k0s that wrote the file, or empty.
func WriterOf(file *cluster.Snapshot) string {
	if file.Controller != nil {
		return cmp.Or(file.Controller.K0s.Version, file.K0sVersion)
	}
	return file.K0sVersion
}

// etcdCanRead refuses a file that the host's etcd cannot open.
// It goes by the etcd that runs or, if none does, by the one that the host's k0s ships.
func etcdCanRead(h *cluster.Host, file *cluster.Snapshot) plan.Decision {
	version := nextVersion(h)
	if file.Controller != nil && file.Controller.K0s.Version == version && version != "" && h.Etcd.Status.Version == "" {
		// This very release wrote the file, whichever etcd it was built with.
		return engine.Go()
	}
	own := cmp.Or(etcd.MinorOf(h.Etcd.Status.Version), controller.VersionOf(version).EtcdMinor())
	if wrote := etcd.MinorOf(file.EtcdVersion); !rebuild.EtcdCanRead(own, wrote) {
		return engine.Refuse(plan.RefusedSnapshotVersion, "etcd 3.%d wrote it, and k0s %s on %s has etcd 3.%d", wrote, version, h.ID, own).
			Remedy("install the k0s that the cluster ran when the file was written")
	}
	return engine.Go()
}

// DescribeFile tells the reviewer what the file holds, and what a restore of it onto that host does not undo.
func DescribeFile(p *engine.Planner, file *cluster.Snapshot, first *cluster.Host) {
	rebuild.DescribeFile(p, file, first, "k0s "+cmp.Or(WriterOf(file), "of an unknown version"))
	own, wrote := controller.VersionOf(nextVersion(first)), controller.VersionOf(WriterOf(file))
	if own.Known() && wrote.Known() && own != wrote && !p.Request.Play.Spec().ChangesVersion {
		p.Note("WARNING: the cluster will run k0s %s. A restore changes no version: for that, %s.",
			nextVersion(first), howToRunWriter(file, wrote.Before(own)))
		p.LeaveToDo("The cluster runs k0s %s, and the backup was of k0s %s.", nextVersion(first), WriterOf(file))
	}
	switch {
	case file.Controller == nil:
		p.Note("WARNING: a bare snapshot has no manifests and no configuration. k0s applies those of the hosts, " +
			"and deletes what they no longer have.")
		p.LeaveToDo("k0s makes the restored objects match the hosts' present manifests and charts. If those have changed since the snapshot, " +
			"put the old ones back, and restore again.")
	case file.LacksConfig:
		p.Note("WARNING: the archive has no configuration of k0s, so each host keeps its own.")
	}
}
