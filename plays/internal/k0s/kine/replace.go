package kine

import (
	"fmt"
	"hash/crc32"
	"slices"
	"time"

	"muster/cluster"
	"muster/internal/op"
	"muster/internal/plan"
	"muster/plays/internal/engine"
	"muster/plays/internal/etcd"
	"muster/plays/internal/etcd/rebuild"
	"muster/plays/internal/k0s/restore"
	"muster/plays/internal/view"
)

// This file is what defrag and restore share: both build a new SQLite file, and put it in place while k0s is stopped.

const (
	// actionBuildDatabase makes the new file beside whatever the host has.
	actionBuildDatabase plan.Action = "build-database"
	// actionPlaceDatabase sets the old file aside, and puts the new one in its place.
	actionPlaceDatabase plan.Action = "place-database"
)

func init() {
	addUntilPlaced(rebuild.ActionCheckRoom, engine.Rule{
		Judge: func(s *engine.State, step plan.Step) plan.Decision {
			if file := step.Snapshot(); file != nil {
				return rebuild.StartWouldWork(s.Host(step.Host), file).Refusing("restore %s", file)
			}
			return engine.Go()
		},
		Op:      checkRoomOp,
		Effect:  engine.Says("there is room"),
		Refusal: plan.RefusedNoRoom,
		Needs: func(step plan.Step, needs *op.Needs) {
			if step.Snapshot() != nil {
				needs.Source, needs.Setups = &op.Source{Snapshot: step.Snapshot()}, true
			}
		},
	})
	addUntilPlaced(actionBuildDatabase, engine.Rule{
		Judge: judgeBuild,
		Op: func(s *engine.State, step plan.Step) op.Op {
			h := s.Host(step.Host)
			return op.BuildDatabase{Files: filesOf(s, step), File: h.K0s.Kine.File, Mark: step.Database.Mark, Origin: step.Database.Origin}
		},
		Effect:  engine.Says("the new files are ready, and nothing uses them yet"),
		Refusal: plan.RefusedSnapshot,
		Impact:  engine.Impact{Takes: 5 * time.Second, WayBack: "delete the folder muster-new beside the database"},
	})
	addUntilPlaced(actionPlaceDatabase, engine.Rule{
		Judge: isStopped,
		Op:    placeOp,
		Pending: func(s *engine.State, step plan.Step) string {
			if !isPlaced(s.Host(step.Host), step.Database) {
				return "the host is not seen to have the new files"
			}
			return ""
		},
		Project: projectPlace,
		Effect:  engine.Says("the new files are in place, and the old ones are kept"),
		Impact: engine.Impact{
			WayBack: "stop k0s, move the database and its WAL away, and put back all that is in its folder *.muster-TIME",
		},
	})
}

// newDatabase chooses the mark by which the plan knows its new file.
// The mark is the same for the same state and data, so that planning is repeatable.
// It differs otherwise, so that no plan takes another plan's file for its own.
func newDatabase(h *cluster.Host, file *cluster.Snapshot) *plan.Database {
	d := &plan.Database{
		OldMark: h.K0s.Kine.Mark, HadFile: h.K0s.Kine.HasData, OldCA: h.K0s.CA, Snapshot: file, Enabled: file != nil || h.Service.Enabled,
	}
	source := ""
	if file != nil {
		source = file.SHA256
	}
	// The mark must fit a signed 32-bit number. It must not be 0, which is the mark of a file that kine has made.
	d.Mark = cluster.DatabaseMark(crc32.ChecksumIEEE(fmt.Append(nil, h.ID, h.Boot.ID, h.Service.Start, d.OldMark, source))>>1 | 1)
	return d
}

// isPlaced reports whether the host has the plan's new file, which it knows by the mark.
// From then on kine may have taken writes, so no earlier step is taken again.
func isPlaced(h *cluster.Host, d *plan.Database) bool {
	if !view.WasRead(h) {
		return false
	}
	if file := d.Snapshot; file != nil && file.Backend != cluster.SQLite {
		return h.K0s.CA == file.CA
	}
	return h.K0s.Kine.HasData && h.K0s.Kine.Mark == d.Mark
}

