package agent

import (
	"slices"
	"time"

	"muster/cluster"
	"muster/internal/lab"
	"muster/internal/plan"
)

// A drill sets a fault up and says what cures it.
type drill struct {
	name string
	// voters are the cluster sizes that it can run on; the first is the usual one.
	voters []int
	// steps is the plan's length; changes is how many commands it sends at most.
	steps, changes int
	// newMember is set if a member joins in place of the one that goes.
	newMember bool
	// These set the fault up. They return the request, and the member that must go, if any.
	// The practice fleet knows k0s only, so onEtcd may be nil.
	inMemory func(*simulation) (plan.Request, cluster.MemberID)
	onEtcd   func(*testbed, *lab.Cluster) (plan.Request, *lab.Host)
}

// byID is the drill whose target has a peer port that only etcd's own API can name.
const byID = "remove-by-id"

func drills() []drill {
	return slices.Concat(k0sDrills(), careDrills(), rollingDrills(), installDrills(), upgradeDrills(), kubeadmDrills(), learnerDrills(),
		openShiftDrills())
}

func drillNamed(name string) drill {
	all := drills()
	return all[slices.IndexFunc(all, func(d drill) bool { return d.name == name })]
}

// firstMember is that of the first machine, which leads at the start of a simulation.
func (w *world) firstMember() cluster.MemberID { return w.machines[0].data.member }

func k0sDrills() []drill {
	rejoinFirst := plan.Request{Play: plan.Rejoin, MemberArg: "Node-1"}
	repair := plan.Request{Play: plan.Repair, AllowRemoval: true}
	return []drill{{
		name: "remove-member", voters: []int{3, 2, 4, 5}, steps: 7, changes: 8,
		inMemory: func(w *simulation) (plan.Request, cluster.MemberID) {
			w.capitaliseFirst()
			w.askFirstToLeave()
			return removeFirst, w.firstMember()
		},
		onEtcd: func(b *testbed, c *lab.Cluster) (plan.Request, *lab.Host) {
			b.must(c.Hosts[0].AskToLeave(), c.Hosts[0].Lead())
			return removeFirst, c.Hosts[0]
		},
	}, {
		name: "remove-ghost", voters: []int{3, 4, 5}, steps: 5, changes: 5,
		inMemory: func(w *simulation) (plan.Request, cluster.MemberID) {
			ghost := w.firstMember()
			w.stop(w.machines[0])
			w.machines[0].reset = true
			w.machines[0].data = nil
			return removeFirst, ghost
		},
		onEtcd: func(_ *testbed, c *lab.Cluster) (plan.Request, *lab.Host) {
			c.Hosts[0].Reset()
			return removeFirst, c.Hosts[0]
		},
	}, {
		name: "remove-learner", voters: []int{3, 1, 2}, steps: 2, changes: 2,
		inMemory: func(w *simulation) (plan.Request, cluster.MemberID) {
			return plan.Request{Play: plan.RemoveLearner}, w.add(w.real, "192.0.2.99", true)
		},
		onEtcd: func(b *testbed, c *lab.Cluster) (plan.Request, *lab.Host) {
			learner, err := c.AddMember("learner", true)
			b.must(err)
			return plan.Request{Play: plan.RemoveLearner}, learner
		},
	}, {
		name: "repair-cr", voters: []int{3, 4, 5}, steps: 3, changes: 3,
		inMemory: func(w *simulation) (plan.Request, cluster.MemberID) {
			w.makeStale(0)
			*w.real.object("node-2") = cluster.Object{Name: "node-2"}
			w.real.objects = append(w.real.objects, cluster.Object{Name: "old", MemberID: 0xdead})
			return repairCR, 0
		},
		onEtcd: func(b *testbed, c *lab.Cluster) (plan.Request, *lab.Host) {
			b.must(c.Hosts[0].Stale(), c.Hosts[1].NeverWritten())
			b.must(c.EditObject("old", func(o *lab.Object) { o.Status.MemberID = "dead" }))
			return repairCR, nil
		},
	}, {
		name: "restore-quorum", voters: []int{3, 2, 4}, steps: 3, changes: 2,
		inMemory: func(w *simulation) (plan.Request, cluster.MemberID) {
			w.stop(w.machines[0])
			w.stop(w.machines[1])
			return plan.Request{Play: plan.RestoreQuorum}, 0
		},
		onEtcd: func(_ *testbed, c *lab.Cluster) (plan.Request, *lab.Host) {
			c.Hosts[0].Stop()
			c.Hosts[1].Stop()
			return plan.Request{Play: plan.RestoreQuorum}, nil
		},
	}, {
		name: "repair", voters: []int{4, 5}, steps: 9, changes: 10,
		inMemory: func(w *simulation) (plan.Request, cluster.MemberID) {
			w.capitaliseFirst()
			w.askFirstToLeave()
			w.makeStale(1)
			w.real.dropObject("node-3")
			return repair, w.firstMember()
		},
		onEtcd: func(b *testbed, c *lab.Cluster) (plan.Request, *lab.Host) {
			b.must(c.Hosts[0].AskToLeave(), c.Hosts[1].Stale(), c.Hosts[2].DeleteObject(), c.Hosts[0].Lead())
			return repair, c.Hosts[0]
		},
	}, {
		name: "rejoin", voters: []int{3, 4, 5}, steps: 15, changes: 15, newMember: true,
		inMemory: func(w *simulation) (plan.Request, cluster.MemberID) {
			w.capitaliseFirst()
			return rejoinFirst, w.firstMember()
		},
		onEtcd: func(b *testbed, c *lab.Cluster) (plan.Request, *lab.Host) {
			b.must(c.Hosts[0].Lead())
			return rejoinFirst, c.Hosts[0]
		},
	}, {
		name: "rejoin-worker", voters: []int{3, 4}, steps: 17, changes: 17, newMember: true,
		inMemory: func(w *simulation) (plan.Request, cluster.MemberID) {
			w.capitaliseFirst()
			w.machines[0].workloads = true
			return rejoinFirst, w.firstMember()
		},
	}, {
		name: byID, voters: []int{3, 2, 4}, steps: 7, changes: 8,
		inMemory: func(w *simulation) (plan.Request, cluster.MemberID) {
			w.real.member(w.firstMember()).PeerURLs = []string{"https://192.0.2.1:2390"}
			return removeFirst, w.firstMember()
		},
		onEtcd: func(b *testbed, c *lab.Cluster) (plan.Request, *lab.Host) {
			b.must(c.Hosts[0].Lead())
			return removeFirst, c.Hosts[0]
		},
	}}
}

