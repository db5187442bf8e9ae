package agent

import (
	"cmp"
	"slices"
	"time"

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
	// TargetVersion is the k0s release that the fleet is to run, if known.
	TargetVersion plays.Version
	Ignores       []inventory.Ignore
	// CertWarning is how long before its end a certificate is reported; 30 days unless set.
	CertWarning time.Duration
}

// NewAudit diagnoses every observed cluster.
func NewAudit(observations *Observations, options AuditOptions) *Audit {
	audit := &Audit{
		Header: header(KindAudit), CreatedAt: observations.CreatedAt, Shard: observations.Shard,
		Clusters: make([]plays.Diagnosis, len(observations.Clusters)),
	}
	criteria := plays.Criteria{Target: options.TargetVersion, CertWarning: options.CertWarning}
	for i := range observations.Clusters {
		audit.Clusters[i] = criteria.Diagnose(&observations.Clusters[i])
	}
	plays.MarkSharedHosts(audit.Clusters)
	for _, rule := range options.Ignores {
		match, err := rule.Compile()
		if expired := !rule.Until.IsZero() && !audit.CreatedAt.Before(rule.Until.AddDate(0, 0, 1)); expired || err != nil {
			continue
		}
		for i, c := range audit.Clusters {
			for k, f := range c.Findings {
				if string(f.Code) == rule.Code && selects(match, &observations.Clusters[i]) {
					c.Findings[k].Ignored = cmp.Or(rule.Reason, "no reason given")
				}
			}
		}
	}
	return audit
}

// Fails reports whether any finding fails at that severity.
func (a *Audit) Fails(severity plays.Severity) bool {
	return slices.ContainsFunc(a.Clusters, func(c plays.Diagnosis) bool { return fails(c.Findings, severity) })
}

func fails(findings []plays.Finding, severity plays.Severity) bool {
	return slices.ContainsFunc(findings, func(f plays.Finding) bool { return f.Fails(severity) })
}

// Complete reports whether every host and source was seen.
func (a *Audit) Complete() bool {
	return len(a.MissingShards) == 0 && !slices.ContainsFunc(a.Clusters, func(c plays.Diagnosis) bool { return !c.Complete })
}
