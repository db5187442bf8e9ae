package agent

import (
	"cmp"
	"maps"
	"slices"
	"time"

	"muster/cluster"
	"muster/internal/plan"
	"muster/inventory"
	"muster/plays"
)

// Audit is what is wrong with a fleet. Clusters are in the inventory's order.
type Audit struct {
	Header
	CreatedAt time.Time `json:"createdAt"`
	// Shard is set if this is one part of a fleet.
	Shard Shard `json:"shard,omitzero"`
	// MissingShards is set on a merged audit that lacks some of its parts.
	MissingShards []Shard           `json:"missingShards,omitempty"`
	Clusters      []plays.Diagnosis `json:"clusters"`
}

// AuditOptions adjusts NewAudit.
type AuditOptions struct {
	// Targets are the k0s releases that the fleet is to be upgraded through.
	Targets []plays.Target
	Ignores []inventory.Ignore
	// CertWarning is how long before its end a certificate is reported; 30 days unless set.
	CertWarning time.Duration
	// Backups, unless nil, are judged too. Call [Catalog.CheckNewest] first.
	// The newest of each cluster may be BackupMaxAge old; 26 hours unless set.
	Backups      *Catalog
	BackupMaxAge time.Duration
	// BackupsError is why the backups were to be judged, and could not be read.
	BackupsError error
}

// defaultBackupMaxAge lets a nightly backup be two hours late.
const defaultBackupMaxAge = 26 * time.Hour

// NewAudit diagnoses every observed cluster.
func NewAudit(observations *Observations, options AuditOptions) *Audit {
	diagnose := options.diagnoserAt(observations.CreatedAt)
	diagnosed := make([]diagnosedCluster, len(observations.Clusters))
	for i := range observations.Clusters {
		diagnosed[i] = diagnose(&observations.Clusters[i])
	}
	return auditOf(observations, diagnosed)
}

// A diagnosedCluster still lacks the findings that only the whole fleet shows, and the marks of the ignore rules.
type diagnosedCluster struct {
	*plays.Diagnosis
	ignored map[plan.Code]string
}

// diagnoserAt takes the time of the observations. The function that it returns is safe for concurrent use.
func (o AuditOptions) diagnoserAt(observed time.Time) func(*cluster.Observation) diagnosedCluster {
	rules := ignoresInForce(o.Ignores, observed)
	return func(obs *cluster.Observation) diagnosedCluster {
		ignored := rules.codesFor(obs)
		criteria := plays.Criteria{Targets: o.Targets, CertWarning: o.CertWarning, Accepted: slices.Collect(maps.Keys(ignored))}
		if o.Backups != nil {
			found := slices.DeleteFunc(slices.Clone(o.Backups.of(obs.Name)), func(b StoredBackup) bool { return b.isFromTheFuture() })
			criteria.Backups = &plan.Backups{Found: asBackups(found), Now: observed, MaxAge: cmp.Or(o.BackupMaxAge, defaultBackupMaxAge)}
		}
		d := criteria.Diagnose(obs)
		if o.BackupsError != nil {
			d.Complete, d.Gaps = false, append(d.Gaps, "its backups: "+o.BackupsError.Error())
		}
		return diagnosedCluster{&d, ignored}
	}
}

// auditOf takes only the time and the shard from the observations.
func auditOf(observations *Observations, diagnosed []diagnosedCluster) *Audit {
	audit := &Audit{
		Header: header(KindAudit), CreatedAt: observations.CreatedAt, Shard: observations.Shard,
		Clusters: make([]plays.Diagnosis, len(diagnosed)),
	}
	for i, c := range diagnosed {
		audit.Clusters[i] = *c.Diagnosis
	}
	plays.MarkSharedHosts(audit.Clusters)
	for i, c := range audit.Clusters {
		for k, f := range c.Findings {
			c.Findings[k].Ignored = diagnosed[i].ignored[f.Code]
		}
	}
	return audit
}

// Fails reports whether any finding fails at that severity.
func (a *Audit) Fails(severity plan.Severity) bool {
	return slices.ContainsFunc(a.Clusters, func(c plays.Diagnosis) bool { return fails(c.Findings, severity) })
}

func fails(findings []plan.Finding, severity plan.Severity) bool {
	return slices.ContainsFunc(findings, func(f plan.Finding) bool { return f.Fails(severity) })
}

// Complete reports whether every host and source was seen, but for the hosts that an ignore rule lets be unreachable.
func (a *Audit) Complete() bool {
	return len(a.MissingShards) == 0 && !slices.ContainsFunc(a.Clusters, plays.Diagnosis.Incomplete)
}
