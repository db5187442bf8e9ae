package hostops

import (
	"errors"
	"strings"
	"testing"
	"time"

	"muster/cluster"
	"muster/internal/lab"
	"muster/internal/op"
	"muster/inventory"
)

// A practice is a cluster of the practice fleet, probed and locked.
type practice struct {
	t        *testing.T
	lab      *lab.Cluster
	dialer   *Dialer
	listed   []inventory.Host
	hosts    []*cluster.Host
	changers map[cluster.HostID]*Changer
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func newPractice(t *testing.T, specs []lab.HostSpec) *practice {
	t.Helper()
	t.Parallel()
	fleet, err := lab.New(t.TempDir())
	must(t, err)
	t.Cleanup(fleet.Close)
	p := &practice{t: t, changers: map[cluster.HostID]*Changer{}}
	p.lab, err = fleet.Add(lab.Spec{Name: "edge", Hosts: specs, Unguarded: true})
	must(t, err)
	loaded, err := inventory.Load([]string{fleet.Inventory()}, inventory.Options{})
	must(t, err)
	p.listed = loaded.Clusters[0].Hosts
	p.dialer = NewDialer(Options{SSHConfig: fleet.SSHConfig(), KnownHosts: fleet.KnownHosts()})
	t.Cleanup(p.dialer.Close)
	for _, listed := range p.listed {
		reader := p.dialer.Reader(listed, "")
		host, _ := reader.Probe(t.Context(), op.Needs{})
		reader.Close()
		p.hosts = append(p.hosts, &host)
		// With no time to lapse in, a lock stays ours only until someone else takes it.
		p.changers[host.ID] = p.dialer.Changer(listed, op.Claim{Token: "first", Holder: "first"})
		must(t, p.changers[host.ID].Lock(t.Context()))
	}
	return p
}

func (p *practice) do(host *cluster.Host, o op.Op) (op.Result, error) {
	return p.changers[host.ID].Do(p.t.Context(), o, func(id cluster.HostID) *Changer { return p.changers[id] })
}

func (p *practice) want(host *cluster.Host, o op.Op, change op.Change, wantErr error) op.Result {
	p.t.Helper()
	result, err := p.do(host, o)
	if !errors.Is(err, wantErr) || result.Change != change {
		p.t.Fatalf("%s gives %+v, %v", o.Text(), result, err)
	}
	return result
}

func TestDoTakesAControllerOutAndJoinsItAgain(t *testing.T) {
	p := newPractice(t, lab.Named("a", "b", "c"))
	sponsor := p.hosts[0]
	joiner := p.hosts[2]
	service := op.K0sService(joiner)
	must(t, p.lab.Hosts[0].Lead())

	snapshot := op.Snapshot{Etcd: op.EtcdOn(sponsor), Path: "/var/lib/muster/a.db", DBSize: sponsor.Etcd.Status.DBSize}
	saved := p.want(sponsor, snapshot, op.Harmless, nil)
	kept := p.want(sponsor, snapshot, op.AlreadyDone, nil)
	if kept.Detail != saved.Detail || len(saved.Detail) != len(snapshot.Path+", SHA-256 ")+64 {
		t.Errorf("got %q and %q", saved.Detail, kept.Detail)
	}
	p.want(joiner, op.Stop{Service: service}, op.Changed, nil)
	p.want(sponsor, op.RemoveMember{Etcd: op.EtcdOn(sponsor), ID: joiner.Etcd.Status.MemberID}, op.Changed, nil)
	moved := p.want(joiner, op.SetAside{Paths: []string{joiner.Etcd.DataDir + "/member", "/absent"}}, op.Changed, nil)
	if !strings.HasPrefix(moved.Detail, "kept as "+joiner.Etcd.DataDir+"/member.muster-") {
		t.Errorf("got %q", moved.Detail)
	}
	p.want(joiner, op.AddTokenFile{Service: service, Path: "/etc/k0s/token"}, op.Changed, nil)

	peerURL := func(i int) string { return "https://" + p.lab.Hosts[i].Address + ":2380" }
	routes := []op.Route{{From: joiner.ID, URL: peerURL(0), Listening: true}, {From: sponsor.ID, URL: peerURL(2)}}
	files := op.PeerFiles{From: sponsor.ID, FromDataDir: sponsor.K0s.DataDir, DataDir: joiner.K0s.DataDir}
	p.want(joiner, op.CheckJoin{DataDir: joiner.Etcd.DataDir, Routes: routes, Files: files}, op.Harmless, nil)
	join := op.Join{Service: service, Hostname: "c", TokenFile: "/etc/k0s/token", SponsorK0s: op.K0sOn(sponsor), Files: files}
	join.Routes = []op.Route{{From: sponsor.ID, URL: peerURL(2), Listening: true}}
	p.want(joiner, join, op.Harmless, op.ErrBlocked)
	join.Routes = routes
	join.Sponsor = "unlocked"
	p.want(joiner, join, op.Harmless, op.ErrDeclined)
	join.Sponsor = sponsor.ID
	p.want(joiner, join, op.Changed, nil)
	must(t, p.lab.AwaitReady(p.lab.Hosts[2]))

	p.want(sponsor, op.InvalidateToken{K0s: op.K0sOn(sponsor), Hostname: "c"}, op.Changed, nil)
	if tokens, err := p.lab.Tokens(); err != nil || len(tokens) > 0 {
		t.Errorf("got the tokens %v, %v", tokens, err)
	}
}

func TestDoSaysWhenTheLockIsLost(t *testing.T) {
	p := newPractice(t, lab.Named("a"))
	second := p.dialer.Changer(p.listed[0], op.Claim{Token: "second", Holder: "second", Lapse: time.Minute})
	must(t, second.Lock(t.Context()))
	_, err := p.do(p.hosts[0], op.Restart{Service: op.K0sService(p.hosts[0])})
	held, ok := errors.AsType[*op.HeldError](err)
	if !ok || held.Holder != "second" || len(p.lab.Changes()) > 0 {
		t.Errorf("got %v and the changes %v", err, p.lab.Changes())
	}
}
