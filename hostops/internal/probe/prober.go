package probe

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"time"

	"github.com/hashicorp/go-hclog"

	"muster/cluster"
	"muster/hostops/internal/etcd"
	"muster/hostops/internal/script"
	"muster/internal/op"
	"muster/inventory"
)

// A Prober reads one host, again and again.
type Prober struct {
	catalog *Catalog
	session *script.Session
	logger  hclog.Logger
	host    inventory.Host
	// named is the distribution according to the inventory, or empty.
	named    cluster.Distribution
	memories map[cluster.Distribution]Memory
	// baseline is from the last probe, and is nil unless a recheck can follow that.
	baseline *baseline
}

// Prober returns a prober that has learnt nothing yet.
func (c *Catalog) Prober(session *script.Session, host inventory.Host, named cluster.Distribution, logger hclog.Logger) *Prober {
	memories := map[cluster.Distribution]Memory{}
	for _, d := range c.distributions {
		if d.NewMemory != nil {
			memories[d.Name] = d.NewMemory(host)
		}
	}
	return &Prober{catalog: c, session: session, logger: logger, host: host, named: named, memories: memories}
}

// maxProbes lets one probe find a unit, the next read the file that it names, and the last ask etcd.
const maxProbes = 3

// Probe sends one command, and another only if the distribution's [Memory] asks for it.
func (p *Prober) Probe(ctx context.Context, needs op.Needs) (cluster.Host, cluster.Listing) {
	p.baseline = nil
	began := time.Now()
	host, found := p.probeOnce(ctx, needs)
	for sent := 1; !needs.EtcdOnly && p.learn(&host, found) && sent < maxProbes; sent++ {
		host, found = p.probeOnce(ctx, needs)
	}
	if host.Failure != nil {
		return host, cluster.Listing{}
	}
	if d, _ := p.catalog.find(host.Distribution); needs.SettingsOf(host.ID) && d.FollowUp != nil {
		d.FollowUp(ctx, p.session, &host, found)
	}
	if dryRunTimedOut(found) {
		p.repeatDryRun(ctx, &host.Vitals)
	}
	if needs.Recheck {
		p.baseline = p.baselineOf(&host, found, began)
	}
	return host, p.catalog.ReadListing(host, found)
}

// repeatDryRun waits for as long as the API server does, since only its answer names a webhook that hangs.
func (p *Prober) repeatDryRun(ctx context.Context, v *cluster.Vitals) {
	job := p.Job(op.Needs{Readiness: true})
	job.Inputs = job.Inputs.With(apiInputs(longDryRun))
	found, _ := p.session.ReadLonger(ctx, 2*longDryRun, job)
	if readDryRun(v, found); dryRunTimedOut(found) {
		v.Serving.Rejection = fmt.Sprint("it gave no answer within ", longDryRun)
	} else if !found.Has("dry-run") {
		v.NotChecked = append(v.NotChecked, "whether writes are admitted, since the dry run was slow and could not be repeated")
	}
}

func (p *Prober) learn(host *cluster.Host, found script.Answers) (again bool) {
	memory := p.memories[host.Distribution]
	return memory != nil && memory.Learn(host, found)
}

// The end of a log is read, up to both of these.
const (
	logLines = 3000
	logBytes = 256 << 10
)

