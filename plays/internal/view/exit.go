package view

import (
	"fmt"
	"regexp"

	"muster/cluster"
)

// A Cause is why a program exits at every start.
type Cause int

// The causes. A line that fits none of the known ones is quoted, and nothing is guessed.
const (
	NotFailing Cause = iota
	UnknownCause
	NoSpace
	AddressGone
	PortInUse
	BadFlag
	BadCertificate
	DamagedData
)

// causes match the error, and not the operation that failed: "failed to open database" may end in "permission denied". The
// first match wins, so a full disk is never taken for damage, which would have a sound member replaced.
var causes = []struct {
	cause Cause
	line  *regexp.Regexp
}{
	{NoSpace, regexp.MustCompile(`no space left on device|disk quota exceeded|database or disk is full`)},
	{UnknownCause, regexp.MustCompile(`permission denied|read-only file system|input/output error|too many open files|` +
		`cannot allocate memory|out of memory|operation not permitted`)},
	{AddressGone, regexp.MustCompile(`bind: cannot assign requested address`)},
	{PortInUse, regexp.MustCompile(`address already in use`)},
	{BadFlag, regexp.MustCompile(`flag provided but not defined|flag needs an argument|bad flag syntax|unknown (shorthand )?flag|` +
		`invalid (boolean )?(value|argument) .* for |failed to verify flags|is not a valid flag|unexpected error setting up [\w-]+-urls`)},
	{BadCertificate, regexp.MustCompile(`x509: |tls: (failed to|private key|found a certificate)`)},
	{DamagedData, regexp.MustCompile(`failed to find database snapshot file|snapshot file doesn't exist|crc mismatch|` +
		`wal: (file not found|file sequence|snapshot|slice bounds|max entry|conflicting metadata)|WAL, cannot be repaired|failed to repair WAL|` +
		`proto:.*((?i:wire ?type)|wire-format|integer overflow|negative length|end of group)|cannot use none as id|` +
		`(?i:raft log corrupted)|invalid database|checksum error|file size too small|freepages: |already freed|invalid page type|` +
		`Page expected to be|\(in go\.etcd\.io/bbolt|(?i:unmarshal).*: (proto:|unexpected EOF)|has already been bootstrapped|` +
		`database disk image is malformed|file is not a database`)},
}

// CauseOf says why the host's controller fails to start, if it is seen to.
//
// One exit for an unknown reason is no failure yet: a joining etcd ends once if a
// peer has not heard of it, and so does one that a person has killed. A service
// that is stopped may have been mended since, unless its data was at fault.
func CauseOf(h *cluster.Host) Cause {
	exit := h.Vitals.Exit
	if exit.Line == "" || exit.Program == "etcd" && Answers(h) {
		return NotFailing
	}
	cause := UnknownCause
	for _, known := range causes {
		if known.line.MatchString(exit.Line) {
			cause = known.cause
			break
		}
	}
	ofOwnData := exit.Program == "etcd" && h.Etcd.HasData || exit.Program == "kine" && h.K0s.Kine.HasData
	if cause == DamagedData && !ofOwnData {
		cause = UnknownCause
	}
	stopped := h.Service.Init != "" && !h.Service.Active && !h.Service.Failed
	if cause == UnknownCause && !exit.Repeated && exit.ForMemory == "" || stopped && cause != DamagedData {
		return NotFailing
	}
	return cause
}

var rejectedAsNew = regexp.MustCompile(`error validating peerURLs|cannot fetch cluster info from peer urls`)

// CauseOn is [CauseOf], and also sees a member that has lost its log. etcd then tries to join as a new one, and complains only
// of its peers. A member that has never run says the same where it cannot reach them, and has lost nothing.
func (v *View) CauseOn(h *cluster.Host) Cause {
	cause, m := CauseOf(h), v.MemberOn(h)
	if cause == UnknownCause && h.Etcd.NoLog && m != nil && m.Started() && rejectedAsNew.MatchString(h.Vitals.Exit.Line) {
		return DamagedData
	}
	return cause
}

// DescribeExit quotes the line that says why.
func DescribeExit(h *cluster.Host) string {
	exit := h.Vitals.Exit
	switch {
	case exit.ForMemory != "":
		return fmt.Sprintf("%s on %s is killed for lack of memory; %s", exit.Program, NameOf(h), exit.ForMemory)
	case exit.Runs:
		return fmt.Sprintf("%s on %s keeps failing with: %s", exit.Program, NameOf(h), exit.Line)
	case exit.Killed:
		return fmt.Sprintf("%s on %s is ended by SIGKILL, and neither the kernel nor systemd shows a kill for memory", exit.Program, NameOf(h))
	}
	return fmt.Sprintf("%s on %s exits with: %s", exit.Program, NameOf(h), exit.Line)
}

// FailedStart describes the first of the hosts whose start is seen to fail, or is empty. It ignores the run named by before,
// which began before the step.
func (v *View) FailedStart(before cluster.StartID, hosts ...cluster.HostID) string {
	for _, id := range hosts {
		h := v.Host(id)
		if !WasRead(h) || CauseOf(h) == NotFailing {
			continue
		}
		if service := ServiceOf(h); (service.Active || service.Failed) && (before == "" || service.Start != before) {
			return DescribeExit(h)
		}
	}
	return ""
}
