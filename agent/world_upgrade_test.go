package agent

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/Masterminds/semver/v3"

	"muster/cluster"
	"muster/internal/op"
	"muster/internal/plan"
	"muster/inventory"
)

// worldUpgrade is what upgrade and rollback meet in a world, and what their judge needs.
type worldUpgrade struct {
	// workers are no machines of the world, since no judge of etcd concerns them.
	workers []*entry
	// failsEarly is a version that exits before it opens the data, and failsLate one that does so afterwards.
	// failsOn is the one machine where they do, or nil for all.
	failsEarly, failsLate string
	failsOn               *fakeMachine
	// backups are those that upgrades have taken. backupFails keeps one from being proven.
	backups     []takenBackup
	backupFails bool
}

type takenBackup struct {
	op.TakeBackup
	file *cluster.Snapshot
	// wrote is the latest version that had opened the data by then.
	wrote string
}

// machineRelease is a machine's k0s.
type machineRelease struct {
	worker bool
	// wrapper is what a worker's unit names in place of k0s.
	wrapper string
	// runs is the version of the latest start, if the machine has been started since the world began.
	runs string
	// binaryExit is the line with which that version has ended.
	binaryExit string
	// binaries are the staged and kept ones, with their versions. checked are the versions that have checked the machine.
	binaries map[string]string
	checked  []string
	// opened is the latest version that has opened its data. untouched lasts from a swap until one does.
	opened    string
	untouched bool
	// asRestored lasts from the placing of restored data until a version opens that.
	asRestored bool
	// arrivals lists each version that has replaced an older one at a start.
	arrivals []string
	bundles  []string
}

func older(a, b string) bool {
	if a == "" || b == "" {
		return false
	}
	first, second := semver.MustParse(a), semver.MustParse(b)
	return cmp.Or(first.Compare(second), cmp.Compare(cmp.Or(first.Metadata(), "k0s.0"), cmp.Or(second.Metadata(), "k0s.0"))) < 0
}

func minorOf(version string) int { return int(semver.MustParse(version).Minor()) }

func (w *world) onDisk(m *fakeMachine) string { return cmp.Or(m.newBinary, w.version) }

func (w *world) running(m *fakeMachine) string { return cmp.Or(m.runs, w.version) }

func (w *world) addWorkers(n int) {
	for i := range n {
		first := w.machines[0]
		m := &fakeMachine{
			name: fmt.Sprint("worker-", i+1), address: fmt.Sprintf("%s%02d", first.address, i), serial: 200 + i, ca: w.real.ca,
			active: true, enabled: true, served: true, starts: 1, workloads: true,
		}
		m.worker = true
		w.workers = append(w.workers, &entry{address: m.address, machine: m})
	}
}

func (w *world) workerMachines() (machines []*fakeMachine) {
	for _, e := range w.workers {
		machines = append(machines, e.machine)
	}
	return machines
}

// loadBinary is the first thing that a start does. It returns the line with which that version ends, if it does.
func (w *world) loadBinary(m *fakeMachine) (exit string) {
	version := w.onDisk(m)
	if older(w.running(m), version) {
		m.arrivals = append(m.arrivals, version)
	}
	m.runs = version
	meant := w.failsOn == nil || w.failsOn == m
	if meant && version == w.failsEarly {
		return "this build is broken"
	}
	if older(version, m.opened) && (m.data != nil || m.kine != nil) {
		w.harm("starts k0s %s on %s, whose data %s has opened", version, m.name, m.opened)
	}
	m.opened, m.untouched, m.asRestored = version, false, false
	if meant && version == w.failsLate {
		return "unrecognized feature gate"
	}
	return ""
}

func (w *world) probeRelease(m *fakeMachine, host *cluster.Host) {
	host.K0s.Untouched, host.K0s.AsRestored = m.untouched, m.asRestored
	if m.workloads {
		host.K0s.Kubelet.Cgroups = 2
	}
	for _, path := range slices.Sorted(maps.Keys(m.binaries)) {
		host.Leftovers = append(host.Leftovers, cluster.Leftover{Path: path, Time: time.Now()})
	}
	if node := host.Vitals.Node; node != nil {
		node.Version, node.Cordoned = w.running(m), m.drained
	}
	if m.crashed && m.binaryExit != "" {
		host.Vitals.Exit = cluster.Exit{Program: "k0s", Line: m.binaryExit, Repeated: true}
	}
}

func (w *world) apiServes() bool {
	return slices.ContainsFunc(w.machines, func(m *fakeMachine) bool { return m.of(w.real) && w.inQuorum(m) || m.kine != nil && m.served })
}

