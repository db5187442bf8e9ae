package e2e

import (
	"fmt"
	"testing"
	"time"

	"golang.org/x/sync/errgroup"

	"muster/agent"
	"muster/internal/lab"
	"muster/internal/testbed"
)

func auditScript(flags string) string {
	return testbed.Muster() + " audit -i fleet.yaml --ssh-config ssh_config --log-level off -o json " + flags
}

func floor(parallel int) contender {
	return contender{"floor", fmt.Sprintf("%s/floor id hosts %d", testbed.Dir(), parallel), silent}
}

const pdsh = `PDSH_SSH_ARGS_APPEND='-F ssh_config' pdsh -R ssh -l ops -f 50 -w ^hosts `

// BenchmarkHostnames reads the names of 200 hosts with real OpenSSH, 50 at a time.
func BenchmarkHostnames(b *testing.B) {
	const hosts = 200
	s := newSite(b)
	var addresses []string
	for i := range hosts {
		addresses = append(addresses, s.Host(fmt.Sprintf("Host-%d", i)).Serve().Address)
	}
	s.fleetOf(addresses, 5)
	ansible := func(module string) contender {
		return contender{
			"ansible-" + module,
			`LC_ALL=C.UTF-8 ANSIBLE_SSH_ARGS='-F ssh_config' ansible all -i hosts -f 50 -e ansible_python_interpreter=/usr/bin/python3 -a hostname -m ` + module,
			occurs(hosts, "\nHost-"),
		}
	}
	ours := []contender{{"muster", auditScript("--parallel 50"), occurs(hosts, `"hostname": "Host-`)}, floor(50)}
	b.Run("floor", func(b *testing.B) { s.race(b, hosts, ours...) })
	// Ansible takes minutes.
	b.Run("others", func(b *testing.B) {
		s.race(b, hosts, ours[0], contender{"pdsh", pdsh + "hostname", occurs(hosts, ": Host-")}, ansible("raw"), ansible("command"))
	})
}

// BenchmarkSimulatedFleet is a full k0s audit of hosts that replay fixed answers.
func BenchmarkSimulatedFleet(b *testing.B) {
	const parallel = 1024
	for _, hosts := range []int{1_000, 10_000} {
		b.Run(fmt.Sprint(hosts), func(b *testing.B) {
			s := newSite(b)
			s.simulate(hosts, 0, 50*time.Millisecond)
			s.race(b, hosts, floor(parallel), contender{"muster", auditScript(""), occurs(hosts, `"verdict": "healthy"`)})
		})
	}
	b.Run("10000-with-a-tenth-mute", func(b *testing.B) {
		s := newSite(b)
		s.simulate(10_000, 10, 50*time.Millisecond)
		s.race(b, 10_000, contender{"muster", auditScript(""), occurs(1_000, `"code": "host-unreachable"`)})
	})
}

// BenchmarkK0sAudit holds an audit of real k0s against the three commands that
// a person would send to all controllers at once.
func BenchmarkK0sAudit(b *testing.B) {
	c := newK0s(b, "Node-1", "node-2", "node-3")
	c.fleetOf([]string{c.hosts[0].Address, c.hosts[1].Address, c.hosts[2].Address}, 3)
	contenders := []contender{
		{"muster", auditScript(""), occurs(3, `"health": "healthy"`)}, floor(3),
		{"member-list", "ssh -F ssh_config " + c.hosts[0].Address + " sudo k0s etcd member-list", occurs(3, ":2380")},
		{"pdsh", pdsh + `'hostname; sudo k0s etcd member-list; sudo k0s kubectl get etcdmembers'`, occurs(9, " True")},
	}
	c.race(b, 3, contenders...)
	const audits = 20
	for _, contender := range contenders {
		began := time.Now()
		busy := c.processorTime(func() {
			for range audits {
				c.measure(contender)
			}
		})
		took := time.Since(began)
		idle := c.processorTime(func() { time.Sleep(took) })
		b.ReportMetric((busy-idle).Seconds()*1000/audits/3, contender.name+"-controller-cpu-ms")
	}
	b.ReportMetric(c.roundOfAWatch().Seconds()*1000, "watch-controller-cpu-ms")
}

// roundOfAWatch is what a round costs one controller, averaged over the rounds of twenty hours. They follow without a pause here.
func (c *k0sCluster) roundOfAWatch() time.Duration {
	const rounds = 20 * agent.DefaultAuditEvery
	w := c.startWatch("--interval", "10ms")
	w.nextRound()
	began := time.Now()
	busy := c.processorTime(func() {
		for range rounds {
			w.nextRound()
		}
	})
	took := time.Since(began)
	w.stop()
	return (busy - c.processorTime(func() { time.Sleep(took) })) / rounds / time.Duration(len(c.hosts))
}

