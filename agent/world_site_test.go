package agent

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"time"

	"muster/cluster"
	"muster/internal/op"
)

const siteDatabase = "/k0s/db/state.db"

// machineSite is what matters on the only controller of a site.
type machineSite struct {
	// alone is set on such a machine, and kine as well if it has no etcd.
	alone bool
	kine  *kineDisk
	// configured is the peer address in k0s.yaml, if that has one. runsAt is the one of the last start.
	configured, runsAt string
	// unfinished is the record of a restore that has stopped the controller.
	unfinished bool
}

// A kineDisk is kine's files, and its settings.
type kineDisk struct {
	// file is the one that kine opens, staged waits beside it, and kept were set aside.
	file, staged *kineFile
	kept         []*kineFile
	// setToEtcd is a spec.storage that has flipped.
	setToEtcd bool
}

type kineFile struct {
	origin cluster.UID
	// writes counts those that were acknowledged.
	writes          int
	mark            cluster.DatabaseMark
	size, free, wal int64
	damaged         bool
	failsToCompact  bool
}

// newSite returns a world with one healthy controller.
func newSite(network string, serial int, onKine bool) *world {
	w := healthyWorld(network, 1)
	m := w.machines[0]
	m.serial, m.alone, m.runsAt = serial, true, m.address
	m.startedAt, m.bootedAt = time.Now().Add(-time.Hour), time.Now().Add(-time.Hour)
	if onKine {
		m.data = nil
		m.kine = &kineDisk{file: &kineFile{origin: "first", size: 20 << 20}}
	}
	return w
}

// whyAloneFails is the line with which etcd or kine would end at a start, or empty.
func (m *fakeMachine) whyAloneFails() string {
	switch {
	case m.kine != nil && m.kine.file != nil && m.kine.file.damaged:
		return "database disk image is malformed"
	case m.data != nil && m.data.damaged:
		return "invalid database"
	case m.kine == nil && m.configured != "" && m.configured != m.address:
		return "listen tcp " + m.configured + ":2380: bind: cannot assign requested address"
	}
	return ""
}

// startKine founds an empty cluster wherever k0s would.
func (w *world) startKine(m *fakeMachine) {
	// With a token file and no CA, k0s tries to join.
	if m.crashed = m.crashed || m.tokenFile && m.ca == ""; m.crashed {
		return
	}
	if m.kine.file == nil || m.kine.setToEtcd || m.ca == "" {
		w.harm("lets %s found an empty cluster", m.name)
		m.kine.file = &kineFile{origin: "empty"}
	}
	m.kine.file.wal = 0
	start := m.starts
	w.after(w.startTime, func() { m.served = m.served || m.active && m.starts == start })
}

// A siteHost adds to what a [worldHost] answers.
type siteHost struct{ worldHost }

func (h siteHost) Probe(ctx context.Context, needs op.Needs) (cluster.Host, cluster.Listing) {
	host, listing := h.worldHost.Probe(ctx, needs)
	h.enter()
	defer h.leave()
	m := h.machine
	if host.Distribution != cluster.K0s {
		return host, listing
	}
	host.Boot.AgeSeconds = int(time.Since(m.bootedAt).Seconds())
	if m.active {
		host.Service.AgeSeconds = int(time.Since(m.startedAt).Seconds())
		host.Vitals.Serving.AgeSeconds = host.Service.AgeSeconds
	} else if m.unfinished {
		host.Unfinished = &cluster.Unfinished{Work: cluster.Recovery, Since: time.Now()}
	}
	if m.exitsWith != "" {
		// The log keeps it after a stop.
		host.Vitals.Exit = cluster.Exit{Program: "etcd", Line: m.exitsWith, Repeated: true}
	}
	if m.kine != nil {
		return h.probeKine(host, needs)
	}
	if host.K0s.ConfiguredPeerAddress = m.configured; m.served {
		host.K0s.PeerAddress = m.runsAt
	}
	return host, listing
}

func (h siteHost) probeKine(host cluster.Host, needs op.Needs) (cluster.Host, cluster.Listing) {
	m, k := h.machine, &host.K0s
	host.Etcd = cluster.Etcd{}
	host.Shared.Keys = slices.DeleteFunc(host.Shared.Keys, func(key cluster.SharedKey) bool { return key.Name == cluster.EtcdCA })
	host.Vitals.Certificates = slices.DeleteFunc(host.Vitals.Certificates, func(c cluster.Certificate) bool {
		return c.Use != cluster.CertAPIServer
	})
	if host.Vitals.Exit.Line != "" {
		host.Vitals.Exit.Program = "kine"
	}
	k.Storage, k.CA, k.PeerAddress = cluster.Kine, m.ca, ""
	k.Kine = cluster.KineStore{DataSource: cluster.DataSource{Backend: cluster.SQLite, File: siteDatabase}, Running: m.active && !m.crashed}
	if m.kine.setToEtcd {
		k.NextStorage = cluster.ManagedEtcd
	}
	if m.kine.staged != nil {
		host.Leftovers = append(host.Leftovers, cluster.Leftover{Path: op.DatabaseStaging(siteDatabase, ""), Time: time.Now()})
	}
	file := m.kine.file
	if file != nil {
		k.Kine.HasData, k.Kine.Mark, k.Kine.Size, k.Kine.Free, k.Kine.WALSize = true, file.mark, file.size, file.free, file.wal
	}
	if !m.served {
		return host, cluster.Listing{}
	}
	// Clients write for as long as they can.
	file.writes++
	if k.Origin = file.origin; file.failsToCompact {
		k.Kine.CompactionFailures, k.Kine.CompactionError = 3, "context deadline exceeded"
	}
	if slices.Contains(needs.Served, host.ID) {
		host.Vitals.Certificates[0].ServedUntil = host.Vitals.Certificates[0].NotAfter
	}
	return host, cluster.Listing{From: host.ID, Unsupported: true}
}

