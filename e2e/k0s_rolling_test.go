package e2e

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"muster/internal/plan"
)

// program writes a script for --while-down, in which `there` runs a command as root on the host.
func (s site) program(script string) string {
	s.Write("patch", "#!/bin/sh -e\nthere() { ssh -F ssh_config \"$MUSTER_ADDRESS\" sudo \"$@\"; }\n"+script+"\n")
	s.Sh("chmod +x patch")
	return "./patch"
}

// writeThroughAny writes from outside, through the first controller that answers, so it outlasts
// every reboot. What it returns fails the test if an acknowledged write is gone, or if
// for five seconds no controller took one: an election is shorter, and a start is longer.
func (c *k0sCluster) writeThroughAny(through ...*controller) (check func(reader *controller)) {
	var addresses []string
	for _, h := range through {
		addresses = append(addresses, h.Address)
	}
	first := through[0]
	first.await("k0s kubectl get namespace default")
	for _, file := range []string{"ca.crt", "admin.crt", "admin.key"} {
		c.Write("writer-"+file, first.Sh("cat "+first.dataDir+"/pki/"+file))
	}
	expectWritten := c.beginWriter(addresses)
	return func(reader *controller) {
		c.t.Helper()
		if longest := expectWritten(reader.kubectl); longest > 5000 && !c.outage {
			c.t.Errorf("no controller took a write for %d ms", longest)
		}
	}
}

func (c *k0sCluster) boots() (ids []string) {
	for _, h := range c.hosts {
		ids = append(ids, h.Sh("journalctl -q --list-boots | wc -l"))
	}
	return ids
}

func (c *k0sCluster) rollingRestartChangesAFlag() {
	first := c.hosts[0]
	members, checkWrites := first.memberIDs(), c.writeThroughAny(c.hosts...)
	c.run(0, "restart")

	// This program gives up on the second host that it meets, and leaves a file that k0s would not start with.
	program := c.program(`there "sh -c '! pgrep -x etcd && ls /run/muster/lock.*'"
echo "$MUSTER_CLUSTER $MUSTER_HOSTNAME" >>patched
if [ "$(wc -l <patched)" = 2 ]; then
	there sed -i "'s/type: etcd/type: typo/'" /etc/k0s/k0s.yaml
	exit 7
fi
there sed -i "'s/etcd: {peerAddress/etcd: {extraArgs: {snapshot-count: \"7777\"}, peerAddress/'" /etc/k0s/k0s.yaml`)
	c.Expect(0, "plan", "restart", "--while-down", program, "--out", "plan.json")
	c.Sh("grep $(sha256sum <patch | cut -c1-64) plan.json; cp patch other; echo true >>other")
	c.Expect(1, "apply", "plan.json", "--yes", "--while-down", "./other")
	c.Expect(1, "apply", "plan.json", "--yes")
	c.says(c.Expect(6, "apply", "plan.json", "--yes", "--while-down", program), "exit status 7", "which stays stopped", "--while-down ./patch")
	for _, h := range c.hosts {
		h.Sh("sed -i 's/type: typo/type: etcd/' /etc/k0s/k0s.yaml")
	}
	c.Expect(0, "apply", "plan.json", "--yes", "--while-down", program)
	for _, h := range c.hosts {
		h.Sh("pgrep -a -x etcd | grep -e --snapshot-count=7777")
	}
	c.Expect(0, "apply", "plan.json", "--yes", "--while-down", program)
	if patched := c.Sh("wc -l <patched; sort -u patched"); patched != "4\nedge node-1\nedge node-2\nedge node-3" {
		c.t.Errorf("the program ran for %q", patched)
	}
	c.expectStarts(2, 2, 2)
	if now := first.memberIDs(); !slices.Equal(now, members) {
		c.t.Errorf("the members were %v, and are %v", members, now)
	}
	checkWrites(first)
	c.finds()
}

func TestK0sRollingRebootOfWorkersIsKilledAndResumed(t *testing.T) {
	t.Parallel()
	c := k0sSetup{workers: true}.start(t, "node-1", "node-2", "node-3")
	first, third := c.hosts[0], c.hosts[2]
	first.deploy()
	first.kubectl("delete pdb app")
	members, checkWrites := first.memberIDs(), c.writeThroughAny(c.hosts...)

	c.refuses(plan.RefusedReboot, "reboot")
	third.Sh("systemctl disable k0scontroller")
	c.refuses(plan.RefusedNextStart, "reboot", "--allow-reboot", "--member", "node-3")
	third.Sh("systemctl enable k0scontroller; echo other >/etc/hostname")
	c.refuses(plan.RefusedName, "reboot", "--allow-reboot", "--member", "node-3")
	third.Sh("echo node-3 >/etc/hostname")

	c.Expect(0, "plan", "reboot", "--allow-reboot", "--out", "plan.json")
	// The run dies just after its first reboot command, and the next begins at once.
	c.killAt("action=reboot-host", c.Host("bystander"), "sleep 1")
	c.Expect(0, "apply", "plan.json", "--yes")
	c.Expect(0, "apply", "plan.json", "--yes")
	if boots := c.boots(); !slices.Equal(boots, []string{"2", "2", "2"}) || !slices.Equal(first.memberIDs(), members) {
		t.Errorf("the boots are %v, and the members %v of %v", boots, first.memberIDs(), members)
	}
	first.awaitNodes("node-1", "node-2", "node-3")
	first.awaitPodOn("node-[123]")
	checkWrites(first)
	c.finds()
}

// statusScript sets $own to the member's ID and $leader to the leader's.
func (h *controller) statusScript() string {
	return "status=$(" + h.etcdCommand("/v3/maintenance/status", "{}") + `)
		own=$(echo "$status" | sed 's/.*"member_id":"\([0-9]*\)".*/\1/')
		leader=$(echo "$status" | sed 's/.*"leader":"\([0-9]*\)".*/\1/')
	`
}

func (c *k0sCluster) leaderLast() []*controller {
	i := slices.IndexFunc(c.hosts, func(h *controller) bool { return h.Sh(h.statusScript()+`[ $own != $leader ] || echo leads`) != "" })
	return slices.Concat(c.hosts[:i], c.hosts[i+1:], c.hosts[i:i+1])
}

// restartScript is one host's restart as a careful person would write it, with no guard before it.
func (h *controller) restartScript() string {
	members := h.etcdCommand("/v3/cluster/member/list", `{"linearizable":true}`)
	move := strings.Replace(h.etcdCommand("/v3/maintenance/transfer-leadership", "BODY"), "'BODY'", `"{\"targetID\":\"$heir\"}"`, 1)
	return h.statusScript() + fmt.Sprintf(`if [ $own = $leader ]; then
			heir=$(%s | grep -o '"ID":"[0-9]*' | cut -d'"' -f4 | grep -v $own | head -n 1)
			%s
		fi
		systemctl restart k0scontroller
		`, members, move) + h.awaitScript()
}

// awaitScript waits for what muster does after a start: k0s's status, a linearizable read, and a ready API.
func (h *controller) awaitScript() string {
	return fmt.Sprintf(`until curl -fs --unix-socket /run/k0s/status.sock http://localhost/status && %s &&
			curl -fs --cacert %[2]s/ca.crt --cert %[2]s/admin.crt --key %[2]s/admin.key https://localhost:6443/readyz; do
			sleep 0.2
		done`, h.etcdCommand("/v3/cluster/member/list", `{"linearizable":true}`), h.dataDir+"/pki")
}
