package agent

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"muster/cluster"
	"muster/internal/op"
)

var errCutOff = errors.New("the connection is lost")

// A hostLock is the lock file on a machine.
type hostLock struct {
	op.Claim
	expiry time.Time
}

// A change is one command that muster has sent. An operation may be several.
type change struct {
	user, address, what string
}

func (c change) String() string { return c.what + " on " + c.address }

// harmless changes write a file, and leave the cluster as it is.
func (c change) harmless() bool { return strings.HasPrefix(c.what, "save ") }

// A worldChanger acts as a [hostops.Changer] would.
type worldChanger struct {
	worldHost
	claim op.Claim
	taken bool
}

// checkLock fails if someone else has the lock, or has had it since it was ours.
func (h *worldChanger) checkLock() error {
	lock := h.machine.lock
	switch {
	case !h.reachable():
		return errCutOff
	case lock.Token == "":
		// A boot has emptied /run.
	case lock.Token != h.claim.Token && (h.taken || time.Now().Before(lock.expiry)):
		return &op.HeldError{Holder: lock.Holder, Expiry: int(lock.expiry.Unix())}
	}
	return nil
}

func (h *worldChanger) Lock(context.Context) error {
	h.enter()
	defer h.leave()
	if err := h.checkLock(); err != nil {
		return err
	}
	h.machine.lock = hostLock{h.claim, time.Now().Add(h.claim.Lapse)}
	h.taken = true
	return nil
}

func (h *worldChanger) Unlock(context.Context) error {
	h.enter()
	defer h.leave()
	if !h.taken {
		return nil
	}
	err := h.checkLock()
	if err == nil {
		h.machine.lock.expiry = time.Time{}
	}
	return err
}

// send passes one change through the test's hook, and lets the cluster settle.
func (h *worldChanger) send(what string, effect func(m *fakeMachine)) error {
	h.enter()
	err := h.checkLock()
	if !h.taken {
		h.harm("sends a change to %s without its lock", h.address)
	}
	h.leave()
	if err != nil {
		return err
	}
	time.Sleep(h.commandTime)
	c := change{h.user, h.address, what}
	do := func() {
		h.edit(func() {
			h.tell("muster: %s", c)
			h.changes = append(h.changes, c)
			h.judgeWrite(h.machine, what)
			effect(h.machine)
			h.judgeOneWritable()
		})
	}
	if h.around != nil {
		return h.around(c, do)
	}
	do()
	return nil
}

// sendIf is send for a command that looks first whether there is anything to do.
func (h *worldChanger) sendIf(needed func(m *fakeMachine) bool, what string, effect func(m *fakeMachine)) (op.Result, error) {
	h.enter()
	done := h.checkLock() == nil && !needed(h.machine)
	h.leave()
	if done {
		return op.Result{Change: op.AlreadyDone}, nil
	}
	return op.Result{}, h.send(what, effect)
}

func (h *worldChanger) Do(ctx context.Context, o op.Op, peers map[cluster.HostID]hostChanger) (op.Result, error) {
	if h.beforeOp != nil {
		if err := h.beforeOp(ctx, o); err != nil {
			return op.Result{}, err
		}
	}
	if result, isDone, err := h.doByLearner(o, peers); isDone {
		return result, err
	}
	switch o := o.(type) {
	case op.RecordEvent:
		h.recorded = append(h.recorded, o)
		return op.Result{Change: op.Harmless}, nil
	case op.CheckJoin:
		return op.Result{Change: op.Harmless}, nil
	case op.CheckRoom, op.VerifyCluster, op.BuildMember, op.RestoreFiles, op.PlaceMember, op.Resume:
		return h.doRebuild(o)
	case op.StageBinary, op.PlaceBundle, op.CheckBinary:
		return h.doUpgrade(o)
	case op.SwapBinary:
		return op.Result{}, h.swapBinary(o)
	case op.Cordon:
		return op.Result{}, nil
	case op.TestWrite:
		return h.testWrite()
	case op.Snapshot:
		return h.save(o.Path)
	case op.SaveMachine:
		_, err := h.save(o.Path)
		return op.Result{Change: op.Harmless}, err
	case op.Delete:
		return h.delete(o.Resource)
	case op.CheckPods, op.MarkNode:
		return op.Result{Change: op.Harmless}, nil
	case op.Drain:
		return h.setDrained(o.Node, "drain ", true)
	case op.Uncordon:
		return h.setDrained(o.Node, "uncordon ", false)
	case op.Join:
		return op.Result{}, h.joinWith(peers[o.Sponsor].(*worldChanger), o)
	default:
		return op.Result{}, h.doAlways(o)
	}
}

