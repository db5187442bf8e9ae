package agent

import (
	"context"
	"slices"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"muster/cluster"
	"muster/internal/plan"
)

// A simulation is a world in memory, and the means to run muster against it.
type simulation struct {
	t *testing.T
	*world
	// worlds are the whole fleet, of which world is the first.
	worlds []*world
	// forRecovery has each observation read what recover and restore need.
	forRecovery bool
}

// inMemory runs a test on a healthy k0s cluster, with the product's own limits and
// a clock that is not real. The test fails if muster does any harm.
func inMemory(t *testing.T, size int, test func(*testing.T, *simulation)) {
	t.Helper()
	synctest.Test(t, func(t *testing.T) {
		w := healthyWorld("192.0.2", size)
		s := &simulation{t: t, world: w, worlds: []*world{w}}
		defer func() {
			for _, w := range s.worlds {
				if len(w.harms) > 0 || t.Failed() {
					t.Errorf("harms: %q, after:\n  %s", w.harms, strings.Join(w.story, "\n  "))
				}
			}
		}()
		test(t, s)
	})
}

func healthyWorld(network string, size int) *world {
	w := &world{distribution: cluster.K0s, version: "v1.34.3", cutOff: map[string]bool{}, programTime: 20 * time.Second}
	w.real = w.newCluster("node", network, size)
	w.listMembers()
	return w
}

// listMembers makes the inventory list the machines of the current members.
func (w *world) listMembers() {
	w.entries = nil
	for _, m := range w.machines {
		if m.isMember() {
			w.entries = append(w.entries, &entry{address: m.address, machine: m})
		}
	}
}

func (w *simulation) addCluster(network string) *world {
	added := healthyWorld(network, 3)
	for _, m := range added.machines {
		m.serial += 10 * len(w.worlds)
	}
	w.worlds = append(w.worlds, added)
	return added
}

func (w *world) makeStale(i int) { w.real.object(w.machines[i].name).Joined = cluster.ConditionFalse }

func (w *world) askFirstToLeave() {
	w.makeStale(0)
	w.real.object(w.machines[0].name).Leave = true
}

// capitaliseFirst gives the first machine the mixed-case name that k0s fails to remove.
func (w *world) capitaliseFirst() {
	m := w.machines[0]
	m.name = strings.ToUpper(m.name[:1]) + m.name[1:]
	w.real.member(m.data.member).Name = m.name
	w.settle()
}

func (w *simulation) observe() *Observations {
	w.t.Helper()
	return w.observeFor(plan.Request{})
}

func (w *simulation) observeFor(request plan.Request) *Observations {
	w.t.Helper()
	var options ObserveOptions
	if request.Play.Spec().ChangesVersion || request.Play.Spec().Rebuilds {
		options.Needs = observingFor(request).Needs
	} else if w.forRecovery {
		options.Needs = plan.Recover.Spec().Reads
	}
	seen, err := agentIn("ops", w.worlds...).Observe(w.t.Context(), fleetOf(w.worlds...), options)
	if err != nil {
		w.t.Fatal(err)
	}
	return seen
}

// plan wants a plan of so many steps, and passes it through its file format.
func (w *simulation) plan(steps int, request plan.Request) *Plan {
	w.t.Helper()
	p := w.planAny(request)
	if p.Steps() != steps {
		w.t.Fatalf("want %d steps: %s", steps, asJSON(p))
	}
	return p
}

func (w *simulation) planAny(request plan.Request) *Plan {
	w.t.Helper()
	p, err := NewPlan(w.observeFor(request), []plan.Request{request}, 0)
	if err != nil || p.Refused() {
		w.t.Fatalf("%v, %s", err, asJSON(p))
	}
	w.consentTo(request)
	p, err = ReadPlan(strings.NewReader(asJSON(p)))
	if err != nil {
		w.t.Fatal(err)
	}
	return p
}

func (w *simulation) applyAs(ctx context.Context, user string, p *Plan, options ApplyOptions) *Result {
	result, err := agentIn(user, w.worlds...).Apply(ctx, p, fleetOf(w.worlds...), withProgram(p, options))
	if err != nil {
		w.t.Error(err)
	}
	return result
}

func (w *simulation) applies(p *Plan, want plan.Outcome) plan.ClusterResult {
	w.t.Helper()
	result := w.applyAs(w.t.Context(), "ops", p, ApplyOptions{}).Clusters[0]
	if result.Outcome != want {
		w.t.Fatalf("the outcome is not %s: %s", want, asJSON(result))
	}
	return result
}

func (w *simulation) refuses(p *Plan, want plan.RefusalCode) {
	w.t.Helper()
	if result := w.applies(p, plan.Refused); result.Refusals[0].Code != want {
		w.t.Fatalf("the refusal is not %s: %s", want, asJSON(result))
	}
}

// planAndApply lets something happen between the plan and its apply.
func (w *simulation) planAndApply(request plan.Request, meanwhile func(), options ApplyOptions) plan.ClusterResult {
	w.t.Helper()
	p, err := NewPlan(w.observeFor(request), []plan.Request{request}, 0)
	if err != nil || p.Steps() == 0 {
		w.t.Fatal(err, asJSON(p))
	}
	w.consentTo(request)
	meanwhile()
	return w.applyAs(w.t.Context(), "ops", p, options).Clusters[0]
}

func (w *simulation) wantChanges(want ...string) {
	w.t.Helper()
	if !slices.EqualFunc(w.changes, want, func(c change, text string) bool { return c.String() == text }) {
		w.t.Errorf("the changes are %q, want %q", w.changes, want)
	}
}

func (w *world) locked() bool {
	return slices.ContainsFunc(w.machines, func(m *fakeMachine) bool { return time.Now().Before(m.lock.expiry) })
}
