package report

import (
	"io"
	"math"
	"strconv"
	"sync"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/common/expfmt"

	"muster/agent"
	"muster/cluster"
	"muster/internal/plan"
	"muster/plays"
)

func describe(name, help string, labels ...string) *prometheus.Desc {
	return prometheus.NewDesc("muster_"+name, help, labels, nil)
}

// Alerts are written against these names and labels, so they never change.
var (
	auditTime     = describe("audit_timestamp_seconds", "When the audit began.")
	missingShards = describe("audit_missing_shards", "Shards that a merged audit lacks.")
	complete      = describe("cluster_complete", "1 if every host and source of the cluster was seen.", "cluster")
	voterCount    = describe("cluster_voters", "Voting members. Absent if unknown.", "cluster")
	healthyVoters = describe("cluster_healthy_voters", "Voters seen to be healthy. Absent if unknown.", "cluster")
	quorum        = describe("cluster_quorum", "Votes that a decision needs. Absent if unknown.", "cluster")
	tolerates     = describe("cluster_tolerated_failures", "Further voters that may fail. Absent if unknown.", "cluster")
	upgradeReady  = describe("cluster_upgrade_ready", "1 if ready for the target version, 0 if blocked. Absent if unknown.", "cluster")
	findings      = describe("findings", "Findings of one code.", "cluster", "code", "severity", "ignored")
	backupAge     = describe("backup_age_seconds", "Age of the newest good backup as the audit began. +Inf if there is none.", "cluster")
	hostUp        = describe("host_up", "1 if the host could be read.", "cluster", "host")

	certExpiry = describe("certificate_expiry_timestamp_seconds", "When the host's first leaf, or first CA, ends.", "cluster", "host", "kind")
	diskSize   = describe("disk_size_bytes", "Size of a file system under etcd.", "cluster", "host", "mount")
	diskFree   = describe("disk_free_bytes", "Free space of a file system under etcd.", "cluster", "host", "mount")
	dbSize     = describe("db_size_bytes", "Size of a member's database file.", "cluster", "member")
	dbInUse    = describe("db_in_use_bytes", "The part of a member's database that is in use.", "cluster", "member")
	dbQuota    = describe("db_quota_bytes", "The size at which a member raises NOSPACE. Absent if unknown.", "cluster", "member")
	kineSize   = describe("kine_db_size_bytes", "Size of kine's SQLite file.", "cluster", "host")
	kineFree   = describe("kine_db_free_bytes", "The part of kine's SQLite file that is free pages.", "cluster", "host")
	kineWAL    = describe("kine_wal_size_bytes", "Size of the write-ahead log of kine's SQLite file.", "cluster", "host")

	drillTime   = describe("drill_timestamp_seconds", "When the restore drill began.")
	drillPassed = describe("drill_passed", "1 if every backup of the cluster that the drill took has passed.", "cluster")

	rounds      = describe("watch_rounds_total", "Audits finished.")
	roundTime   = describe("watch_round_duration_seconds", "How long the last audit took.")
	inventoryOK = describe("watch_inventory_ok", "0 while an older inventory is in use because the present one is faulty.")
	backupsOK   = describe("watch_backups_ok", "0 while the place of --backups cannot be read. Absent before the first round.")
	repairs     = describe("watch_repairs_total", "Repairs of a cluster, by outcome.", "outcome")
	givenUp     = describe("watch_hosts_given_up", "Hosts that one restart did not cure.")
)

func gauge(out chan<- prometheus.Metric, desc *prometheus.Desc, value float64, labels ...string) {
	out <- prometheus.MustNewConstMetric(desc, prometheus.GaugeValue, value, labels...)
}

func oneIf(b bool) float64 {
	if b {
		return 1
	}
	return 0
}

