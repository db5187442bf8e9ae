package agent

import (
	"context"
	"fmt"
	"math/rand/v2"
	"slices"
	"testing"

	"muster/cluster"
	"muster/internal/plan"
)

var learnerDistributions = []cluster.Distribution{cluster.Kubeadm, cluster.PlainEtcd}

func learnerDrills() (all []drill) {
	for _, distribution := range learnerDistributions {
		extra := map[cluster.Distribution]int{cluster.Kubeadm: 1}[distribution]
		rejoin := func(name string, steps, changes int, voters []int, fault func(*world, *fakeMachine)) {
			all = append(all, drill{
				name: fmt.Sprint(distribution, "-rejoin-", name), voters: voters, steps: steps, changes: changes + extra, newMember: true,
				inMemory: func(w *simulation) (plan.Request, cluster.MemberID) {
					w.joinByLearners(distribution)
					if name == "founder-under-its-old-id" {
						w.joinAnew(w.machines[0])
					}
					old := w.firstMember()
					fault(w.world, w.machines[0])
					return plan.Request{Play: plan.Rejoin, MemberArg: w.machines[0].address}, old
				},
			})
		}
		rejoin("healthy", 12, 12, []int{3, 2, 5}, func(*world, *fakeMachine) {})
		rejoin("damaged", 11, 11, []int{3, 4}, (*world).damage)
		rejoin("founder", 11, 11, []int{3, 5}, (*world).loseData)
		rejoin("founder-under-its-old-id", 11, 11, []int{3}, (*world).loseData)
	}
	return all
}

func learnerDisasters() (all []disaster) {
	for _, distribution := range learnerDistributions {
		add := func(name string, size, voters int, strike func(*simulation) plan.Request) {
			all = append(all, disaster{fmt.Sprint(distribution, "-", name), size, voters, func(w *simulation) plan.Request {
				w.joinByLearners(distribution)
				return strike(w)
			}})
		}
		add("two-disks-lost", 3, 3, func(w *simulation) plan.Request {
			w.loseData(w.machines[1])
			w.loseData(w.machines[0])
			if distribution == cluster.Kubeadm {
				w.machines[1].noLog = false
				w.loseFiles(w.machines[1])
			}
			return recoverAll
		})
		add("three-of-five-off", 5, 2, loseThreeOfFive)
		add("restore-in-place", 3, 3, func(w *simulation) plan.Request { return restoreOf(w.world) })
		add("restore-the-only-member", 1, 1, func(w *simulation) plan.Request { return restoreOf(w.world) })
		add("restore-after-all-is-lost", 3, 3, func(w *simulation) plan.Request {
			request := restoreOf(w.world)
			for i, m := range w.machines {
				if distribution == cluster.Kubeadm {
					w.loseFiles(m)
				}
				if i < 2 || distribution == cluster.PlainEtcd {
					w.loseData(m)
				}
			}
			return request
		})
	}
	return all
}

// generateByLearners is [generate] for kubeadm and plain etcd.
func generateByLearners(seed int) generator {
	g := generator{world: &world{cutOff: map[string]bool{}}, Rand: rand.New(rand.NewPCG(uint64(seed), 2))}
	g.real = g.newCluster("cp", "192.0.2", pick(g, 1, 2, 3, 3, 3, 3, 4, 5, 5))
	g.joinByLearners(pick(g, learnerDistributions...))
	g.noTLS = g.distribution == cluster.PlainEtcd && g.IntN(2) == 0
	g.own = slices.Clone(g.machines)
	for _, m := range g.own {
		g.entries = append(g.entries, &entry{address: m.address, machine: m})
	}
	g.tell("%d hosts of %s, without TLS: %t", len(g.own), g.distribution, g.noTLS)
	for range g.IntN(4) {
		pick(g, slices.Concat(g.faults(), g.mistakes())...)()
		g.settle()
	}
	g.Shuffle(len(g.entries), func(i, k int) { g.entries[i], g.entries[k] = g.entries[k], g.entries[i] })
	return g
}

// unlessLast spares the last machine with the cluster's data, and those that are off.
func (g generator) unlessLast(what string, event func(*fakeMachine)) func() {
	return g.toOne(what, func(m *fakeMachine) {
		if !g.isLastWithData(m) && !m.poweredOff && m.unmounted == nil {
			event(m)
		}
	})
}

