package plan

// RefusalCode names a guard. Scripts match on it, so it never changes.
type RefusalCode string

// The reasons to refuse.
const (
	RefusedQuorum       RefusalCode = "quorum"
	RefusedOutage       RefusalCode = "outage-not-allowed"
	RefusedLastMember   RefusalCode = "last-member"
	RefusedLeave        RefusalCode = "leave-pending"
	RefusedNextStart    RefusalCode = "next-start-unsafe"
	RefusedVersionSkew  RefusalCode = "version-skew"
	RefusedNoCure       RefusalCode = "no-cure"
	RefusedAlarm        RefusalCode = "etcd-alarm"
	RefusedLiveMember   RefusalCode = "live-member"
	RefusedUnseen       RefusalCode = "not-seen"
	RefusedSplit        RefusalCode = "split-cluster"
	RefusedDrift        RefusalCode = "drift"
	RefusedFindingGone  RefusalCode = "finding-gone"
	RefusedNeedsConsent RefusalCode = "removal-not-allowed"
	RefusedWrongPlay    RefusalCode = "wrong-play"
	RefusedSnapshot     RefusalCode = "snapshot-failed"
	RefusedDeclined     RefusalCode = "declined"
	RefusedReboot       RefusalCode = "reboot-not-allowed"
	RefusedMachine      RefusalCode = "machine-not-found"
	RefusedManagement   RefusalCode = "management-cluster"
	RefusedBusy         RefusalCode = "operator-at-work"
	RefusedName         RefusalCode = "hostname"
	RefusedJoinBlocked  RefusalCode = "join-blocked"
	RefusedLocked       RefusalCode = "locked"
	RefusedNoRoom       RefusalCode = "no-room"
	RefusedEtcdBug      RefusalCode = "etcd-bug"
	RefusedClock        RefusalCode = "clock-wrong"
	RefusedUnsupported  RefusalCode = "version-unsupported"
	RefusedProgram      RefusalCode = "program-failed"
	RefusedUnhealthy    RefusalCode = "not-healthy"
	RefusedPeerPath     RefusalCode = "peer-path-broken"
	RefusedNotMounted   RefusalCode = "data-not-mounted"
	RefusedNotReady     RefusalCode = "upgrade-not-ready"
	RefusedBinary       RefusalCode = "binary-unfit"
	RefusedNoBackup     RefusalCode = "no-backup"

	RefusedDataLoss        RefusalCode = "data-loss-not-allowed"
	RefusedSnapshotDamaged RefusalCode = "snapshot-damaged"
	RefusedSnapshotKey     RefusalCode = "snapshot-key"
	RefusedSnapshotForeign RefusalCode = "snapshot-foreign"
	RefusedSnapshotVersion RefusalCode = "snapshot-version"
	RefusedSecrets         RefusalCode = "secrets-unreadable"
)

// Refusal says what muster will not do, with the numbers and the way out.
type Refusal struct {
	Code    RefusalCode `json:"code"`
	Message string      `json:"message"`
	Remedy  string      `json:"remedy"`
}

func (r *Refusal) Error() string { return r.Message + "; " + r.Remedy }