func (h worldHost) Worker(context.Context) cluster.Host {
	h.enter()
	defer h.leave()
	m := h.machine
	host := cluster.Host{ID: cluster.HostID(h.address), Address: h.address, Worker: true}
	if !h.reachable() {
		host.Failure = &cluster.Failure{Cause: cluster.CauseRefused, Message: "connection refused"}
		return host
	}
	host.Hostname, host.Distribution, host.Boot.ID, host.Vitals.Time = m.name, cluster.K0s, m.bootID(), time.Now()
	host.Service = cluster.Service{Init: cluster.Systemd, Active: m.active, Enabled: true}
	host.Setup = &cluster.Setup{Arch: "x86_64", Keys: cluster.Keys{CA: m.ca}}
	host.K0s = cluster.Controller{Binary: "k0s", DataDir: "/k0s", DiskVersion: h.onDisk(m), Workloads: true}
	if m.wrapper != "" {
		host.K0s.Binary, host.K0s.DiskVersion = m.wrapper, ""
		return host
	}
	if m.active && !m.crashed {
		host.K0s.Version = h.running(m)
		if h.apiServes() {
			host.Vitals.Node = &cluster.NodeStatus{Name: m.name, Ready: !m.brokenKubelet, Current: m.served}
		}
	}
	h.probeRelease(m, &host)
	return host
}

func (h worldHost) APIUse(context.Context, cluster.Host, bool) (facts cluster.UpgradeFacts) {
	h.enter()
	defer h.leave()
	for _, m := range slices.Concat(h.machines, h.workerMachines()) {
		if m.workloads {
			facts.Nodes++
			facts.Kubelets = append(facts.Kubelets, cluster.NodeVersion{Name: m.name, Version: h.running(m)})
		}
	}
	return facts
}

func (w *world) startWorker(m *fakeMachine) {
	m.binaryExit = w.loadBinary(m)
	m.active, m.served, m.crashed = true, false, m.binaryExit != ""
	m.starts++
	start := m.starts
	w.after(w.startTime, func() { m.served = m.starts == start && m.active && !m.crashed })
}

// takeBackup stands for `muster backup`.
func (d worldDialer) takeBackup(_ context.Context, _ *Agent, c inventory.Cluster, o op.TakeBackup) (string, error) {
	w := d.host(c.Hosts[0]).world
	w.enter()
	defer w.leave()
	if w.backupFails || w.cutOff[d.user] || !w.apiServes() {
		return "", errors.New("no healthy member of its etcd was found")
	}
	taken := takenBackup{TakeBackup: o, file: w.backUpSite()}
	for _, m := range w.machines {
		if m.of(w.real) || m.kine != nil {
			if version := w.running(m); taken.wrote == "" || older(taken.wrote, version) {
				taken.wrote = version
			}
		}
	}
	isBehind := func(m *fakeMachine) bool { return m.of(w.real) && older(w.running(m), taken.wrote) }
	if o.UpgradeTo != "" && (!older(taken.wrote, o.UpgradeTo) || slices.ContainsFunc(w.machines, isBehind)) {
		w.harm("offers a backup for a rollback that %s has written to", taken.wrote)
	}
	taken.file.K0sVersion, taken.file.Keys.CA = taken.wrote, w.real.ca
	w.tell("a backup is taken")
	w.backups = append(w.backups, taken)
	return "/backup", nil
}

func (h *worldChanger) doUpgrade(o op.Op) (op.Result, error) {
	var result op.Result
	var err error
	switch o := o.(type) {
	case op.StageBinary:
		h.edit(func() {
			if o.InPlace != "" && h.onDisk(h.machine) == o.Asset.Version {
				h.machine.putBinary(o.Staged, o.Asset.Version)
			}
		})
		result, err = h.sendIf(func(m *fakeMachine) bool { return m.binaries[o.Staged] == "" }, "save "+o.Asset.Version, func(m *fakeMachine) {
			m.putBinary(o.Staged, o.Asset.Version)
		})
	case op.PlaceBundle:
		result, err = h.sendIf(func(m *fakeMachine) bool { return !slices.Contains(m.bundles, o.Asset.Name) }, "save "+o.Asset.Name,
			func(m *fakeMachine) { m.bundles = append(m.bundles, o.Asset.Name) })
	case op.CheckBinary:
		h.edit(func() {
			m := h.machine
			if err = h.checkLock(); err == nil && (m.binaries[o.Candidate] == "" || m.badConfig && o.Config != "") {
				err = errors.New("it does not run, or does not accept the configuration")
			}
			m.checked = append(m.checked, m.binaries[o.Candidate])
		})
	}
	result.Change = max(result.Change, op.Harmless)
	return result, op.Blocked(err)
}

