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
	audit := &Audit{
		Header: header(KindAudit), CreatedAt: observations.CreatedAt, Shard: observations.Shard,
		Clusters: make([]plays.Diagnosis, len(observations.Clusters)),
	}
	criteria := plays.Criteria{Targets: options.Targets, CertWarning: options.CertWarning}
	ignored := ignoredIn(observations, options.Ignores)
	for i := range observations.Clusters {
		if options.Backups != nil {
			found := slices.Clone(options.Backups.of(observations.Clusters[i].Name))
			found = slices.DeleteFunc(found, func(b StoredBackup) bool { return b.isFromTheFuture() })
			criteria.Backups = &plan.Backups{
				Found: asBackups(found),
				Now:   observations.CreatedAt, MaxAge: cmp.Or(options.BackupMaxAge, defaultBackupMaxAge),
			}
		}
		criteria.Accepted = slices.Collect(maps.Keys(ignored[i]))
		audit.Clusters[i] = criteria.Diagnose(&observations.Clusters[i])
		if d := &audit.Clusters[i]; options.BackupsError != nil {
			d.Complete, d.Gaps = false, append(d.Gaps, "its backups: "+options.BackupsError.Error())
		}
	}
	plays.MarkSharedHosts(audit.Clusters)
	for i, c := range audit.Clusters {
		for k, f := range c.Findings {
			c.Findings[k].Ignored = ignored[i][f.Code]
		}
	}
	return audit
}

// ignoredIn gives, for each cluster, the codes that a rule in force accepts there, with its reason.
func ignoredIn(observations *Observations, rules []inventory.Ignore) []map[plan.Code]string {
	ignored := make([]map[plan.Code]string, len(observations.Clusters))
	for _, rule := range rules {
		match, err := rule.Compile()
		if expired := !rule.Until.IsZero() && !observations.CreatedAt.Before(rule.Until.AddDate(0, 0, 1)); expired || err != nil {
			continue
		}
		for i := range observations.Clusters {
			if !selects(match, &observations.Clusters[i]) {
				continue
			}
			if ignored[i] == nil {
				ignored[i] = map[plan.Code]string{}
			}
			ignored[i][plan.Code(rule.Code)] = cmp.Or(rule.Reason, "no reason given")
		}
	}
	return ignored
}

func acceptedIn(observations *Observations, rules []inventory.Ignore) map[cluster.Name][]plan.Code {
	accepted := map[cluster.Name][]plan.Code{}
	for i, ignored := range ignoredIn(observations, rules) {
		accepted[observations.Clusters[i].Name] = slices.Sorted(maps.Keys(ignored))
	}
	return accepted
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