// losses are what a rejoin cures on one host, and what takes a recovery on most.
func (g generator) losses() []func() {
	return []func(){
		g.unlessLast("its data is lost", g.loseData),
		g.unlessLast("its data is lost", g.loseData),
		g.unlessLast("its data is damaged", func(m *fakeMachine) {
			if m.of(g.real) {
				g.damage(m)
			}
		}),
		g.unlessLast("its files are lost, and perhaps its data", func(m *fakeMachine) {
			if g.distribution != cluster.Kubeadm {
				return
			}
			if g.loseFiles(m); g.IntN(3) > 0 {
				m.data, m.noLog = nil, false
			}
		}),
	}
}

func (g generator) learnerFaults() []func() {
	return append(g.losses(), g.addLearner, g.removeByHand, g.stopAllAndWipeFounder,
		g.toOne("stopped", g.stop),
		g.toOne("joined anew, and upgraded", g.joinAnew),
		g.toOne("rebooted", func(m *fakeMachine) {
			if g.stop(m); !m.poweredOff {
				g.powerOn(m)
			}
		}),
		g.toOne("disabled at boot", func(m *fakeMachine) { m.enabled = false }),
		g.toOne("cut off", func(m *fakeMachine) { m.cut = true }),
		g.toOne("a firewall admits only open connections", func(m *fakeMachine) { m.firewalled = true }),
		g.unlessLast("booted without its data disk", func(m *fakeMachine) {
			if m.of(g.real) {
				m.unmounted = m.data
				g.loseData(m)
			}
		}),
		func() {
			e := pick(g, g.entries...)
			g.tell("%s: out of reach", e.address)
			e.unreachable = true
		})
}

// TestGeneratedWorldsOfKubeadmAndPlainEtcd is TestGeneratedWorlds and TestGeneratedDisasters for those distributions.
func TestGeneratedWorldsOfKubeadmAndPlainEtcd(t *testing.T) {
	t.Parallel()
	tried := []plan.Play{plan.Rejoin, plan.Recover, plan.Restore}
	judgeWorlds(t, tried, func(ctx context.Context, seed int, outcomes map[string]int) []*world {
		g := generateByLearners(seed)
		seen, _ := g.agent().Observe(ctx, g.fleet(), ObserveOptions{})
		for _, f := range NewAudit(seen, AuditOptions{}).Clusters[0].Findings {
			g.judgeCommand(f.Command, seen)
		}
		request := plan.Request{Play: plan.Rejoin, MemberArg: g.likelyNewcomer().address}
		if p, err := NewPlan(seen, []plan.Request{request}, 0); err == nil && p.Steps() > 0 {
			outcomes[fmt.Sprint(plan.Rejoin, " ", g.apply(ctx, request, p))]++
		}
		return append(tryDisasters(ctx, func() generator { return generateByLearners(seed) }, outcomes), g.world)
	})
}

func TestRecoverLeavesAloneAStoppedMemberOfASiteWithTheSameAddressesAndNoCA(t *testing.T) {
	inMemory(t, 2, func(_ *testing.T, w *simulation) {
		w.newCluster("other", "192.0.2", 3)
		stray := w.machines[len(w.machines)-1]
		w.entries = append(w.entries, &entry{address: "stray", machine: stray})
		w.joinByLearners(cluster.PlainEtcd)
		w.noTLS, w.forRecovery = true, true
		w.stop(stray)
		stray.data.known.index = 1
		w.loseData(w.machines[1])
		w.refusesToPlan(recoverAll, "other-3 (stray) has another cluster's data")
	})
}

func TestALearnerIsNotTakenForOneOfALargerSiteWithTheSameAddressesAndNoCA(t *testing.T) {
	inMemory(t, 4, func(t *testing.T, w *simulation) {
		w.joinByLearners(cluster.PlainEtcd)
		w.noTLS = true
		w.newCluster("other", "192.0.2", 5)
		w.entries = append(w.entries, &entry{address: "stray", machine: w.machines[len(w.machines)-1]})
		p := w.planAny(plan.Request{Play: plan.Rejoin, MemberArg: "192.0.2.3"})
		if dry, err := agentIn("ops", w.world).DryRun(t.Context(), p, fleetOf(w.world)); err != nil || dry.Clusters[0].Outcome != plan.WouldApply {
			t.Error(err, asJSON(dry))
		}
		w.applies(p, plan.Applied)
	})
}
