package plays

import (
	"cmp"
	"slices"
	"time"

	"muster/cluster"
	"muster/internal/plan"
	"muster/plays/internal/engine"
	"muster/plays/internal/etcd"
	"muster/plays/internal/view"
)

// Verdict sums up a member: the code of its worst finding, or one of the two
// values below.
type Verdict string

// The verdicts of a member with no finding.
const (
	VerdictHealthy Verdict = "healthy"
	VerdictUnknown Verdict = "unknown"
)

// Diagnosis is the audit of one cluster. Its numbers are nil where unknown.
type Diagnosis struct {
	Name         cluster.Name         `json:"name"`
	Labels       map[string]string    `json:"labels,omitempty"`
	Distribution cluster.Distribution `json:"distribution,omitempty"`
	// ExternalEtcd is set if the cluster's etcd runs on hosts that were not read.
	ExternalEtcd bool `json:"externalEtcd,omitempty"`
	// EtcdHosts are those hosts, which a repair needs. They are set if the etcd was audited through its endpoints.
	EtcdHosts []string `json:"etcdHosts,omitempty"`
	// Complete is false if some host or source could not be seen; Gaps says which.
	Complete bool     `json:"complete"`
	Gaps     []string `json:"gaps,omitempty"`
	// UnreachableGaps are those of Gaps that follow from a host-unreachable finding.
	UnreachableGaps []string `json:"unreachableGaps,omitempty"`
	// NotChecked says which checks a host lacks the means for. That does not make an audit incomplete.
	NotChecked []string `json:"notChecked,omitempty"`
	// RefusesWrites is set while etcd has an alarm, however healthy its voters are.
	RefusesWrites bool `json:"refusesWrites,omitempty"`
	Voters        *int `json:"voters"`
	HealthyVoters *int `json:"healthyVoters"`
	Quorum        *int `json:"quorum"`
	// Tolerates is how many more voters may fail; 0 if quorum is lost already.
	Tolerates *int `json:"tolerates"`
	// Targets are the versions that it was judged for, the lowest first. Without any, Upgrade is empty.
	Targets []string  `json:"targets,omitempty"`
	Upgrade Readiness `json:"upgrade,omitempty"`
	// UpgradeNote says why Upgrade is unknown, or what else there is to know of it.
	UpgradeNote string `json:"upgradeNote,omitempty"`
	// Backup is set if the cluster's backups were judged.
	Backup *BackupReport `json:"backup,omitempty"`

	Hosts   []HostReport   `json:"hosts"`
	Members []MemberReport `json:"members"`
	// Findings are ordered worst first.
	Findings []plan.Finding `json:"findings"`
}

// BackupReport is the newest good backup of a cluster. It is empty if there is none.
type BackupReport struct {
	File string    `json:"file,omitempty"`
	Time time.Time `json:"time,omitzero"`
}

// OnlyUnreachable reports whether every gap follows from a host that could not be read.
func (d Diagnosis) OnlyUnreachable() bool { return len(d.Gaps) == len(d.UnreachableGaps) }

// Incomplete reports whether something was not seen that no ignore rule accepts.
func (d Diagnosis) Incomplete() bool {
	accepted := func(f plan.Finding) bool { return f.Code == plan.HostUnreachable && f.Ignored != "" }
	return !d.Complete && (!d.OnlyUnreachable() || !slices.ContainsFunc(d.Findings, accepted))
}

