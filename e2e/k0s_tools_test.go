package e2e

import (
	"fmt"
	"slices"
	"strconv"
	"strings"

	"muster/cluster"
)

func (h *controller) kubectl(args string) string {
	return h.Sh("k0s kubectl --request-timeout=20s " + args)
}

func (h *controller) object() string { return strings.ToLower(h.Sh("hostname")) }

func (h *controller) makeStale() {
	h.kubectl("patch etcdmember " + h.object() + ` --subresource=status --type=json -p '[{"op":"replace","path":"/status/conditions/0/status","value":"False"}]'`)
}

func (h *controller) dropStatus() {
	h.kubectl("patch etcdmember " + h.object() + ` --subresource=status --type=json -p '[{"op":"remove","path":"/status"}]'`)
}

func (h *controller) askToLeave(name string) {
	h.kubectl("patch etcdmember " + name + ` --type=merge -p '{"spec":{"leave":true}}'`)
}

func (h *controller) etcdCommand(path, body string) string {
	return fmt.Sprintf("curl -fsS -m 10 --cacert %[1]s/etcd/ca.crt --cert %[1]s/apiserver-etcd-client.crt --key %[1]s/apiserver-etcd-client.key https://127.0.0.1:2379%s -d '%s'",
		h.dataDir+"/pki", path, body)
}

// memberIDs asks etcd directly, so that the test does not rely on muster's word.
func (h *controller) memberIDs() []cluster.MemberID {
	command := h.etcdCommand("/v3/cluster/member/list", `{"linearizable":true}`)
	h.await(command)
	var ids []cluster.MemberID
	for _, m := range decodeMembers(h.cluster.t, h.Sh(command)) {
		ids = append(ids, cluster.MemberID(m.ID))
	}
	return slices.Sorted(slices.Values(ids))
}

// allStarts counts the starts of each host's service.
func (c *k0sCluster) allStarts() []int {
	var counts []int
	for _, h := range c.hosts {
		n, _ := strconv.Atoi(h.Sh("journalctl -q --merge -u k0scontroller -t systemd -g ^Started | wc -l"))
		counts = append(counts, n)
	}
	return counts
}

// expectStarts wants each host's service to have been started so often since startsBefore.
func (c *k0sCluster) expectStarts(want ...int) {
	c.t.Helper()
	got := c.allStarts()
	for i, before := range c.startsBefore {
		got[i] -= before
	}
	if !slices.Equal(got, want) {
		c.t.Errorf("the hosts were started %v times, want %v", got, want)
	}
}

// write keeps writing through h. What it returns stops that, and fails the
// test if a write that was acknowledged is gone.
func (h *controller) write() (check func()) {
	put := strings.Replace(h.etcdCommand("/v3/kv/put", "BODY"), "'BODY'", `"{\"key\":\"$(printf /e2e/%04d $n | base64)\"}"`, 1)
	h.Write("/tmp/writer", "#!/bin/sh\nn=0\nuntil [ -e /tmp/enough ]; do n=$((n+1)); "+put+" && printf /e2e/%04d $n | base64 >>/tmp/acknowledged; sleep 0.3; done\n")
	h.Sh("rm -f /tmp/enough /tmp/acknowledged; setsid -f /tmp/writer </dev/null >/dev/null 2>&1")
	return func() {
		h.cluster.t.Helper()
		acknowledged := strings.Fields(h.Sh("touch /tmp/enough; cat /tmp/acknowledged"))
		// The range is /e2e/ up to /e2e0.
		stored := h.Sh(h.etcdCommand("/v3/kv/range", `{"key":"L2UyZS8=","range_end":"L2UyZTA="}`))
		if lost := slices.IndexFunc(acknowledged,
			func(key string) bool { return !strings.Contains(stored, key) }); lost >= 0 || len(acknowledged) == 0 {
			h.cluster.t.Errorf("of %d acknowledged writes, number %d is lost", len(acknowledged), lost)
		}
	}
}