func collectAudit(out chan<- prometheus.Metric, audit *agent.Audit) {
	gauge(out, auditTime, float64(audit.CreatedAt.Unix()))
	gauge(out, missingShards, float64(len(audit.MissingShards)))
	for _, c := range audit.Clusters {
		name := cluster.Printable(string(c.Name))
		gauge(out, complete, oneIf(c.Complete), name)
		if verdictOf(c) != plays.UpgradeIsUnknown {
			gauge(out, upgradeReady, oneIf(c.Upgrade == plays.UpgradeIsReady), name)
		}
		if backup := c.Backup; backup != nil && backup.Time.IsZero() {
			gauge(out, backupAge, math.Inf(1), name)
		} else if backup != nil {
			gauge(out, backupAge, max(0, audit.CreatedAt.Sub(backup.Time).Seconds()), name)
		}
		for desc, n := range map[*prometheus.Desc]*int{voterCount: c.Voters, healthyVoters: c.HealthyVoters,
			quorum: c.Quorum, tolerates: c.Tolerates} {
			if n != nil {
				gauge(out, desc, float64(*n), name)
			}
		}
		type kind struct {
			code     plan.Code
			severity plan.Severity
			ignored  bool
		}
		counts := map[kind]float64{}
		for _, f := range c.Findings {
			counts[kind{f.Code, f.Severity, f.Ignored != ""}]++
		}
		for k, n := range counts {
			gauge(out, findings, n, name, cluster.Printable(string(k.code)),
				cluster.Printable(string(k.severity)), strconv.FormatBool(k.ignored))
		}
		for _, h := range c.Hosts {
			gauge(out, hostUp, oneIf(h.Error == ""), name, cluster.Printable(string(h.ID)))
			collectVitals(out, name, h)
		}
		for _, m := range c.Members {
			for desc, bytes := range map[*prometheus.Desc]int64{dbSize: m.DBSize, dbInUse: m.DBSizeInUse, dbQuota: m.DBQuota} {
				if bytes > 0 {
					gauge(out, desc, float64(bytes), name, m.ID.String())
				}
			}
		}
	}
}

// collectVitals sends a host's disk space, and the earliest expiry among its leaf certificates and among its CAs.
// A series for each certificate would be fourteen for every host.
func collectVitals(out chan<- prometheus.Metric, name string, h plays.HostReport) {
	host := cluster.Printable(string(h.ID))
	if kine := h.Kine; kine.HasData {
		gauge(out, kineSize, float64(kine.Size), name, host)
		gauge(out, kineFree, float64(kine.Free), name, host)
		gauge(out, kineWAL, float64(kine.WALSize), name, host)
	}
	firstEnd := map[string]int64{}
	for _, c := range h.Certificates {
		kind := "leaf"
		if c.Use == cluster.CertCA {
			kind = "ca"
		}
		if end, known := firstEnd[kind]; !known || c.NotAfter.Unix() < end {
			firstEnd[kind] = c.NotAfter.Unix()
		}
	}
	for kind, end := range firstEnd {
		gauge(out, certExpiry, float64(end), name, host, kind)
	}
	for _, fs := range h.FileSystems {
		gauge(out, diskSize, float64(fs.Size), name, host, cluster.Printable(fs.Mount))
		gauge(out, diskFree, float64(fs.Free), name, host, cluster.Printable(fs.Mount))
	}
}

func writeMetrics(w io.Writer, collect prometheus.CollectorFunc) error {
	registry := prometheus.NewRegistry()
	registry.MustRegister(collect)
	families, err := registry.Gather()
	for i := 0; err == nil && i < len(families); i++ {
		_, err = expfmt.MetricFamilyToText(w, families[i])
	}
	return err
}

// WatchMetrics is a Prometheus collector of a watch's latest round. A series
// ends when its cluster or finding does.
type WatchMetrics struct {
	mu       sync.Mutex
	round    agent.Round
	outcomes map[plan.Outcome]int
}

// Record makes round the latest one, and counts its repair if it has one.
func (m *WatchMetrics) Record(round agent.Round) {
	m.mu.Lock()
	defer m.mu.Unlock()
	m.round = round
	if m.outcomes == nil {
		m.outcomes = map[plan.Outcome]int{}
	}
	if round.Repair != nil {
		m.outcomes[round.Repair.Clusters[0].Outcome]++
	}
}

// Describe sends nothing, since the series come and go.
func (*WatchMetrics) Describe(chan<- *prometheus.Desc) {}

// Collect sends the metrics.
func (m *WatchMetrics) Collect(out chan<- prometheus.Metric) {
	m.mu.Lock()
	defer m.mu.Unlock()
	out <- prometheus.MustNewConstMetric(rounds, prometheus.CounterValue, float64(m.round.Number))
	for _, outcome := range []plan.Outcome{plan.Applied, plan.Unchanged, plan.Refused, plan.Unreachable, plan.Stopped} {
		out <- prometheus.MustNewConstMetric(repairs, prometheus.CounterValue, float64(m.outcomes[outcome]), string(outcome))
	}
	gauge(out, inventoryOK, oneIf(m.round.LoadError == nil))
	uncured := 0
	for _, hosts := range m.round.GivenUpOn {
		uncured += len(hosts)
	}
	gauge(out, givenUp, float64(uncured))
	if m.round.Audit != nil {
		gauge(out, backupsOK, oneIf(m.round.BackupsError == nil))
		gauge(out, roundTime, m.round.Took.Seconds())
		collectAudit(out, m.round.Audit)
	}
}
