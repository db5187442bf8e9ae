package agent

import (
	"bytes"
	"context"
	"encoding/json"
	"slices"
	"strings"
	"testing"
	"time"

	"muster/cluster"
	"muster/hostops"
	"muster/internal/lab"
	"muster/internal/plan"
	"muster/inventory"
	"muster/plays"
)

// A testbed is a practice fleet and the means to run muster against it.
type testbed struct {
	t *testing.T
	*lab.Fleet
	lapse time.Duration
	// backupKey is the file with the key that opens a backup.
	backupKey string
}

func newTestbed(t *testing.T) *testbed {
	t.Helper()
	fleet, err := lab.New(t.TempDir())
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(fleet.Close)
	return &testbed{t: t, Fleet: fleet, lapse: 15 * time.Second}
}

// newCluster starts a testbed with one cluster, in a test that runs beside others.
func newCluster(t *testing.T, hosts ...lab.HostSpec) (*testbed, *lab.Cluster) {
	t.Helper()
	t.Parallel()
	b := newTestbed(t)
	if len(hosts) == 0 {
		hosts = lab.Named("Node-1", "node-2", "node-3")
	}
	return b, b.add("edge", hosts)
}

func (b *testbed) add(name string, hosts []lab.HostSpec) *lab.Cluster {
	b.t.Helper()
	c, err := b.Add(lab.Spec{Name: name, Hosts: hosts, StartDelay: 200 * time.Millisecond, Unguarded: true})
	b.must(err)
	return c
}

func (b *testbed) must(errs ...error) {
	b.t.Helper()
	for _, err := range errs {
		if err != nil {
			b.t.Fatal(err)
		}
	}
}

// fleetAs is the inventory of one operator, whom the lab knows by the SSH user.
func (b *testbed) fleetAs(user string) *inventory.Fleet {
	b.t.Helper()
	fleet, err := LoadFleet([]string{b.Inventory()}, inventory.Options{})
	b.must(err)
	for _, c := range fleet.Clusters {
		for i := range c.Hosts {
			c.Hosts[i].User = user
		}
	}
	return fleet
}

func (b *testbed) agent() *Agent {
	a := New(Options{Connect: hostops.Options{
		SSHConfig: b.SSHConfig(), Timeout: 15 * time.Second, BackupKeys: strings.Fields(b.backupKey),
	}})
	a.timing.lapse = b.lapse
	a.timing.poll = 100 * time.Millisecond
	a.timing.election = 8 * time.Second
	a.timing.startup = 30 * time.Second
	b.t.Cleanup(a.Close)
	return a
}

func (b *testbed) observe() *Observations {
	b.t.Helper()
	observations, err := b.agent().Observe(b.t.Context(), b.fleetAs("ops"), ObserveOptions{})
	b.must(err)
	return observations
}

// until tries again, because real etcd takes a moment to notice a fault and
// may hold an election on a busy machine.
func (b *testbed) until(try func() (problem string)) {
	b.t.Helper()
	for deadline := time.Now().Add(time.Minute); ; {
		problem := try()
		if problem == "" {
			return
		}
		if time.Now().After(deadline) {
			b.t.Fatal(problem)
		}
		time.Sleep(250 * time.Millisecond)
	}
}

// finds waits until the first cluster's findings, info aside, are exactly these.
func (b *testbed) finds(want ...plan.Code) (d plays.Diagnosis) {
	b.t.Helper()
	b.until(func() string {
		d = NewAudit(b.observe(), AuditOptions{}).Clusters[0]
		var codes []plan.Code
		for _, f := range d.Findings {
			if f.Severity != plan.Info {
				codes = append(codes, f.Code)
			}
		}
		if slices.Equal(slices.Sorted(slices.Values(codes)), slices.Sorted(slices.Values(want))) {
			return ""
		}
		return "found " + asJSON(d) + ", want " + joined(want)
	})
	return d
}

// plan waits for a plan of so many steps, and passes it through its file format.
func (b *testbed) plan(steps int, request plan.Request) (p *Plan) {
	b.t.Helper()
	b.until(func() string {
		var err error
		p, err = NewPlan(b.observe(), []plan.Request{request}, 0)
		if err != nil {
			return err.Error()
		}
		if p.Steps() != steps || p.Refused() {
			return "unexpected plan: " + asJSON(p)
		}
		return ""
	})
	p, err := ReadPlan(strings.NewReader(asJSON(p)))
	b.must(err)
	return p
}

func (b *testbed) applyAs(ctx context.Context, user string, p *Plan, options ApplyOptions) *Result {
	result, err := b.agent().Apply(ctx, p, b.fleetAs(user), options)
	if err != nil {
		b.t.Error(err)
	}
	return result
}

func (b *testbed) applies(p *Plan, want plan.Outcome) plan.ClusterResult {
	b.t.Helper()
	result := b.applyAs(b.t.Context(), "ops", p, ApplyOptions{}).Clusters[0]
	if result.Outcome != want {
		b.t.Fatalf("the outcome is not %s: %s", want, asJSON(result))
	}
	return result
}

func (b *testbed) refuses(p *Plan, want plan.RefusalCode) {
	b.t.Helper()
	if result := b.applies(p, plan.Refused); result.Refusals[0].Code != want {
		b.t.Fatalf("the refusal is not %s: %s", want, asJSON(result))
	}
}

func (b *testbed) memberIDs(c *lab.Cluster) []string {
	b.t.Helper()
	members, err := c.Members()
	b.must(err)
	var ids []string
	for _, m := range members {
		ids = append(ids, m.ID)
	}
	return slices.Sorted(slices.Values(ids))
}

// sent lists the hosts that received a change with that text in it.
func sent(c *lab.Cluster, text string) []cluster.HostID {
	var hosts []cluster.HostID
	for _, change := range c.Changes() {
		if strings.Contains(change.Command, text) {
			hosts = append(hosts, cluster.HostID(change.Host.ID()))
		}
	}
	return hosts
}

func hostIDs(hosts ...*lab.Host) []cluster.HostID {
	var ids []cluster.HostID
	for _, h := range hosts {
		ids = append(ids, cluster.HostID(h.ID()))
	}
	return ids
}

func without(ids []string, id string) []string {
	return slices.DeleteFunc(slices.Clone(ids), func(other string) bool { return other == id })
}

func asJSON[T any](value T) string {
	var text bytes.Buffer
	if err := json.NewEncoder(&text).Encode(value); err != nil {
		panic(err)
	}
	return text.String()
}