// HostReport is a host's line in an audit.
type HostReport struct {
	ID       cluster.HostID    `json:"id"`
	Address  string            `json:"address"`
	Labels   map[string]string `json:"labels,omitempty"`
	Hostname string            `json:"hostname"`
	Version  string            `json:"version"`
	Error    string            `json:"error"`
	// Instance is the same wherever one machine is listed, in any cluster.
	Instance cluster.Instance `json:"instance,omitempty"`
	// SameAs is the earlier entry of this cluster that leads to the same machine.
	SameAs cluster.HostID `json:"sameAs,omitempty"`
	// Worker is set on a host that is no controller.
	Worker bool `json:"worker,omitempty"`
	// WantedName is the name that a controller should have: valid, in lower case, and no other's.
	WantedName string `json:"wantedName,omitempty"`
	// Certificates are the host's leaves and CAs, and FileSystems those under its etcd.
	Certificates []cluster.Certificate `json:"certificates,omitempty"`
	FileSystems  []cluster.FileSystem  `json:"fileSystems,omitempty"`
	// Kine is set on a controller that runs on it.
	Kine cluster.KineStore `json:"kine,omitzero"`
}

// MemberReport is a member's line in an audit.
type MemberReport struct {
	ID      cluster.MemberID `json:"id"`
	Name    string           `json:"name"`
	PeerURL string           `json:"peerURL"`
	Host    cluster.HostID   `json:"host,omitempty"`
	Learner bool             `json:"learner"`
	Leader  bool             `json:"leader"`
	Health  cluster.Health   `json:"health"`
	Verdict Verdict          `json:"verdict"`
	// Object is the name of the EtcdMember that holds its ID or, failing that, has its name.
	Object string `json:"object,omitempty"`
	// These are in bytes, and 0 where unknown.
	DBSize      int64 `json:"dbSize,omitempty,string"`
	DBSizeInUse int64 `json:"dbSizeInUse,omitempty,string"`
	DBQuota     int64 `json:"dbQuota,omitempty,string"`
}

// Criteria say what a cluster is judged by. The zero value is usable.
type Criteria struct {
	// Targets are the k0s releases that the cluster is to be upgraded through, in any order.
	Targets []Target
	// Accepted are the findings that are not to block an upgrade.
	Accepted []plan.Code
	// CertWarning is how long before its end a certificate is reported; 30 days unless set.
	CertWarning time.Duration
	// If Backups is set, the age of the cluster's backups is checked.
	Backups *plan.Backups
}

// Diagnose finds what is wrong with a cluster. The severity of a mixed-case name depends on the targets if there are
// any, and otherwise on the versions that the controllers run.
func (c Criteria) Diagnose(obs *cluster.Observation) Diagnosis {
	s := distributions.StateOf(obs)
	s.Targets = UpgradePath(c.Targets)
	s.CertWarning = cmp.Or(c.CertWarning, s.CertWarning)
	s.Backups = c.Backups
	found := s.Findings()
	d := Diagnosis{
		Name: obs.Name, Labels: obs.Labels, Distribution: controlPlaneOf(s), Gaps: s.Gaps(),
		Hosts: make([]HostReport, 0, len(obs.Hosts)), Members: make([]MemberReport, 0, len(s.Members)), Findings: s.Advise(found...),
	}
	d.UnreachableGaps = s.UnreachableGaps()
	d.RefusesWrites = len(s.Alarms) > 0
	for _, h := range s.Examined() {
		notChecked := h.Vitals.NotChecked
		d.Gaps = append(d.Gaps, servingGaps(s, h)...)
		if slices.ContainsFunc(h.Vitals.Paths, func(p cluster.PeerPath) bool { return p.State == cluster.PathUnknown }) {
			notChecked = append(slices.Clip(notChecked), "new connections to its peers, since neither curl nor an SSH forward could make one")
		}
		for _, what := range notChecked {
			d.NotChecked = append(d.NotChecked, "on "+view.NameOf(h)+", "+what)
		}
	}
	if etcd.ExpectsBackup(s) {
		newest, _ := etcd.NewestBackups(s)
		d.Backup = &BackupReport{File: newest.File, Time: newest.Time}
		d.Gaps = append(d.Gaps, etcd.BackupGaps(s)...)
	}
	addExternal(&d, obs)
	d.Complete = len(d.Gaps) == 0
	d.ExternalEtcd = len(s.DataHosts) == 0 && slices.ContainsFunc(s.Controllers(), view.UsesExternalEtcd)
	c.judgeUpgrade(s, &d)
	wanted := etcd.WantedNames(s)
	for i := range obs.Hosts {
		report := reportHost(s, &obs.Hosts[i])
		report.WantedName = wanted[report.ID]
		d.Hosts = append(d.Hosts, report)
	}
	d.addMembers(s, found)
	return d
}

