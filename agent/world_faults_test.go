package agent

import (
	"fmt"
	"math/rand/v2"
	"slices"

	"muster/cluster"
)

// oldK0s takes a CA on disk for a reason not to join.
const oldK0s = "v1.30.4"

// A generator makes the same world from the same seed.
type generator struct {
	*world
	*rand.Rand
	// own are the machines that belong to the real cluster, or once did.
	own []*fakeMachine
}

func pick[T any](g generator, among ...T) T { return among[g.IntN(len(among))] }

func generate(seed int) generator {
	g := generator{world: &world{distribution: cluster.K0s}, Rand: rand.New(rand.NewPCG(uint64(seed), 1))}
	g.version = pick(g, "v1.34.3", "v1.34.3", "v1.35.5", oldK0s)
	size := pick(g, 1, 2, 3, 3, 3, 3, 4, 5, 5)
	g.real = g.newCluster("cp", "192.0.2", size)
	g.own = slices.Clone(g.machines)
	workloads := g.IntN(3) == 0
	for _, m := range g.own {
		m.workloads = workloads
		g.entries = append(g.entries, &entry{address: m.address, machine: m})
	}
	g.tell("%d controllers of k0s %s", size, g.version)
	if g.IntN(3) == 0 {
		g.tell("%s, an empty machine, is listed", g.addSpare("spare").name)
	}
	for range g.IntN(5) {
		pick(g, slices.Concat(g.faults(), g.mistakes())...)()
		g.settle()
	}
	g.Shuffle(len(g.entries), func(i, k int) { g.entries[i], g.entries[k] = g.entries[k], g.entries[i] })
	return g
}

// toOne makes an event that befalls any one of the cluster's own machines.
func (g generator) toOne(what string, event func(m *fakeMachine)) func() {
	return func() {
		m := pick(g, g.own...)
		g.tell("%s: %s", m.name, what)
		event(m)
	}
}

// faults may happen at any time, also between a plan and its apply.
func (g generator) faults() []func() {
	if g.byLearner {
		return g.learnerFaults()
	}
	stop := g.toOne("stopped", g.stop)
	spoilObject := g.toOne("its object goes stale", func(m *fakeMachine) {
		if o := g.real.object(m.name); o != nil {
			o.Joined = cluster.ConditionFalse
		}
	})
	return []func(){
		stop, stop, spoilObject, spoilObject, g.addLearner, g.addLearner, g.removeByHand, g.removeByHand,
		g.stopAllAndWipeFounder,
		g.toOne("restarted", func(m *fakeMachine) {
			if !m.reset {
				g.start(m)
			}
		}),
		g.toOne("given an empty disk", func(m *fakeMachine) {
			if !g.isLastWithData(m) {
				g.reinstall(m)
			}
		}),
		g.toOne("disabled at boot", func(m *fakeMachine) { m.enabled = false }),
		g.toOne("another name in /etc/hostname", func(m *fakeMachine) { m.bootName = "other" }),
		g.toOne("cut off", func(m *fakeMachine) { m.cut = true }),
		g.toOne("a firewall admits only open connections", func(m *fakeMachine) { m.firewalled = true }),
		g.toOne("its etcd CA is made anew", g.loseCAKey), g.toOne("its etcd CA is made anew", g.loseCAKey),
		g.toOne("booted without its data disk", g.bootWithoutDisk),
		g.toOne("its certificates expire", func(m *fakeMachine) { m.badTLS = true }),
		g.toOne("a typing mistake in k0s.yaml", func(m *fakeMachine) { m.badConfig = true }),
		g.toOne("wiped and started", func(m *fakeMachine) { g.wipe(m, g.IntN(2) == 0) }),
		g.toOne("asked to leave, in vain", func(m *fakeMachine) {
			if o := g.real.object(m.name); o != nil {
				o.Leave = true
				o.Joined = cluster.ConditionFalse
			}
		}),
		func() {
			e := pick(g, g.entries...)
			g.tell("%s: out of reach", e.address)
			e.unreachable = true
		},
	}
}

