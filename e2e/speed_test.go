package e2e

import (
	"fmt"
	"os"
	"strings"
	"testing"
	"time"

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
	s.race(b, hosts, floor(50), contender{"muster", auditScript("--parallel 50"), occurs(hosts, `"hostname": "Host-`)},
		contender{"pdsh", pdsh + "hostname", occurs(hosts, ": Host-")}, ansible("raw"), ansible("command"))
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
// a person would send to all controllers at once, and against the muster that
// MUSTER_E2E_EARLIER names.
func BenchmarkK0sAudit(b *testing.B) {
	c := newK0s(b, "Node-1", "node-2", "node-3")
	c.fleetOf([]string{c.hosts[0].Address, c.hosts[1].Address, c.hosts[2].Address}, 3)
	healthy := occurs(3, `"health": "healthy"`)
	contenders := []contender{
		floor(3), {"muster", auditScript(""), healthy},
		{"pdsh", pdsh + `'hostname; sudo k0s etcd member-list; sudo k0s kubectl get etcdmembers'`, occurs(9, " True")},
	}
	if earlier := os.Getenv("MUSTER_E2E_EARLIER"); earlier != "" {
		contenders = append(contenders, contender{"earlier", strings.Replace(auditScript(""), testbed.Muster(), earlier, 1), healthy})
	}
	c.race(b, 3, contenders...)
}

// BenchmarkK0sRepairs holds each play against the same commands sent over ssh,
// with no waiting but for k0s itself.
func BenchmarkK0sRepairs(b *testing.B) {
	c := newK0s(b, "node-1", "node-2", "node-3")
	first, third := c.hosts[0], c.hosts[2]
	byHand := func(h *controller, script string) {
		c.Write("script", script)
		c.Sh("ssh -F ssh_config " + h.Address + " sudo sh -e <script")
	}
	removeByHand := func() {
		byHand(first, first.etcdCommand("/v3/maintenance/snapshot",
			"{}")+" >/tmp/snapshot; until k0s etcd leave --peer-address "+third.Address+"; do :; done")
		byHand(third, "systemctl stop k0scontroller; systemctl disable k0scontroller")
		byHand(first, "k0s kubectl delete etcdmember node-3; k0s kubectl delete controlnode node-3 || true; k0s kubectl -n kube-node-lease delete lease k0s-ctrl-node-3")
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
		byHand(third, "systemctl restart k0scontroller")
		byHand(first, "k0s kubectl wait --timeout=2m --for=condition=Joined etcdmember/node-3")
	}, "repair-cr")
	pair("remove-member", whole, removeByHand, "remove-member", "--member", "node-3")
	pair("rejoin", whole, func() {
		removeByHand()
		token := c.Sh("ssh -F ssh_config " + first.Address + " sudo k0s token create --role=controller --expiry=10m")
		byHand(third, "cd "+third.dataDir+"/etcd; mv member old$$; hostname node-3; echo "+token+" >/etc/k0s/token; systemctl enable k0scontroller; systemctl start k0scontroller")
		byHand(first, "until k0s kubectl get etcdmember node-3 | grep True; do sleep 0.3; done")
	}, "rejoin", "--member", "node-3")
}