func (h siteHost) Setup(ctx context.Context, host cluster.Host) cluster.Host {
	host = h.worldHost.Setup(ctx, host)
	host.Setup.Keys.CA = cmp.Or(host.K0s.CA, host.Setup.Keys.CA)
	return host
}

// CheckFiles has the archive's configuration replace one that k0s rejects.
func (h siteHost) CheckFiles(context.Context, op.RestoreFiles) *cluster.FileCheck {
	return &cluster.FileCheck{NewConfig: h.machine.badConfig}
}

// backUpSite returns an archive of the site as it is now.
func (w *world) backUpSite() *cluster.Snapshot {
	m, file := w.machines[0], w.backUp()
	if m.kine != nil {
		file.Backend, file.Members, file.Origin = cluster.SQLite, nil, m.kine.file.origin
		file.Controller.K0s.Storage = cluster.Kine
		file.Controller.K0s.Kine.DataSource = cluster.DataSource{Backend: cluster.SQLite, File: siteDatabase}
	}
	return file
}

// A siteChanger adds to what a [worldChanger] does.
type siteChanger struct{ *worldChanger }

func (h siteChanger) Do(ctx context.Context, o op.Op, peers map[cluster.HostID]hostChanger) (op.Result, error) {
	switch o := o.(type) {
	case op.ReplaceAddress:
		names := func(m *fakeMachine) bool { return m.configured == o.Old }
		return h.sendIf(names, "replace the address", func(m *fakeMachine) { m.configured = o.New })
	case op.BuildDatabase:
		return op.Result{Change: op.Harmless}, op.Blocked(h.send("save a new database", func(m *fakeMachine) { h.buildDatabase(m, o) }))
	case op.PlaceDatabase:
		return op.Result{}, h.placeDatabase(o)
	case op.Stop:
		if o.For != "" {
			h.edit(func() { h.machine.unfinished = true })
		}
	case op.RestoreFiles:
		h.edit(func() { h.machine.badConfig = false })
	case op.VerifyCluster:
		h.edit(func() { h.machine.unfinished = false })
	case op.Resume:
		if h.machine.kine != nil {
			return op.Result{}, h.resumeKine(o)
		}
	case op.InstallService:
		if o.Snapshot.LacksEtcd() {
			return op.Result{}, h.send("install the service", func(m *fakeMachine) {
				m.reset, m.enabled, m.tokenFile, m.kine = false, true, o.TokenFile != "", &kineDisk{}
			})
		}
	}
	return h.worldChanger.Do(ctx, o, peers)
}

func (w *world) buildDatabase(m *fakeMachine, o op.BuildDatabase) {
	m.kine.staged = &kineFile{mark: o.Mark, size: 10 << 20}
	switch old := m.kine.file; {
	case o.Files.Snapshot != nil:
		m.kine.staged.origin = o.Files.Snapshot.Origin
	case m.active || old == nil || old.damaged:
		w.harm("copies a database on %s that is in use, gone or damaged", m.name)
	default:
		m.kine.staged.origin, m.kine.staged.writes = old.origin, old.writes
	}
}

// placeDatabase is two changes, since the script may be cut off while there is no file.
func (h siteChanger) placeDatabase(o op.PlaceDatabase) error {
	if staged := h.machine.kine.staged; staged == nil || staged.mark != o.Mark {
		return fmt.Errorf("%s is gone, or is of another plan", op.DatabaseStaging(o.File, ""))
	}
	_, err := h.sendIf(func(m *fakeMachine) bool { return m.kine.file != nil }, "set aside the database", func(m *fakeMachine) {
		if m.active || h.rebuilding == nil && m.kine.staged.writes != m.kine.file.writes {
			h.harm("replaces the database on %s under a kine that runs, or by a copy that lacks writes", m.name)
		}
		m.enabled = m.enabled && !o.Enabled
		m.kine.kept, m.kine.file = append(m.kine.kept, m.kine.file), nil
	})
	if err != nil {
		return err
	}
	return h.send("place the database", func(m *fakeMachine) {
		m.kine.file, m.kine.staged, m.opened, m.asRestored = m.kine.staged, nil, "", true
		m.ca = cmp.Or(m.ca, h.real.ca)
		m.enabled = m.enabled || o.Enabled
	})
}

func (h siteChanger) resumeKine(o op.Resume) error {
	if !o.Enabled {
		if err := h.send("enable", func(m *fakeMachine) { m.enabled = true }); err != nil {
			return err
		}
	}
	if o.Running {
		return nil
	}
	return h.send("start", func(m *fakeMachine) {
		h.judgeRollback()
		h.start(m)
	})
}

// judgeOutage is for each stop of a controller on kine.
func (w *world) judgeOutage(m *fakeMachine) {
	if m.served && !w.mayLoseQuorum && w.rebuilding == nil {
		w.harm("takes %s out of service unasked", m.name)
	}
}
