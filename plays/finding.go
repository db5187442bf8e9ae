package plays

import (
	"fmt"
	"slices"
	"strings"

	"al.essio.dev/pkg/shellescape"

	"muster/cluster"
)

// Code names a kind of finding. Scripts match on it, so it never changes.
type Code string

// The finding codes. [Explanations] says what each one means.
const (
	CRStatusNeverWritten Code = "cr-status-never-written"
	CRStatusStale        Code = "cr-status-stale"
	CorruptedRemoval     Code = "corrupted-removal"
	LeavePending         Code = "leave-pending"
	CRMissing            Code = "cr-missing"
	CRIDMismatch         Code = "cr-id-mismatch"
	CROrphaned           Code = "cr-orphaned"
	CRDuplicate          Code = "cr-duplicate"
	MemberDown           Code = "member-down"
	MemberGhost          Code = "member-ghost"
	MemberUnstarted      Code = "member-unstarted"
	MemberNotInInventory Code = "member-not-in-inventory"
	LearnerStuck         Code = "learner-stuck"
	RemovedMemberRunning Code = "removed-member-running"
	HostNotAMember       Code = "host-not-a-member"
	NoQuorum             Code = "no-quorum"
	SplitCluster         Code = "split-cluster"
	EtcdAlarm            Code = "etcd-alarm"
	APIUnavailable       Code = "api-unavailable"
	NoFaultTolerance     Code = "no-fault-tolerance"
	HostnameMixedCase    Code = "hostname-mixed-case"
	HostnameInvalid      Code = "hostname-invalid"
	HostnameDuplicate    Code = "hostname-duplicate"
	HostnameDrift        Code = "hostname-drift"
	PeerAddressDrift     Code = "peer-address-drift"
	ManagerCountEven     Code = "manager-count-even"
	HostUnreachable      Code = "host-unreachable"
	HostListedTwice      Code = "host-listed-twice"
	ConfigInvalid        Code = "config-invalid"

	MachineConfigDegraded       Code = "machine-config-degraded"
	MachineConfigDesiredMissing Code = "machine-config-desired-missing"
	QuorumGuardOff              Code = "quorum-guard-off"
)

// Severity is how much a finding matters.
type Severity string

// The severities, mildest first.
const (
	Info     Severity = "info"
	Warning  Severity = "warning"
	Critical Severity = "critical"
)

// Rank orders severities: 1 for Info up to 3 for Critical, 0 for anything else.
func (s Severity) Rank() int { return slices.Index([]Severity{Info, Warning, Critical}, s) + 1 }

// Finding is one thing that is wrong.
type Finding struct {
	Code     Code     `json:"code"`
	Severity Severity `json:"severity"`
	// Subject names the member, object, host or cluster at fault.
	Subject string `json:"subject"`
	Message string `json:"message"`
	Remedy  string `json:"remedy"`
	// Command is the muster command that cures it, less the inventory flags.
	Command string `json:"command,omitempty"`
	// MKEVerdict is what mkectl calls the same state.
	MKEVerdict string           `json:"mkeVerdict,omitempty"`
	MemberID   cluster.MemberID `json:"memberID,omitempty"`
	Host       cluster.HostID   `json:"host,omitempty"`
	// Ignored is the reason given by the inventory's ignore rule, if one applies.
	Ignored string `json:"ignored,omitempty"`
}

// Fails reports whether the finding is at least that severe. An ignored one
// never is, nor an unreachable host: that makes an audit incomplete instead.
// What is no severity fails nothing.
func (f Finding) Fails(severity Severity) bool {
	return f.Ignored == "" && f.Code != HostUnreachable && severity.Rank() > 0 && f.Severity.Rank() >= severity.Rank()
}

// finding starts a finding with the catalogue's severity and cure.
func (r *roll) finding(code Code, subject, message string) Finding {
	e := r.explain(code)
	f := Finding{Code: code, Severity: e.Severity, Subject: subject, Message: message, Remedy: e.Cure, MKEVerdict: e.MKEVerdict}
	if e.Play != "" && (e.Play != Rejoin || r.runs(Rejoin) && len(r.members) > 1) {
		f.Command = r.command(e.Play)
	}
	return f
}

func (r *roll) memberFinding(code Code, m *member, message string) Finding {
	f := r.finding(code, m.String(), message)
	f.MemberID = m.ID
	if m.host != nil {
		f.Host = m.host.ID
	}
	if f.Command != "" && r.explain(code).Play.TakesMember() {
		f.Command += " --member " + m.ID.String()
	}
	return f
}

func (r *roll) hostFinding(code Code, h *cluster.Host, message string) Finding {
	f := r.finding(code, string(h.ID), message)
	f.Host = h.ID
	if m := r.memberOn(h); m != nil {
		f.MemberID = m.ID
	}
	if h.Distribution == cluster.NoDistribution {
		f.Command = ""
	} else if f.Command != "" && r.explain(code).Play == Rejoin {
		f.Command = r.rejoinCommand(h)
	}
	return f
}

func (r *roll) command(play Play) string {
	return fmt.Sprintf("muster run %s --cluster %s", play, shellescape.Quote(string(r.obs.Name)))
}

func (r *roll) rejoinCommand(h *cluster.Host) string {
	return r.command(Rejoin) + " --member " + shellescape.Quote(string(h.ID))
}

// count writes "1 voter" or "2 voters".
func count(n int, noun string) string {
	if n == 1 {
		return "1 " + noun
	}
	return fmt.Sprintf("%d %ss", n, noun)
}

// nameOf gives the hostname with the inventory's address, since hostnames may repeat.
func nameOf(h *cluster.Host) string {
	if h.Hostname == "" || h.Hostname == string(h.ID) {
		return string(h.ID)
	}
	return fmt.Sprintf("%s (%s)", h.Hostname, h.ID)
}

func hostList(hosts []*cluster.Host) string {
	names := make([]string, len(hosts))
	for i, h := range hosts {
		names[i] = string(h.ID)
	}
	slices.Sort(names)
	return strings.Join(names, ", ")
}
