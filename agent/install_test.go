package agent

import (
	"os"
	"strings"
	"testing"

	"muster/internal/lab"
	"muster/internal/plan"
)

func TestAnEmptyHostIsGivenItsPeersK0sAndNoSecretIsStored(t *testing.T) {
	b, c := newCluster(t, append(lab.Named("node-1", "node-2", "node-3"), lab.HostSpec{Hostname: "Node-4", Bare: true, OpenRC: true})...)
	spare := c.Hosts[3]
	for _, h := range c.Hosts[:3] {
		b.must(h.WriteFile("/etc/k0s/k0s.yaml", "spec:\n  api: {address: "+h.Address+", extraArgs: {oidc-client-secret: "+lab.Secret+
			", encryption-provider-config: /etc/k0s/keys.yaml}}\n"), h.WriteFile("/etc/k0s/keys.yaml", "key: "+lab.Secret))
	}
	b.must(spare.WriteFile("/etc/k0s/keys.yaml", "key: another"))
	request := plan.Request{Play: plan.AddMember, HostArg: spare.ID()}
	p := b.plan(10, request)
	const want = "keys.yaml (spec.api --encryption-provider-config) differs"
	if result := b.applies(p, plan.Refused); !strings.Contains(result.Refusals[0].Message, want) || len(c.Changes()) > 0 {
		t.Fatalf("after %v: %s", c.Changes(), asJSON(result))
	}
	b.must(os.Remove(spare.Path("/etc/k0s/keys.yaml")))
	seen := b.observe()
	result := b.applies(p, plan.Applied)
	b.cameBack(c, spare, "node-4")
	config, err := os.ReadFile(spare.Path("/etc/k0s/k0s.yaml"))
	b.must(err)
	if strings.Count(string(config), spare.Address) != 2 || !strings.Contains(string(config), lab.Secret) {
		t.Errorf("the configuration is %s", config)
	}
	b.hasFile(spare, "/etc/k0s/keys.yaml", "key: "+lab.Secret)
	if stored := asJSON(seen) + asJSON(p) + asJSON(result); strings.Contains(stored, lab.Secret) {
		t.Errorf("a secret is in %s", stored)
	}
	b.applies(p, plan.Unchanged)
	b.plan(0, request)
}

func TestAHostAfterK0sResetTakesItsOwnPlace(t *testing.T) {
	b, c := newCluster(t, lab.Named("node-1", "node-2", "node-3")...)
	c.Hosts[0].Reset()
	b.finds("member-ghost", "no-fault-tolerance")
	b.applies(b.plan(13, plan.Request{Play: plan.ReplaceMember, MemberArg: "node-1"}), plan.Applied)
	b.cameBack(c, c.Hosts[0], "node-1")
	b.finds()
}
