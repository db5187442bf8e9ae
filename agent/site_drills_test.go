package agent

import (
	"context"
	"sync"
	"testing"
	"time"

	"muster/internal/plan"
)

// killAt ends a user's apply at its nth change, before or after that has happened. It returns how many have arrived.
func (w *world) killAt(nth int, happens bool, user string, kill context.CancelFunc) (arrived *int) {
	arrived = new(int)
	var counting sync.Mutex
	w.around = func(c change, do func()) error {
		counting.Lock()
		if c.user == user {
			*arrived++
		}
		dies := c.user == user && *arrived == nth
		counting.Unlock()
		if !dies || happens {
			do()
		}
		if !dies {
			return nil
		}
		w.edit(func() { w.tell("muster is killed") })
		w.disconnect(user)
		kill()
		return errCutOff
	}
	return arrived
}

// A siteDrill sets a fault up on a site, and returns what cures it.
type siteDrill struct {
	onKine bool
	strike func(*world, *fakeMachine) plan.Request
}

func siteDrills() map[string]siteDrill {
	restoreOf := func(w *world) plan.Request {
		return plan.Request{Play: plan.Restore, AllowDataLoss: true, Snapshot: w.backUpSite()}
	}
	return map[string]siteDrill{
		"start": {true, func(w *world, m *fakeMachine) plan.Request {
			w.stop(m)
			return plan.Request{Play: plan.Repair}
		}},
		"reboot": {true, func(_ *world, m *fakeMachine) plan.Request {
			m.workloads = true
			return plan.Request{Play: plan.Reboot, AllowOutage: true, AllowReboot: true}
		}},
		"defrag": {true, func(_ *world, m *fakeMachine) plan.Request {
			m.kine.file.size = 3 << 30
			return plan.Request{Play: plan.Defrag, AllowOutage: true}
		}},
		"restore": {true, func(w *world, _ *fakeMachine) plan.Request { return restoreOf(w) }},
		"restore onto an empty machine": {true, func(w *world, m *fakeMachine) plan.Request {
			request := restoreOf(w)
			w.reinstall(m)
			m.noBinary = false
			return request
		}},
		"new name and address": {false, func(w *world, m *fakeMachine) plan.Request {
			m.configured, m.address, m.name = m.address, "192.0.2.77", "Node-1"
			w.start(m)
			return plan.Request{Play: plan.Rejoin, MemberArg: w.entries[0].address}
		}},
	}
}

// run returns how many changes the first apply has sent. meanwhile happens before the second.
func (d siteDrill) run(t *testing.T, nth int, happens bool, meanwhile func(*world, *fakeMachine)) (arrived int) {
	inMemory(t, 1, func(t *testing.T, w *simulation) {
		w.world = newSite("192.0.2", 1, d.onKine)
		w.worlds[0] = w.world
		m := w.machines[0]
		request := d.strike(w.world, m)
		w.commandTime, w.startTime = time.Second, 2*time.Second
		p := w.planRebuild(request)
		ctx, kill := context.WithCancel(t.Context())
		defer kill()
		count := w.killAt(nth, happens, "first", kill)
		w.applyAs(ctx, "first", p, ApplyOptions{})
		arrived = *count
		w.edit(func() { meanwhile(w.world, m) })
		time.Sleep(2 * bootTime)
		w.applyAs(t.Context(), "second", p, ApplyOptions{})
		changes := len(w.changes)
		if third := w.applies(p, plan.Unchanged); len(w.changes) > changes || !m.served || !m.enabled || m.drained {
			t.Errorf("it is not finished: %s", asJSON(third))
		}
		if m.kine != nil && len(m.kine.kept) > 1 {
			t.Error("the database was replaced twice")
		}
		if problem := uncured(w.observe(), ""); problem != "" {
			t.Error(problem)
		}
	})
	return arrived
}

// startByHand is what an impatient operator does once the new database is in place.
func startByHand(w *world, m *fakeMachine) {
	if m.kine != nil && m.kine.file != nil && m.kine.file.mark != 0 && !m.active {
		w.start(m)
	}
}

func TestASiteFinishesItsPlayAfterAKillOrAPowerCutAtAnyChange(t *testing.T) {
	t.Parallel()
	nothing := func(*world, *fakeMachine) {}
	for name, d := range siteDrills() {
		t.Run(name, func(t *testing.T) {
			changes := d.run(t, 0, false, nothing)
			if changes == 0 {
				t.Fatal("it has changed nothing")
			}
			for nth := 1; nth <= changes && !t.Failed(); nth++ {
				d.run(t, nth, false, nothing)
				for _, meanwhile := range []func(*world, *fakeMachine){nothing, (*world).reboot, startByHand} {
					d.run(t, nth, true, meanwhile)
				}
			}
		})
	}
}

func TestADefragWhoseCopyFailsStartsK0sOnTheOldFile(t *testing.T) {
	withSites(t, 1, func(t *testing.T, w *simulation) {
		m := w.machines[0]
		old := m.kine.file
		p := w.planAny(siteDrills()["defrag"].strike(w.world, m))
		w.around = func(c change, do func()) error {
			if c.harmless() {
				return errCutOff
			}
			do()
			return nil
		}
		if result := w.applies(p, plan.Stopped); !m.served || m.kine.file != old {
			t.Error(asJSON(result))
		}
	})
}
