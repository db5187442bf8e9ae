package e2e

import (
	"bytes"
	"slices"
	"strings"
	"testing"

	"muster/internal/plan"
)

const (
	badEtcdFlag = `'s/etcd: {peerAddress/etcd: {extraArgs: {no-such-flag: "1"}, peerAddress/'`
	noEtcdFlag  = `'s/extraArgs: {no-such-flag: "1"}, //'`
)

func (s site) editor(sed string) string {
	s.Write("edit.sed", strings.Trim(sed, "'")+"\n")
	return s.program(`there sed -i -f /dev/stdin /etc/k0s/k0s.yaml <edit.sed; echo "$MUSTER_HOSTNAME" >>patched`)
}

// breaksOne returns the host on which the patch has stopped, and the arguments of the restart that is offered for it.
func (c *k0sCluster) breaksOne(sed string, flags ...string) (*controller, []string) {
	c.Sh("rm -f patched")
	result := c.run(6, append([]string{"restart", "--while-down", c.editor(sed), "--reason", "CHG-42"}, flags...)...)
	name := c.Sh("cat patched")
	i := slices.IndexFunc(c.hosts, func(h *controller) bool { return h.Sh("hostname") == name })
	if i < 0 || !strings.Contains(result.Next, "./undo.sh") || !strings.Contains(strings.Join(result.LeftToDo, ""), "before-program") {
		c.t.Fatalf("the program ran on %q, and the way out is %q and %q", name, result.Next, result.LeftToDo)
	}
	return c.hosts[i], strings.Fields(strings.Replace(result.Next, "./undo.sh", "./patch", 1))[2:]
}

func TestK0sPatchDayGoesWrong(t *testing.T) {
	t.Parallel()
	c := k0sSetup{}.start(t, "node-1", "node-2", "node-3")
	members := c.hosts[0].memberIDs()

	// The kept file mends it, and the audit then asks only for a start.
	broken, _ := c.breaksOne(badEtcdFlag)
	c.blames("config-invalid", "no-such-flag")
	c.advises("before-program")
	broken.Sh("sleep 1; cp /var/lib/muster/before-program/*/k0s.yaml /etc/k0s/k0s.yaml; ! grep no-such-flag /etc/k0s/k0s.yaml")
	c.followsNext(plan.RestoreQuorum)

	// So does the restart that is offered, and it touches no other host.
	broken, undo := c.breaksOne(badEtcdFlag)
	c.editor(noEtcdFlag)
	c.run(0, undo...)
	broken.Sh("! grep -r no-such-flag /var/lib/muster/before-program && grep -r no-such-flag /var/lib/muster/before-undo")
	if ran := c.Sh("sort -u patched"); ran != broken.Sh("hostname") || !slices.Equal(broken.memberIDs(), members) {
		t.Errorf("the programs ran on %q, and the members are %v", ran, broken.memberIDs())
	}
	c.says(bytes.NewBufferString(broken.kubectl("get events -n default")), "PlanStopped", "CHG-42", "PlanApplied")

	// A program that changes neither file leaves no copy.
	c.run(0, "cleanup", "--older-than", "0")
	c.run(0, "restart", "--member", "node-1", "--while-down", c.program("true"))
	c.finds()
}

func TestK0sPatchDayGoesWrongOnASingleController(t *testing.T) {
	t.Parallel()
	c := k0sSetup{}.start(t, "node-1")
	members := c.hosts[0].memberIDs()
	only, undo := c.breaksOne(badEtcdFlag, "--allow-outage")
	c.editor(noEtcdFlag)

	// With another version in the record, the binary on disk is one that the patch has brought.
	only.Sh("systemctl stop k0scontroller; sed -i 's/^version v1/version v0/' /var/lib/muster/while-down")
	if result := c.run(6, undo...); len(result.Refusals) == 0 || result.Refusals[0].Code != plan.RefusedVersionSkew {
		t.Errorf("the refusals are %+v", result.Refusals)
	}
	only.Sh("sed -i 's/^version v0/version v1/' /var/lib/muster/while-down")
	c.run(0, undo...)
	if now := only.memberIDs(); !slices.Equal(now, members) {
		t.Errorf("the members were %v, and are %v", members, now)
	}
}

// The API server is ready all along, so only the scheduler shows that the patch has gone wrong.
func TestK0sPatchDayBreaksTheSchedulerOnKine(t *testing.T) {
	t.Parallel()
	c, _ := newKine(t, k0sSetup{storage: "{type: kine}", hasWorkers: true})
	_, undo := c.breaksOne(`s/^spec:/&\n  scheduler: {extraArgs: {no-such-flag: "1"}}/`, "--allow-outage", "--wait", "90s")
	c.editor("/no-such-flag/d")
	c.run(0, undo...)
	c.finds()
}