// doAlways carries out the operations that never find their work done.
func (h *worldChanger) doAlways(o op.Op) error {
	switch o := o.(type) {
	case op.MoveLeader:
		return h.send("move the leader", func(m *fakeMachine) { m.data.leader = o.To })
	case op.SyncKeys:
		return h.syncKeys(o)
	case op.UpdateMember:
		return h.send("update a peer URL", func(m *fakeMachine) { m.data.etcdCluster.member(o.ID).PeerURLs = []string{o.PeerURL} })
	case op.RemoveMember:
		return h.removeMember(func(m cluster.Member) bool { return m.ID == o.ID })
	case op.Leave:
		// k0s assumes the usual port.
		return h.removeMember(func(m cluster.Member) bool { return slices.Equal(m.PeerURLs, peerURL(o.PeerAddress)) })
	case op.Restart, op.Start:
		return h.restart()
	case op.Stop:
		return h.stopService(o)
	case op.SetAside:
		return h.send(fmt.Sprint("set aside ", o.Paths), func(m *fakeMachine) { h.setAside(m, o.Paths) })
	case op.DeleteLeftovers:
		return h.send("delete leftovers", func(m *fakeMachine) {
			if slices.Contains(o.Paths, "/young") || !h.hasMajority(h.real, nil, 0) {
				h.harm("deletes a leftover on %s that may still be needed", m.name)
			}
			m.leftovers = slices.DeleteFunc(m.leftovers, func(l cluster.Leftover) bool { return slices.Contains(o.Paths, l.Path) })
		})
	case op.AddTokenFile:
		return h.send("add a token file", func(m *fakeMachine) { m.tokenFile = true })
	case op.SetHostname:
		return h.send("rename to "+o.Name, func(m *fakeMachine) { m.name = o.Name })
	case op.InvalidateToken:
		return h.send("invalidate the token", func(m *fakeMachine) {
			m.tokens = nil
			for _, joiner := range h.machines {
				joiner.hasToken = false
			}
		})
	default:
		return h.doInstall(o)
	}
}

func (h *worldChanger) save(path string) (op.Result, error) {
	isNew := func(m *fakeMachine) bool { return !slices.Contains(m.files, path) }
	result, err := h.sendIf(isNew, "save "+path, func(m *fakeMachine) { m.files = append(m.files, path) })
	if result.Change == op.Changed {
		result.Change = op.Harmless
	}
	return result, op.Blocked(err)
}

func (h *worldChanger) removeMember(isTarget func(cluster.Member) bool) error {
	return h.send("remove a member", func(m *fakeMachine) {
		members := m.data.etcdCluster.members
		i := slices.IndexFunc(members, isTarget)
		if i < 0 {
			h.harm("removes a member that is not there")
			return
		}
		h.judgeRemoval(m.data.etcdCluster, members[i].ID)
		m.data.remove(members[i].ID)
	})
}

func (h *worldChanger) restart() error {
	return h.send("restart", func(m *fakeMachine) {
		h.judgeRestart(m)
		hadData := m.data != nil
		h.stop(m)
		h.start(m)
		if !hadData && m.data != nil && m.data.empty {
			h.harm("has %s found a cluster of its own", m.name)
		}
	})
}

func (h *worldChanger) stopService(o op.Stop) error {
	if !o.Stopped {
		err := h.send("stop", func(m *fakeMachine) {
			h.judgeStop(m)
			h.stop(m)
		})
		if err != nil {
			return err
		}
	}
	if o.Disabled || o.StaysEnabled {
		return nil
	}
	return h.send("disable", func(m *fakeMachine) {
		h.judgeStop(m)
		m.enabled = false
	})
}

func (w *world) setAside(m *fakeMachine, paths []string) {
	w.judgeSetAside(m)
	w.judgeEmptying(m)
	m.data, m.opened, m.noLog = nil, "", false
	if slices.Contains(paths, "/k0s/pki") {
		m.ca = ""
	}
	if slices.Contains(paths, etcdManifest) {
		m.noManifest = true
		w.stop(m)
	}
}

func (h *worldChanger) delete(r cluster.Resource) (op.Result, error) {
	what := "delete " + r.String()
	switch {
	case h.distribution == cluster.OpenShift:
		return op.Result{}, h.send(what, func(*fakeMachine) { h.deleteOnPlatform(r) })
	case r.Kind != cluster.KindEtcdMember:
		exists := func(m *fakeMachine) bool { return m.data.resources[r] }
		return h.sendIf(exists, what, func(m *fakeMachine) { delete(m.data.resources, r) })
	}
	return h.sendIf(func(m *fakeMachine) bool { return m.data.object(r.Name) != nil }, what, func(m *fakeMachine) {
		o := m.data.object(r.Name)
		isTwin := func(other cluster.Object) bool { return other.Name != o.Name && other.MemberID == o.MemberID }
		if m.data.etcdCluster.member(o.MemberID) != nil && !slices.ContainsFunc(m.data.objects, isTwin) {
			h.harm("deletes the only object of the member %s", o.MemberID)
		}
		m.data.dropObject(r.Name)
	})
}

func (h *worldChanger) setDrained(node, verb string, drained bool) (op.Result, error) {
	differs := func(m *fakeMachine) bool { return strings.EqualFold(m.name, node) && m.drained != drained }
	all := h.everyMachine()
	return h.sendIf(func(*fakeMachine) bool { return slices.ContainsFunc(all, differs) }, verb+node, func(*fakeMachine) {
		all[slices.IndexFunc(all, differs)].drained = drained
	})
}

func (h *worldChanger) joinWith(sponsor *worldChanger, o op.Join) error {
	err := sponsor.send("make a token", func(m *fakeMachine) {
		if !m.of(h.real) {
			h.harm("joins %s to another cluster", o.Hostname)
		}
		m.tokens = append(m.tokens, o.Hostname)
		h.machine.hasToken = true
	})
	if err == nil && !o.Enabled {
		err = h.send("enable", func(m *fakeMachine) { m.enabled = true })
	}
	if err != nil {
		return fmt.Errorf("%w: %w", op.ErrDeclined, err)
	}
	return h.restart()
}