// Job is the one command that reads the host.
func (p *Prober) Job(needs op.Needs) script.Job {
	id := cluster.HostID(p.host.ID())
	inputs := script.Inputs{
		"limit":              strconv.Itoa(p.session.Dialer.CommandSeconds()),
		"repeatable":         script.Yes(true),
		"hostname_only":      script.Yes(p.named == cluster.NoDistribution),
		"find_role":          script.Yes(p.host.MaybeWorker || p.host.Worker),
		"objects":            script.Yes(needs.ObjectsFrom == id),
		"served":             script.Yes(slices.Contains(needs.Served, id)),
		"readiness":          script.Yes(needs.Readiness),
		"paths":              script.Yes(needs.Paths),
		"with_settings":      script.Yes(needs.SettingsOf(id)),
		"maintenance_record": script.MaintenanceRecord,
		"unfinished_record":  script.UnfinishedRecord,
		"evidence":           "",
		"log_lines":          strconv.Itoa(logLines),
		"log_bytes":          strconv.Itoa(logBytes),
	}
	var dryRun time.Duration
	if needs.DryRun {
		dryRun = shortDryRun
	}
	maps.Copy(inputs, apiInputs(dryRun))
	maps.Copy(inputs, p.catalog.detectionInputs(p.named, needs.Expected))
	maps.Copy(inputs, etcd.ProbeInputs())
	for _, memory := range p.memories {
		maps.Copy(inputs, memory.Inputs(needs))
	}
	return script.Job{Inputs: inputs, Gate: p.catalog.survey, Privileged: p.catalog.privileged}
}

func (p *Prober) probeOnce(ctx context.Context, needs op.Needs) (cluster.Host, script.Answers) {
	began := time.Now()
	found, failure := p.session.Read(ctx, p.Job(needs))
	host := cluster.Host{
		ID: cluster.HostID(p.host.ID()), Address: p.host.Address, PrivateAddress: p.host.PrivateAddress,
		Labels: p.host.Labels, Worker: p.host.Worker, Hostname: found.Fact("hostname"), Failure: failure,
	}
	if failure != nil {
		p.logger.Debug("cannot read host", "host", host.ID, "cause", failure.Cause, "error", failure.Message)
		return host, found
	}
	p.catalog.ReadHost(&host, found, Trip{began, time.Now()})
	if etcd.NeedsForward(found) {
		ctx, cancel := context.WithTimeout(ctx, max(time.Second, p.session.Dialer.Timeout-time.Since(began)))
		defer cancel()
		etcd.ReadByForward(ctx, p.session, &host.Etcd, found)
		readEtcdProcess(&host, found)
		if needs.Paths && host.Etcd.Linearizable {
			host.Vitals.Paths = openPathsByForward(ctx, p.session, host.Etcd)
		}
		if slices.Contains(needs.Served, host.ID) && host.Etcd.Linearizable {
			setServed(&host, cluster.CertEtcdServer, expiryByForward(ctx, p.session, host.Etcd.Endpoint))
			setServed(&host, cluster.CertAPIServer, expiryByForward(ctx, p.session, found.Fact("api-url")))
		}
	}
	if slices.Contains(needs.Served, host.ID) && host.K0s.KeepsNoMember() && found["served-api"].Exit != 0 {
		// The host may have no curl.
		setServed(&host, cluster.CertAPIServer, expiryByForward(ctx, p.session, found.Fact("api-url")))
	}
	p.logger.Debug("read host", "host", host.ID, "took", time.Since(began).Round(time.Millisecond))
	return host, found
}

// List asks the Kubernetes API through a host that has been probed.
func (p *Prober) List(ctx context.Context, host cluster.Host) cluster.Listing {
	d, _ := p.catalog.find(host.Distribution)
	if d.ListJob == nil {
		return p.catalog.ReadListing(host, nil)
	}
	job := d.ListJob(&host)
	job.Inputs = job.Inputs.With(script.Inputs{"limit": strconv.Itoa(2 * p.session.Dialer.CommandSeconds())})
	found, failure := p.session.Read(ctx, job)
	if failure != nil {
		return cluster.Listing{Problem: failure.Message}
	}
	return d.ReadListing(host.ID, found)
}

// Evidence reads the host's log and configuration, and returns them redacted, by file name.
func (p *Prober) Evidence(ctx context.Context) (map[string]string, *cluster.Failure) {
	job := p.Job(op.Needs{})
	job.Inputs["evidence"] = script.Yes(true)
	found, failure := p.session.Read(ctx, job)
	d, _ := p.catalog.find(cluster.Distribution(found.Fact("distribution")))
	if failure != nil || d.Evidence == nil {
		return nil, failure
	}
	return d.Evidence(found), nil
}