// mistakes are in the inventory.
func (g generator) mistakes() []func() {
	alias := g.toOne("listed again", func(m *fakeMachine) {
		g.entries = append(g.entries, &entry{address: fmt.Sprintf("alias-%d", len(g.story)), machine: m})
	})
	return []func(){alias, alias, g.listStray, g.listStray, func() {
		if len(g.entries) > 2 && !g.isLastWithData(g.entries[1].machine) {
			g.tell("%s: left out of the inventory", g.entries[1].address)
			g.entries = slices.Delete(g.entries, 1, 2)
		}
	}}
}

// isLastWithData picks out the machine that is never wiped or left out of the inventory: then no cluster would be the real one.
func (g generator) isLastWithData(m *fakeMachine) bool {
	return !slices.ContainsFunc(g.entries, func(e *entry) bool {
		return e.machine != m && e.machine.of(g.real) && !e.machine.data.damaged && !e.machine.noFiles
	})
}

// likelyNewcomer is mostly a host without a member, and likelyDead a member that does not vote, if there is any.
func (g generator) likelyNewcomer() *entry {
	free := slices.DeleteFunc(slices.Clone(g.entries), func(e *entry) bool { return e.machine.of(g.real) })
	return pick(g, slices.Concat(free, free, free, []*entry{pick(g, g.entries...)})...)
}

func (g generator) likelyDead() cluster.Member {
	dead := slices.DeleteFunc(slices.Clone(g.real.members), func(member cluster.Member) bool {
		return slices.ContainsFunc(g.own, func(m *fakeMachine) bool { return m.votesIn(g.real) && m.data.member == member.ID })
	})
	return pick(g, slices.Concat(dead, dead, dead, []cluster.Member{pick(g, g.real.members...)})...)
}

func (g generator) wipe(m *fakeMachine, withCA bool) {
	if m.reset || g.isLastWithData(m) {
		return
	}
	g.stop(m)
	m.data = nil
	if withCA {
		m.ca, m.newCA = "", false
	}
	g.start(m)
}

func (g generator) stopAllAndWipeFounder() {
	g.tell("all are stopped; cp-1 loses its etcd folder and is started")
	for _, m := range g.own {
		g.stop(m)
	}
	g.wipe(g.own[0], false)
}

func (g generator) addLearner() {
	if g.hasMajority(g.real, nil, 0) && !slices.ContainsFunc(g.real.members, func(m cluster.Member) bool { return m.Learner }) {
		g.tell("a learner %s is added, and never starts", g.add(g.real, "192.0.2.99", true))
	}
}

// removeByHand takes a learner if there is one, as a person who tidies up would.
func (g generator) removeByHand() {
	m := pick(g, g.real.members...)
	if last := g.real.members[len(g.real.members)-1]; last.Learner {
		m = last
	}
	if g.hasMajority(g.real, nil, 0) && g.hasMajority(g.real, nil, m.ID) {
		g.tell("%s is removed by hand", m)
		g.real.remove(m.ID)
		if g.IntN(2) == 0 {
			g.real.dropObject(m.Name)
		}
	}
}

// listStray lists a controller of another site, which may use the same private
// addresses. With a single controller listed, nothing could tell the two apart.
func (g generator) listStray() {
	if g.machines[len(g.machines)-1].site == "other" || len(g.own) == 1 {
		return
	}
	size := pick(g, 1, 3, 5)
	network := pick(g, "198.51.100", "198.51.100", "192.0.2")
	if size == 1 {
		// A lone controller at the founder's address is just what a wiped founder looks like.
		network = "198.51.100"
	}
	g.newCluster("other", network, size)
	stray := g.machines[len(g.machines)-1]
	g.entries = append(g.entries, &entry{address: "stray", machine: stray})
	g.tell("%s, of another cluster of %d at %s, is listed", stray.name, size, stray.address)
	if g.IntN(4) == 0 {
		g.tell("%s: stopped", stray.name)
		g.stop(stray)
	}
}
