package plan

import (
	"slices"
	"time"

	"muster/cluster"
)

// Code names a kind of finding. Scripts match on it, so it never changes.
type Code string

// The codes that packages outside plays act on. Every other code is declared beside its check.
const (
	// HostUnreachable is the one finding that makes an audit incomplete, and never fails it.
	HostUnreachable   Code = "host-unreachable"
	HostnameMixedCase Code = "hostname-mixed-case"
	ControllerDown    Code = "controller-down"
	MemberDown        Code = "member-down"
	NoQuorum          Code = "no-quorum"
	SplitCluster      Code = "split-cluster"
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
	// Reason tells apart the kinds of finding that have one code, in words that are the same for every cluster.
	// upgrade-blocked, controllers-differ and storage-changed have one.
	Reason string `json:"reason,omitempty"`
	// Subject names the member, object, host or cluster at fault.
	Subject string `json:"subject"`
	Message string `json:"message"`
	Remedy  string `json:"remedy"`
	// Command is the muster command that cures it, less the inventory flags.
	Command string `json:"command,omitempty"`
	// After is the code of a finding that must be cured before this one.
	After Code `json:"after,omitempty"`
	// MKEVerdict is what mkectl calls the same state.
	MKEVerdict string           `json:"mkeVerdict,omitempty"`
	MemberID   cluster.MemberID `json:"memberID,omitempty"`
	Host       cluster.HostID   `json:"host,omitempty"`
	// Ignored is the reason given by the inventory's ignore rule, if one applies.
	Ignored string `json:"ignored,omitempty"`
}

// Fails reports whether the finding is at least that severe. It is false if severity is not a valid one.
// An ignored finding never fails. Nor does an unreachable host, which makes an audit incomplete instead.
func (f Finding) Fails(severity Severity) bool {
	return f.Ignored == "" && f.Code != HostUnreachable && severity.Rank() > 0 && f.Severity.Rank() >= severity.Rank()
}

// Explanation says what a finding means and how it is cured.
type Explanation struct {
	Code Code `json:"code"`
	// Severity is the usual one; Meaning says where it differs.
	Severity Severity `json:"severity"`
	Summary  string   `json:"summary"`
	Meaning  string   `json:"meaning"`
	Cure     string   `json:"cure"`
	// Play is the one that cures it, if any does.
	Play       Play   `json:"play,omitempty"`
	MKEVerdict string `json:"mkeVerdict,omitempty"`
}

// TroubledNode is an OpenShift node whose machine config must be read in full.
type TroubledNode struct {
	Node cluster.Node
	// Host is empty if muster has not read the node's host.
	Host cluster.HostID
}

// Backups lists the backups that were found under a cluster's name. At the time Now, the newest may be MaxAge old.
type Backups struct {
	Found  []Backup
	Now    time.Time
	MaxAge time.Duration
}

// Backup says when a backup was taken, under which CA, and of which kube-system.
type Backup struct {
	// File is its path.
	File      string
	Encrypted bool
	Time      time.Time
	CA        cluster.Fingerprint
	Origin    cluster.UID
	// OriginHash is as in [cluster.Etcd].
	OriginHash cluster.Digest
	// Altered is the name of the file, if that no longer matches its record.
	Altered string
}