// careDrills are the cures for certificates and for space.
func careDrills() []drill {
	const day = 24 * time.Hour
	renew := func(distribution cluster.Distribution, left time.Duration) func(*simulation) (plan.Request, cluster.MemberID) {
		return func(w *simulation) (plan.Request, cluster.MemberID) {
			w.become(distribution, w.version)
			w.endCertsIn(left)
			return plan.Request{Play: plan.RenewCerts}, 0
		}
	}
	three := []int{3}
	return []drill{
		{name: "renew-certs", voters: three, steps: 4, changes: 3, inMemory: renew(cluster.K0s, 7*day)},
		{name: "renew-expired-certs", voters: three, steps: 4, changes: 3, inMemory: renew(cluster.K0s, -day)},
		{name: "kubeadm-renew-certs", voters: three, steps: 6, changes: 6, inMemory: renew(cluster.Kubeadm, 7*day)},
		{name: "kubeadm-renew-expired-certs", voters: three, steps: 6, changes: 6, inMemory: renew(cluster.Kubeadm, -day)},
		{
			name: "cleanup", voters: three, steps: 2, changes: 2,
			inMemory: func(w *simulation) (plan.Request, cluster.MemberID) {
				for _, m := range w.machines[1:] {
					m.leftovers = []cluster.Leftover{{Path: "/old", AgeSeconds: int64(40 * day / time.Second)}, {Path: "/young"}}
				}
				return plan.Request{Play: plan.Cleanup}, 0
			},
		},
		{
			name: "update-peer-url", voters: []int{3, 1}, steps: 1, changes: 1,
			inMemory: func(w *simulation) (plan.Request, cluster.MemberID) {
				w.real.members[0].PeerURLs = peerURL("192.0.2.77")
				return plan.Request{Play: plan.UpdatePeerURL}, 0
			},
		},
		{
			name: "sync-keys", voters: []int{3, 5}, steps: 1, changes: 1,
			inMemory: func(w *simulation) (plan.Request, cluster.MemberID) {
				w.loseCAKey(w.machines[0])
				return plan.Request{Play: plan.SyncKeys}, 0
			},
		},
		{
			name: "defrag", voters: three, steps: 6, changes: 5,
			inMemory: func(w *simulation) (plan.Request, cluster.MemberID) {
				w.fillDatabase()
				return plan.Request{Play: plan.Defrag}, 0
			},
		},
	}
}

