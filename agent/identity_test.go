package agent

import (
	"fmt"
	"os"
	"slices"
	"strings"
	"testing"

	"muster/cluster"
	"muster/internal/lab"
	"muster/internal/plan"
	"muster/inventory"
	"muster/plays"
)

func codesOf(d plays.Diagnosis) (codes []plan.Code) {
	for _, f := range d.Findings {
		codes = append(codes, f.Code)
	}
	return codes
}

// aliased gives each host a second name in ssh_config.
func (b *testbed) aliased(hosts []inventory.Host) (aliases []inventory.Host) {
	config, err := os.ReadFile(b.SSHConfig())
	for i, h := range hosts {
		config = fmt.Appendf(nil, "Host alias-%d\n HostName %s\nHost *\n%s", i, h.Address, config)
		h.Address = fmt.Sprint("alias-", i)
		aliases = append(aliases, h)
	}
	b.must(err, os.WriteFile(b.SSHConfig(), config, 0o600))
	return aliases
}

func TestAHostThatIsListedTwiceIsCountedOnceAndLeftAlone(t *testing.T) {
	b, c := newCluster(t, lab.Named("a", "b", "c")...)
	fleet := b.fleetAs("ops")
	hosts := fleet.Clusters[0].Hosts
	aliases := b.aliased(hosts)
	slices.Reverse(aliases)
	twice := []plan.Code{"host-listed-twice", "host-listed-twice", "host-listed-twice"}
	for name, clusters := range map[string][]inventory.Cluster{
		"in one cluster":  {{Name: "edge", Hosts: slices.Concat(hosts, aliases)}},
		"in two clusters": {{Name: "edge", Hosts: hosts}, {Name: "again", Hosts: aliases}},
	} {
		fleet.Clusters = clusters
		b.until(func() string {
			seen, err := b.agent().Observe(t.Context(), fleet, ObserveOptions{})
			p, errPlan := NewPlan(seen, []plan.Request{{Play: plan.Repair}}, 0)
			audit := NewAudit(seen, AuditOptions{})
			all, errAll := NewWhatIf(audit, nil, true)
			two, errTwo := NewWhatIf(audit, []string{hosts[0].ID(), "alias-1"}, false)
			b.must(err, errPlan, errAll, errTwo)
			for _, d := range audit.Clusters {
				if !slices.Equal(codesOf(d), twice) {
					return name + ": " + asJSON(d)
				}
			}
			if p.Steps() > 0 || len(all.Batches) != 3 || len(slices.Concat(all.Batches...)) != 3 ||
				two.Count(LosesQuorum) != len(clusters) {
				return name + ": " + asJSON(p) + asJSON(all) + asJSON(two)
			}
			return ""
		})
	}
	if len(c.Changes()) > 0 {
		t.Error(c.Changes())
	}
}

func TestALoneMemberIsContestedUnlessItHasRemovedTheSilentHosts(t *testing.T) {
	t.Parallel()
	t.Run("wiped", func(t *testing.T) {
		b, c := newCluster(t, lab.Named("a", "b", "c")...)
		for _, h := range c.Hosts {
			h.Stop()
		}
		b.must(os.RemoveAll(c.Hosts[0].Path("/var/lib/k0s/etcd")))
		c.Hosts[0].Start()
		b.must(c.AwaitReady(c.Hosts[0]))
		b.finds(plan.SplitCluster, plan.MemberDown, plan.MemberDown)
		p, err := NewPlan(b.observe(), []plan.Request{{Play: plan.Rejoin, MemberArg: "b"}}, 0)
		b.must(err)
		if p.Steps() > 0 || p.Clusters[0].Refusals[0].Code != plan.RefusedSplit {
			t.Fatal(asJSON(p))
		}
		b.applies(b.plan(3, plan.Request{Play: plan.RestoreQuorum}), plan.Applied)
		b.finds(plan.SplitCluster, "member-ghost", "no-fault-tolerance")
	})
	t.Run("shrunk", func(t *testing.T) {
		b, c := newCluster(t, lab.Named("a", "b")...)
		b.applies(b.plan(7, plan.Request{Play: plan.RemoveMember, MemberArg: "b"}), plan.Applied)
		b.finds()
		if stored := b.observe().Clusters[0].Hosts[1].Etcd.StoredID; stored.String() != c.Hosts[1].MemberID() {
			t.Errorf("the log of %s is read as that of %s", c.Hosts[1].MemberID(), stored)
		}
	})
}