// processorTime is what all processes of the controllers use while f runs, etcd and the API servers among them.
func (c *k0sCluster) processorTime(f func()) (used time.Duration) {
	for _, h := range c.hosts {
		used -= h.ProcessorTime()
	}
	f()
	for _, h := range c.hosts {
		used += h.ProcessorTime()
	}
	return used
}

func (c *k0sCluster) byHand(h *controller, script string) {
	c.Write("script", script)
	c.Sh("ssh -F ssh_config " + h.Address + " sudo sh -e <script")
}

// BenchmarkK0sRepairs holds each play against the same commands sent over ssh,
// with no waiting but for k0s itself.
func BenchmarkK0sRepairs(b *testing.B) {
	c := newK0s(b, "node-1", "node-2", "node-3")
	first, third := c.hosts[0], c.hosts[2]
	removeByHand := func() {
		c.byHand(first, first.etcdCommand("/v3/maintenance/snapshot",
			"{}")+" >/tmp/snapshot; until k0s etcd leave --peer-address "+third.Address+"; do :; done")
		c.byHand(third, "systemctl stop k0scontroller; systemctl disable k0scontroller")
		c.byHand(first, "k0s kubectl delete etcdmember node-3; k0s kubectl delete controlnode node-3 || true; k0s kubectl -n kube-node-lease delete lease k0s-ctrl-node-3")
	}
	whole := func() {
		if len(first.memberIDs()) < 3 {
			third.Sh("rm -r " + third.dataDir)
			third.join(first)
		}
		c.finds()
		// etcd declines removals for five seconds after a peer has connected.
		time.Sleep(5 * time.Second)
	}
	// Each pair is timed in turn, between untimed calls of ready.
	pair := func(name string, ready func(), hand func(), args ...string) {
		b.Run(name, func(b *testing.B) {
			var times [2][]sample
			for b.Loop() {
				for i, f := range []func(){func() { c.run(0, args...) }, hand} {
					ready()
					began := time.Now()
					f()
					times[i] = append(times[i], sample{wall: time.Since(began).Seconds()})
				}
			}
			b.ReportMetric(0, "ns/op")
			for i, unit := range []string{"muster-s", "hand-s"} {
				b.ReportMetric(median(times[i], func(m sample) float64 { return m.wall }), unit)
			}
		})
	}
	pair("repair-cr", func() { c.finds(); third.makeStale() }, func() {
		c.byHand(third, "systemctl restart k0scontroller")
		c.byHand(first, "k0s kubectl wait --timeout=2m --for=condition=Joined etcdmember/node-3")
	}, "repair-cr")
	pair("restart", func() { c.finds() }, func() {
		for _, h := range c.leaderLast() {
			c.byHand(h, h.restartScript())
		}
	}, "restart")
	pair("remove-member", whole, removeByHand, "remove-member", "--member", "node-3")
	pair("rejoin", whole, func() {
		removeByHand()
		token := c.Sh("ssh -F ssh_config " + first.Address + " sudo k0s token create --role=controller --expiry=10m")
		c.byHand(third, "cd "+third.dataDir+"/etcd; mv member old$$; hostname node-3; echo "+token+" >/etc/k0s/token; systemctl enable k0scontroller; systemctl start k0scontroller")
		c.byHand(first, "until k0s kubectl get etcdmember node-3 | grep True; do sleep 0.3; done")
	}, "rejoin", "--member", "node-3")
}

// BenchmarkPracticeFleetRestart restarts 100 practice clusters of three, 20 at a time.
func BenchmarkPracticeFleetRestart(b *testing.B) {
	const clusters = 100
	s := newSite(b)
	fleet, err := lab.New(s.Path("lab"))
	if err != nil {
		b.Fatal(err)
	}
	b.Cleanup(fleet.Close)
	var starts errgroup.Group
	starts.SetLimit(10)
	for i := range clusters {
		starts.Go(func() error {
			// At their usual pace, 300 members in one process keep losing their leaders.
			_, err := fleet.Add(lab.Spec{Name: fmt.Sprint("edge-", i), Hosts: lab.Named("a", "b", "c"), Slowdown: 8})
			return err
		})
	}
	if err := starts.Wait(); err != nil {
		b.Fatal(err)
	}
	script := fmt.Sprintf("%s run restart --yes --serial 20 -i %s --ssh-config %s --state-dir state --log-level off",
		testbed.Muster(), fleet.Inventory(), fleet.SSHConfig())
	s.race(b, 3*clusters, contender{"muster", script, occurs(1, fmt.Sprintf("%d clusters: %[1]d applied.", clusters))})
}