// addUntilPlaced adds the rule of a step that is needed only until the new file is in place.
func addUntilPlaced(action plan.Action, rule engine.Rule) {
	addDatabaseRule(action, rule.Behind(func(s *engine.State, step plan.Step) plan.Decision {
		h := s.Host(step.Host)
		if isPlaced(h, step.Database) {
			return engine.Done("the new files are in place")
		}
		return engine.FirstRefusal(rebuild.AllAreMounted(s, step.Snapshot()), storageFits(h, step.Snapshot()), etcd.NoUpgradeUnderWay(s)).
			Refusing("replace the database on %s", h.ID)
	}))
}

func addDatabaseRule(action plan.Action, rule engine.Rule) {
	rule = rule.Behind(hostIsAsPlanned).AlsoNeeding(func(step plan.Step, needs *op.Needs) {
		needsOfHost(step, needs)
		needs.LockAll = true
	})
	// A restore may begin on a host that has no CA, so hostIsAsPlanned replaces the engine's check of the cluster's identity.
	rule.Rebuilds = true
	Part.AddRule(action, rule, plan.DatabaseStep)
}

func hostIsAsPlanned(s *engine.State, step plan.Step) plan.Decision {
	h, d := s.Host(step.Host), step.Database
	if !view.WasRead(h) {
		return engine.Refuse(plan.RefusedUnseen, "%s could not be read%s", step.Host, view.WhyUnread(h)).
			Remedy("apply again once muster can reach it").MayClear().Midway()
	}
	cas := []cluster.Fingerprint{d.OldCA}
	if d.Snapshot != nil {
		cas = append(cas, "", d.Snapshot.CA)
	}
	switch kine := h.K0s.Kine; {
	case etcd.HasOtherControlPlane(s, h) || h.Etcd.HasData || !slices.Contains(cas, view.CAOf(h)):
		return engine.Refuse(plan.RefusedDrift, "%s has another cluster than when the plan was made", view.NameOf(h)).Remedy(engine.Replan)
	case kine.HasData && kine.Mark != d.Mark && (kine.Mark != d.OldMark || !d.HadFile):
		return engine.Refuse(plan.RefusedDrift, "%s has another database than when the plan was made", view.NameOf(h)).
			Remedy(engine.Replan)
	}
	return engine.Go()
}

// HasNewFile reports whether the step's restore has put its database in place.
func HasNewFile(s *engine.State, step plan.Step) bool {
	return isPlaced(s.Host(step.Host), step.Database)
}

// BeforeRestoredStart guards what rollback adds to a restore. It says Done once k0s has been started on the new file.
func BeforeRestoredStart(s *engine.State, step plan.Step) plan.Decision {
	d := hostIsAsPlanned(s, step)
	if h := s.Host(step.Host); d.Goes() && isPlaced(h, step.Database) && h.Service.Active {
		return engine.Done("k0s has been started on the new files")
	}
	return engine.FirstRefusal(d, etcd.NoUpgradeUnderWay(s))
}

// storageFits leaves a host without a service to the step that installs one.
func storageFits(h *cluster.Host, file *cluster.Snapshot) plan.Decision {
	wanted := cluster.SQLite
	if file != nil {
		wanted = file.Backend
	}
	k := h.K0s
	// A restore replaces a configuration that k0s rejects, and otherwise keeps the host's spec.storage.
	flips := nextStorage(h) != "" && (file == nil || !k.Config.Invalid)
	switch {
	case view.LacksService(h) && file != nil:
	case k.Backend() != wanted || flips || wanted == cluster.SQLite && k.Kine.File == "":
		return engine.Refuse(plan.RefusedNextStart, "the data is for %s, and k0s there is not set to that", wanted).
			Remedy("stop k0s, and correct spec.storage first")
	}
	return engine.Go()
}