func kubeadmDrills() []drill {
	return []drill{{
		name: "kubeadm-remove-member", voters: []int{3, 4, 5}, steps: 3, changes: 3,
		inMemory: func(w *simulation) (plan.Request, cluster.MemberID) {
			w.become(cluster.Kubeadm, "v1.34.4")
			return removeFirst, w.firstMember()
		},
	}, {
		// With one voter, a second run could lock no majority until the new machine is listed.
		name: "kubeadm-remove-learner", voters: []int{3, 2, 4}, steps: 4, changes: 3, newMember: true,
		inMemory: stuckLearnerUnderClusterAPI,
	}}
}

func stuckLearnerUnderClusterAPI(w *simulation) (plan.Request, cluster.MemberID) {
	w.become(cluster.Kubeadm, "v1.34.4")
	w.addMachine("node-stuck", "192.0.2.99")
	learner := w.add(w.real, "192.0.2.99", true)
	w.settle()
	return plan.Request{Play: plan.RemoveLearner}, learner
}

func openShiftDrills() []drill {
	// Each fault befalls the first master.
	replace := func(fault func(*simulation, *fakeMachine)) func(*simulation) (plan.Request, cluster.MemberID) {
		return func(w *simulation) (plan.Request, cluster.MemberID) {
			w.become(cluster.OpenShift, "4.18")
			w.stop(w.machines[0])
			fault(w, w.machines[0])
			return plan.Request{Play: plan.ReplaceMember, MemberArg: "node-1"}, w.firstMember()
		}
	}
	repair := func(fault func(*simulation, *fakeMachine)) func(*simulation) (plan.Request, cluster.MemberID) {
		return func(w *simulation) (plan.Request, cluster.MemberID) {
			w.become(cluster.OpenShift, "4.18")
			fault(w, w.machines[0])
			return plan.Request{Play: plan.RepairMachineConfig, AllowReboot: true}, 0
		}
	}
	masters := []int{3, 5}
	return []drill{{
		name: "openshift-dead-machine", voters: masters, steps: 12, changes: 11, newMember: true,
		inMemory: replace(func(_ *simulation, m *fakeMachine) { m.poweredOff = true }),
	}, {
		name: "openshift-machine-set", voters: masters, steps: 10, changes: 9, newMember: true,
		inMemory: replace(func(w *simulation, m *fakeMachine) {
			m.poweredOff = true
			w.platform.MachineSet = true
		}),
	}, {
		name: "openshift-crash-loop", voters: masters, steps: 10, changes: 9, newMember: true,
		inMemory: replace(func(_ *simulation, m *fakeMachine) {
			m.active = true
			m.crashed = true
		}),
	}, {
		name: "openshift-drifted-files", voters: masters, steps: 3, changes: 2,
		inMemory: repair(func(w *simulation, m *fakeMachine) {
			m.drifted = []cluster.File{
				{Path: "/etc/a", Difference: "has other content"},
				{Path: "/etc/b", Difference: "is missing"},
			}
			w.degrade(m, `content mismatch for file "/etc/a"`)
		}),
	}, {
		name: "openshift-lost-annotation", voters: masters, steps: 2, changes: 1,
		inMemory: repair(func(w *simulation, m *fakeMachine) {
			w.node(m.name).DesiredConfig = ""
			w.degrade(m, "machineconfiguration.openshift.io/desiredConfig annotation not found on node 'node-1'")
		}),
	}, {
		name: "openshift-reboot", voters: masters, steps: 2, changes: 1,
		inMemory: repair(func(w *simulation, m *fakeMachine) { w.degrade(m, "unexpected on-disk state") }),
	}}
}