func (m *fakeMachine) putBinary(path, version string) {
	if m.binaries == nil {
		m.binaries = map[string]string{}
	}
	m.binaries[path] = version
}

// swapBinary is up to three changes, though one script makes them. A loss of power may end that anywhere.
func (h *worldChanger) swapBinary(o op.SwapBinary) error {
	m := h.machine
	h.enter()
	version, touched := cmp.Or(m.binaries[o.Source], h.onDisk(m)), !m.untouched
	missing := o.Source != "" && m.binaries[o.Source] == ""
	isInPlace := version == h.onDisk(m)
	h.leave()
	if missing || o.OnlyIfUntouched && touched {
		return op.Blocked(errors.New("the binary is gone, or the data was opened"))
	}
	var err error
	if o.Running {
		err = h.send("stop for "+version, func(m *fakeMachine) {
			h.judgeSwap(m, version)
			h.keepOld(m, o)
			h.stop(m)
		})
	}
	if err == nil && isInPlace {
		h.edit(func() { h.keepOld(m, o); delete(m.binaries, o.Source) })
	} else if err == nil && o.Source != "" {
		err = h.send("replace k0s by "+version, func(m *fakeMachine) {
			if m.active {
				h.harm("replaces the binary of %s while it runs", m.name)
			}
			if h.keepOld(m, o); o.Restage != "" {
				m.putBinary(o.Restage, h.onDisk(m))
			}
			m.newBinary, m.untouched = version, m.untouched || len(o.Data) > 0
			delete(m.binaries, o.Source)
		})
	}
	if err != nil || o.StaysStopped {
		return err
	}
	return h.send("start "+version, func(m *fakeMachine) {
		if h.judgeSkew(m); m.worker {
			h.startWorker(m)
		} else if h.start(m); m.data != nil && m.data.empty {
			h.harm("has %s found a cluster of its own", m.name)
		}
	})
}

func (w *world) keepOld(m *fakeMachine, o op.SwapBinary) {
	for _, file := range o.Outdated {
		delete(m.binaries, file)
	}
	if o.Keep != "" {
		m.putBinary(o.Keep+"20270101T000000Z", w.running(m))
	}
}

// judgeSwap is for the stop of a machine that is to get that version.
func (w *world) judgeSwap(m *fakeMachine, version string) {
	if !older(w.running(m), version) {
		return
	}
	isBefore := func(b takenBackup) bool { return older(b.wrote, version) || b.UpgradeTo == "" }
	unchecked := func(other *fakeMachine) bool {
		return (other.of(w.real) || other == m) && older(w.running(other), version) && !slices.Contains(other.checked, version)
	}
	switch {
	case slices.ContainsFunc(append(slices.Clone(w.machines), m), unchecked):
		w.harm("stops %s before %s has checked every host", m.name, version)
	case m.worker && !m.drained:
		w.harm("stops %s without a drain", m.name)
	case m.worker:
	case !slices.ContainsFunc(w.backups, isBefore):
		w.harm("stops %s without a backup", m.name)
	default:
		w.judgeTakeDown(m)
	}
}

// judgeSkew is for the start of a machine.
func (w *world) judgeSkew(m *fakeMachine) {
	version := w.onDisk(m)
	for _, other := range w.machines {
		switch apart := minorOf(version) - minorOf(w.running(other)); {
		case other == m || !other.of(w.real) && other.kine == nil:
		case m.worker && apart > 0, !m.worker && apart*apart > 1:
			w.harm("starts k0s %s on %s, while %s has %s", version, m.name, other.name, w.running(other))
		}
	}
}

// judgeRollback is for the start of the restored cluster.
func (w *world) judgeRollback() {
	if w.rebuilding == nil || w.rebuilding.Play != plan.Rollback {
		return
	}
	for _, e := range w.workers {
		// The backup is from before any cordon.
		e.machine.drained = false
		if m := e.machine; !e.unreachable && older(w.rebuilding.Snapshot.K0sVersion, w.running(m)) {
			w.harm("starts the old control plane before it has taken %s back", m.name)
		}
	}
}

// notOn names the machines that do not run the version, or that arrived at some version twice.
func (w *world) notOn(version string, machines []*fakeMachine) (names []string) {
	for _, m := range machines {
		twice := len(slices.Compact(slices.Clone(m.arrivals))) < len(m.arrivals)
		if !m.served || w.running(m) != version || w.onDisk(m) != version || m.drained || twice {
			names = append(names, fmt.Sprintf("%s (%s)", m.name, strings.Join(m.arrivals, " ")))
		}
	}
	return names
}
