package lab

import (
	"context"
	"errors"
	"fmt"
	"os"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"go.etcd.io/etcd/server/v3/embed"
)

// A run is one life of the k0s process.
type run struct {
	pid           int
	name, version string
	args          []string
	end           context.CancelFunc
	ended         chan struct{}

	etcd atomic.Pointer[embed.Etcd]
	// inUse is held for reading by each call into etcd.
	inUse sync.RWMutex
	// ready is set once the status socket is open. It stays open if etcd dies.
	ready atomic.Bool
}

// logFile is the journal too. It holds only what ended the latest run.
const logFile = "/var/log/k0s.log"

func (h *Host) current() *run { return h.run.Load() }

// Running reports whether the service is active.
func (h *Host) Running() bool { return h.current() != nil }

// Start starts k0s, and does not wait for it.
func (h *Host) Start() { h.startWith(bootstrap{peers: h.realPeerURL()}) }

func (h *Host) startWith(b bootstrap) {
	h.control.Lock()
	defer h.control.Unlock()
	if h.Running() || h.cluster.fleet.ctx.Err() != nil {
		return
	}
	h.starts++
	ctx, end := context.WithCancel(h.cluster.fleet.ctx)
	r := &run{pid: 1000 + 10*h.starts, name: h.Hostname(), version: h.versionOf(k0sBinary),
		args: h.commandLine(), end: end, ended: make(chan struct{})}
	// What cannot be written here shows as a host that reads wrong.
	_ = errors.Join(h.showProcess(r.pid, "k0s", r.args), os.Link(h.Path(k0sBinary), h.Path(fmt.Sprintf("/proc/%d/exe", r.pid))),
		h.WriteFile("/run/openrc/options/k0scontroller/child_pid", strconv.Itoa(r.pid)), h.WriteFile(logFile, ""),
		h.WriteFile(h.spec.DataDir+"/bin/etcd", ""))
	h.run.Store(r)
	go func() {
		defer close(r.ended)
		if err := h.live(ctx, r, b); err != nil && ctx.Err() == nil {
			_ = h.WriteFile(logFile, "Error: "+err.Error()+"\n")
		}
	}()
}

// Stop stops k0s and its etcd.
func (h *Host) Stop() {
	h.control.Lock()
	defer h.control.Unlock()
	if r := h.current(); r != nil {
		r.end()
		<-r.ended
		h.remove("/run/k0s/status.sock", fmt.Sprintf("/proc/%d", r.pid))
		h.run.Store(nil)
	}
}

func (h *Host) showProcess(pid int, name string, args []string) error {
	started := h.cluster.fleet.uptime() / (10 * time.Millisecond)
	return errors.Join(
		h.WriteFile(fmt.Sprintf("/proc/%d/cmdline", pid), strings.Join(args, "\x00")+"\x00"),
		h.WriteFile(fmt.Sprintf("/proc/%d/stat", pid), fmt.Sprintf("%d (%s) S%s %d 0 0\n", pid, name, strings.Repeat(" 0", 18), started)))
}

// live runs etcd until k0s is stopped, or until the member is removed. Real k0s
// respawns a removed member every five seconds, and it never answers again.
func (h *Host) live(ctx context.Context, r *run, b bootstrap) error {
	if err := h.validate("/etc/k0s/k0s.yaml"); err != nil {
		return err
	}
	b, err := h.prepare(ctx, b)
	if err == nil {
		err = h.IssueLeaves(time.Now().AddDate(1, 0, 0))
	}
	if err != nil {
		return err
	}
	e, err := h.startEtcd(r.name, b)
	// A peer may not have heard of the new member yet, and k0s respawns an etcd that exits.
	for err != nil && b.joining && pause(ctx, 200*time.Millisecond) {
		e, err = h.startEtcd(r.name, b)
	}
	if err != nil {
		return err
	}
	h.link.id.Store(uint64(e.Server.MemberID()))
	r.etcd.Store(e)
	defer func() {
		r.etcd.Store(nil)
		h.remove("/run/k0s/etcd.pid", fmt.Sprintf("/proc/%d", r.pid+1))
		// Close alone would wait for ever on a member that never had quorum.
		e.Server.HardStop()
		r.inUse.Lock()
		defer r.inUse.Unlock()
		e.Close()
	}()
	if err := errors.Join(h.WriteFile("/run/k0s/etcd.pid", strconv.Itoa(r.pid+1)+"\n"), h.showProcess(r.pid+1, "etcd", []string{
		h.spec.DataDir + "/bin/etcd", "--name=" + r.name, "--data-dir=" + h.etcdDir(), "--listen-client-urls=https://" + clientAddress,
	})); err != nil {
		return err
	}
	ctx, end := context.WithCancel(ctx)
	defer end()
	go func() {
		<-e.Server.StoppingNotify()
		end()
	}()
	select {
	case <-e.Server.ReadyNotify():
		h.announce(ctx, r, e, b)
	case <-ctx.Done():
	}
	<-ctx.Done()
	return nil
}

// prepare decides what a start without data does. Without a join token it
// founds a new cluster, with a new CA if that is gone too.
func (h *Host) prepare(ctx context.Context, b bootstrap) (bootstrap, error) {
	if h.hasData() || b.joining || h.starts == 1 && h.exists(h.caFile()) {
		return b, nil
	}
	if file, given := (&process{args: h.commandLine()}).option("--token-file"); given {
		return h.joinWith(ctx, h.readFile(file))
	}
	h.alone.Store(true)
	if h.exists(h.caFile()) {
		return b, nil
	}
	a, err := newAuthority()
	return b, errors.Join(err, h.trust(a))
}

// announce opens the status socket and writes the member's object, which
// clears any spec.leave. A learner that nobody promotes gets no further than etcd.
func (h *Host) announce(ctx context.Context, r *run, e *embed.Etcd, b bootstrap) {
	for wait := h.cluster.spec.StartDelay; pause(ctx, wait); wait = 50 * time.Millisecond {
		attempt, done := context.WithTimeout(ctx, 6*time.Second)
		if isLearner(e) && b.promote {
			_ = h.cluster.throughQuorum(attempt, func(ctx context.Context, via *Host) error { return via.promote(ctx, h) })
		}
		written := !isLearner(e) && h.takeRealURL(attempt, e) == nil && h.writeOwnObjects(attempt, r.name) == nil
		if done(); written && h.WriteFile("/run/k0s/status.sock", "") == nil {
			r.ready.Store(true)
			return
		}
	}
}