func (d *Diagnosis) addMembers(s *engine.State, found []*engine.Found) {
	for _, m := range s.Members {
		d.Members = append(d.Members, reportMember(s, m, found))
	}
	if t := s.Tally(); t.Voters > 0 {
		d.Voters = new(t.Voters)
		d.HealthyVoters = new(t.Healthy)
		d.Quorum = new(t.Quorum())
		if s.MarginKnown() {
			d.Tolerates = new(max(t.Margin(), 0))
		}
	}
}

// controlPlaneOf returns the cluster's distribution. If it has none that muster audits, that may be k3s or RKE2.
func controlPlaneOf(s *engine.State) cluster.Distribution {
	name := s.View.Distribution()
	hosts := s.Controllers()
	if i := slices.IndexFunc(hosts, s.IsUnaudited); i >= 0 && name == cluster.NoDistribution {
		return hosts[i].Unaudited
	}
	return name
}

func reportHost(s *engine.State, h *cluster.Host) HostReport {
	report := HostReport{
		ID: h.ID, Address: h.Address, Labels: h.Labels, Hostname: h.Hostname, Instance: h.Instance, SameAs: s.SameAs(h.ID),
		Version:      cmp.Or(h.K0s.Version, h.K0s.DiskVersion, h.Pod.Version),
		Worker:       h.Worker,
		Certificates: h.Vitals.Certificates, FileSystems: h.Vitals.FileSystems, Kine: h.K0s.Kine,
	}
	if h.Distribution == cluster.PlainEtcd {
		report.Version = h.Etcd.Status.Version
	}
	if h.Failure != nil {
		report.Error = h.Failure.Error()
	}
	return report
}

func reportMember(s *engine.State, m *view.Member, found []*engine.Found) MemberReport {
	report := MemberReport{
		ID: m.ID, Name: m.Name, PeerURL: m.PeerURL(), Learner: m.Learner,
		Leader: m.ID == s.Leader, Health: m.Health, Verdict: verdictOn(s, m, found),
	}
	if o, own := s.OwnObject(m); own {
		report.Object = o.Name
	} else if i := slices.IndexFunc(s.Objects(), func(o cluster.Object) bool { return o.MemberID == m.ID }); i >= 0 {
		report.Object = s.Objects()[i].Name
	} else if o, exists := s.Object(m.ObjectName()); exists {
		report.Object = o.Name
	}
	if m.Host != nil {
		report.Host = m.Host.ID
		if status := m.Host.Etcd.Status; status.DBSizeInUse > 0 {
			report.DBSize = status.DBSize
			report.DBSizeInUse = status.DBSizeInUse
			report.DBQuota = status.DBQuota
		}
	}
	return report
}

// verdictOn picks from the findings, which are sorted. A present fault comes before a latent one, whatever the severity.
func verdictOn(s *engine.State, m *view.Member, found []*engine.Found) Verdict {
	verdict := VerdictHealthy
	for _, f := range found {
		switch {
		case f.MemberID != m.ID || f.Code == plan.HostUnreachable:
		case !f.Check.Latent || f.Explains:
			return Verdict(f.Code)
		case verdict == VerdictHealthy && f.Severity != plan.Info:
			verdict = Verdict(f.Code)
		}
	}
	switch {
	case m.Health == cluster.Unhealthy && s.QuorumLost():
		return Verdict(plan.NoQuorum)
	case !m.IsHealthy() || !s.APIAnswered():
		return VerdictUnknown
	}
	return verdict
}