func TestNothingIsStoppedThatCouldNotStartAgain(t *testing.T) {
	b, c := newCluster(t, lab.Named("a", "b", "c")...)
	b.must(c.Hosts[1].Stale())
	restart := b.plan(1, repairCR)
	rejoin := b.plan(13, plan.Request{Play: plan.Rejoin, MemberArg: "b"})
	b.must(c.Hosts[1].Configure("etdc"))
	b.finds("config-invalid", "cr-status-stale")
	// With its old time of modification, the audit sees only that the file differs. The apply's own check finds it invalid.
	old, err := os.Stat(c.Hosts[1].Path("/usr/local/bin/k0s"))
	b.must(err)
	for _, path := range []string{"/etc/k0s", "/etc/k0s/k0s.yaml"} {
		b.must(os.Chtimes(c.Hosts[1].Path(path), old.ModTime(), old.ModTime()))
	}
	b.finds("controllers-differ", "cr-status-stale")
	b.refuses(restart, plan.RefusedNextStart)
	b.refuses(rejoin, plan.RefusedNextStart)
	b.must(c.Hosts[1].Configure("etcd"), c.Hosts[0].WriteFile("/usr/local/bin/k0s.tmp.17", ""))
	b.refuses(restart, plan.RefusedBusy)
	if len(c.Changes()) > 0 {
		t.Error(c.Changes())
	}
}

func TestAMistakeInTheConfigurationThatIsMadeDuringAnApplyIsFound(t *testing.T) {
	b, c := newCluster(t, lab.Named("a", "b", "c")...)
	p := b.plan(13, plan.Request{Play: plan.Rejoin, MemberArg: "b"})
	c.Around(func(_ lab.Change, do func()) {
		if err := c.Hosts[1].Configure("etdc"); err != nil {
			t.Error(err)
		}
		do()
	})
	b.refuses(p, plan.RefusedNextStart)
}

func TestAnotherControlPlaneIsNamedAndLeavesTheAuditIncomplete(t *testing.T) {
	b, c := newCluster(t, lab.HostSpec{Hostname: "a", Bare: true, NoSudo: true})
	audit := func() plays.Diagnosis { return NewAudit(b.observe(), AuditOptions{}).Clusters[0] }
	for trace, want := range map[string]cluster.Distribution{
		"/var/lib/rancher/k3s/server": cluster.K3s, "/var/lib/rancher/rke2/server": cluster.RKE2,
		"/etc/etcd.env": cluster.PlainEtcd, "/var/lib/etcd/member": cluster.PlainEtcd,
		"/etc/default/etcd": cluster.NoDistribution,
	} {
		b.must(c.Hosts[0].WriteFile(trace, ""))
		if d := audit(); d.Distribution != want || d.Complete != (want == cluster.NoDistribution) {
			t.Errorf("%s: %s", trace, asJSON(d))
		}
		b.must(os.Remove(c.Hosts[0].Path(trace)))
	}
}

func TestAFailedDisableIsNotReportedAsDone(t *testing.T) {
	b, c := newCluster(t)
	c.Around(func(change lab.Change, do func()) {
		if !strings.Contains(change.Command, "disable") {
			do()
		}
	})
	if result := b.applies(b.plan(7, removeFirst), plan.Stopped); strings.Contains(result.Message, "\n") {
		t.Errorf("the message has a line break: %q", result.Message)
	}
	c.Around(nil)
	b.applies(b.plan(2, plan.Request{Play: plan.Repair}), plan.Applied)
	if c.Hosts[0].Enabled() {
		t.Error("k0s would start at the next boot")
	}
}