func filesOf(s *engine.State, step plan.Step) op.RestoreFiles {
	return restore.FilesOn(s, s.Host(step.Host), op.Source{Snapshot: step.Snapshot()}, "")
}

// checkRoomOp leaves the database out of the room that a defrag needs on the host, since its new size is not known yet.
// Room for the old size would be too much to ask, since that very database has often filled the disk.
// The step build-database checks the room once it knows the size.
func checkRoomOp(s *engine.State, step plan.Step) op.Op {
	h := s.Host(step.Host)
	check := op.CheckRoom{Uploads: true, HereToo: true, HereSize: view.DatabaseSize(h)}
	check.Folders = []string{op.DatabaseStaging(h.K0s.Kine.File, filesOf(s, step).K0s.DataDir)}
	if file := step.Snapshot(); file != nil {
		check.DBSize, check.UploadSize, check.HereSize = file.ImageSize, file.ImageSize, file.DBSize
	}
	return check
}

func judgeBuild(s *engine.State, step plan.Step) plan.Decision {
	switch h := s.Host(step.Host); {
	case view.LacksService(h):
		return engine.Refuse(plan.RefusedDrift, "refusing to build a database on %s: it has no k0scontroller service", h.ID).
			Remedy(engine.Replan)
	case step.Snapshot() != nil:
		// A restore builds while k0s still runs, so that a file which fails here has stopped nothing.
		return engine.Go()
	case !h.K0s.Kine.HasData:
		return engine.Skip("an earlier run has set the old file aside, after it had built the new one")
	}
	return isStopped(s, step)
}

func isStopped(s *engine.State, step plan.Step) plan.Decision {
	if running := stillRuns(s, step); running != "" {
		return engine.Refuse(plan.RefusedLiveMember, "refusing to %s on %s: %s", engine.Describe(step), step.Host, running).
			Remedy("apply again").MayClear()
	}
	return engine.Go()
}

// stillRuns is empty once nothing has the database open.
func stillRuns(s *engine.State, step plan.Step) string {
	switch h := s.Host(step.Host); {
	case !view.WasRead(h) || h.Service.Unread:
		return "the state of its service cannot be read"
	case h.Service.Active || h.K0s.Version != "":
		return "k0s is still active"
	case h.K0s.Kine.Running:
		return "kine still runs, though k0s has stopped; end it by hand"
	}
	return ""
}

func projectStop(s *engine.State, step plan.Step) {
	h := s.Host(step.Host)
	h.Service.Active, h.Service.Start = false, ""
	h.K0s.Version, h.K0s.Kine.Running = "", false
	h.Vitals.API = ""
}

func placeOp(s *engine.State, step plan.Step) op.Op {
	h := s.Host(step.Host)
	place := op.PlaceDatabase{
		File: h.K0s.Kine.File, DataDir: h.K0s.DataDir, Mark: step.Database.Mark, Service: op.K0sService(h), Enabled: h.Service.Enabled,
	}
	// What is left of a PKI would keep the archive's from being put there.
	if step.Snapshot() != nil && !h.K0s.HasCA {
		place.SetAside = []string{h.K0s.DataDir + "/pki"}
	}
	return place
}

func projectPlace(s *engine.State, step plan.Step) {
	h := s.Host(step.Host)
	source := h.K0s.Kine.DataSource
	h.K0s.Kine = cluster.KineStore{DataSource: source, HasData: source.File != "", Mark: step.Database.Mark}
	h.Vitals.Exit, h.K0s.AsRestored = cluster.Exit{}, true
	if file := step.Snapshot(); file != nil {
		h.K0s.CA, h.K0s.HasCA = file.CA, true
		h.Vitals.Certificates, h.Shared = nil, cluster.Shared{}
		etcd.ProjectUnknownKeys(h)
	}
}
