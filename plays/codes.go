package plays

import (
	"muster/plays/internal/etcd"
	"muster/plays/internal/k0s"
	"muster/plays/internal/kubeadm"
	"muster/plays/internal/openshift"
	"muster/plays/internal/plain"
	"muster/plays/internal/spec"
)

// Code names a kind of finding. Scripts match on it, so it never changes.
type Code = spec.Code

// The finding codes that have a name in Go. [Explanations] lists all, and says what each means.
const (
	CRStatusNeverWritten        Code = k0s.CRStatusNeverWritten
	CRStatusStale               Code = k0s.CRStatusStale
	CorruptedRemoval            Code = k0s.CorruptedRemoval
	LeavePending                Code = k0s.LeavePending
	CRMissing                   Code = k0s.CRMissing
	CRIDMismatch                Code = k0s.CRIDMismatch
	CROrphaned                  Code = k0s.CROrphaned
	CRDuplicate                 Code = k0s.CRDuplicate
	MemberDown                  Code = etcd.MemberDown
	MemberGhost                 Code = etcd.MemberGhost
	MemberUnstarted             Code = etcd.MemberUnstarted
	MemberNotInInventory        Code = etcd.MemberNotInInventory
	LearnerStuck                Code = etcd.LearnerStuck
	RemovedMemberRunning        Code = k0s.RemovedMemberRunning
	HostNotAMember              Code = etcd.HostNotAMember
	NoQuorum                    Code = etcd.NoQuorum
	SplitCluster                Code = etcd.SplitCluster
	EtcdAlarm                   Code = etcd.EtcdAlarm
	APIUnavailable              Code = etcd.APIUnavailable
	NoFaultTolerance            Code = etcd.NoFaultTolerance
	HostnameMixedCase           Code = etcd.HostnameMixedCase
	HostnameInvalid             Code = etcd.HostnameInvalid
	HostnameDuplicate           Code = etcd.HostnameDuplicate
	HostnameDrift               Code = k0s.HostnameDrift
	PeerAddressDrift            Code = k0s.PeerAddressDrift
	ManagerCountEven            Code = k0s.ManagerCountEven
	HostUnreachable             Code = spec.HostUnreachable
	HostListedTwice             Code = etcd.HostListedTwice
	ConfigInvalid               Code = etcd.ConfigInvalid
	UpgradeBlocked              Code = k0s.UpgradeBlocked
	MachineConfigDegraded       Code = openshift.MachineConfigDegraded
	MachineConfigDesiredMissing Code = openshift.MachineConfigDesiredMissing
	QuorumGuardOff              Code = openshift.QuorumGuardOff
	EndpointDrift               Code = plain.EndpointDrift
)

// Severity is how much a finding matters. Its method Rank orders severities, from 1 for Info.
type Severity = spec.Severity

// The severities, mildest first.
const (
	Info     Severity = spec.Info
	Warning  Severity = spec.Warning
	Critical Severity = spec.Critical
)

// Action is what a step does. Its method Known reports whether this release can carry it out.
type Action = spec.Action

// The actions that have a name in Go. Each has a guard in [Judge] and a check in [Confirm].
const (
	ActionSnapshot         Action = etcd.ActionSnapshot
	ActionMoveLeader       Action = etcd.ActionMoveLeader
	ActionRemoveMember     Action = etcd.ActionRemoveMember
	ActionStop             Action = k0s.ActionStop
	ActionRestart          Action = k0s.ActionRestart
	ActionStart            Action = etcd.ActionStart
	ActionAwaitMembers     Action = etcd.ActionAwaitMembers
	ActionDeleteObject     Action = etcd.ActionDeleteObject
	ActionSetAside         Action = etcd.ActionSetAside
	ActionCheckJoin        Action = k0s.ActionCheckJoin
	ActionRequireToken     Action = k0s.ActionRequireToken
	ActionDrain            Action = etcd.ActionDrain
	ActionUncordon         Action = etcd.ActionUncordon
	ActionSetHostname      Action = k0s.ActionSetHostname
	ActionJoin             Action = k0s.ActionJoin
	ActionRevokeToken      Action = k0s.ActionRevokeToken
	ActionRemoveNewcomer   Action = k0s.ActionRemoveNewcomer
	ActionAbandonJoin      Action = k0s.ActionAbandonJoin
	ActionRemediateMachine Action = kubeadm.ActionRemediateMachine
	ActionAwaitReplacement Action = etcd.ActionAwaitReplacement
	ActionSaveMachine      Action = openshift.ActionSaveMachine
	ActionCreateMachine    Action = openshift.ActionCreateMachine
	ActionLiftGuard        Action = openshift.ActionLiftGuard
	ActionRestoreGuard     Action = openshift.ActionRestoreGuard
	ActionRedeploy         Action = openshift.ActionRedeploy
	ActionRestoreFile      Action = openshift.ActionRestoreFile
	ActionRestoreDesired   Action = openshift.ActionRestoreDesired
	ActionForceReboot      Action = openshift.ActionForceReboot
	ActionAwaitNode        Action = openshift.ActionAwaitNode
)

// RefusalCode names a guard. Scripts match on it, so it never changes.
type RefusalCode = spec.RefusalCode

// The reasons to refuse.
const (
	RefusedQuorum       RefusalCode = spec.RefusedQuorum
	RefusedOutage       RefusalCode = spec.RefusedOutage
	RefusedLastMember   RefusalCode = spec.RefusedLastMember
	RefusedLeave        RefusalCode = spec.RefusedLeave
	RefusedNextStart    RefusalCode = spec.RefusedNextStart
	RefusedVersionSkew  RefusalCode = spec.RefusedVersionSkew
	RefusedNoCure       RefusalCode = spec.RefusedNoCure
	RefusedAlarm        RefusalCode = spec.RefusedAlarm
	RefusedLiveMember   RefusalCode = spec.RefusedLiveMember
	RefusedUnseen       RefusalCode = spec.RefusedUnseen
	RefusedSplit        RefusalCode = spec.RefusedSplit
	RefusedDrift        RefusalCode = spec.RefusedDrift
	RefusedFindingGone  RefusalCode = spec.RefusedFindingGone
	RefusedNeedsConsent RefusalCode = spec.RefusedNeedsConsent
	RefusedWrongPlay    RefusalCode = spec.RefusedWrongPlay
	RefusedSnapshot     RefusalCode = spec.RefusedSnapshot
	RefusedDeclined     RefusalCode = spec.RefusedDeclined
	RefusedReboot       RefusalCode = spec.RefusedReboot
	RefusedMachine      RefusalCode = spec.RefusedMachine
	RefusedManagement   RefusalCode = spec.RefusedManagement
	RefusedBusy         RefusalCode = spec.RefusedBusy
	RefusedName         RefusalCode = spec.RefusedName
	RefusedJoinBlocked  RefusalCode = spec.RefusedJoinBlocked
	RefusedLocked       RefusalCode = spec.RefusedLocked
	RefusedNoRoom       RefusalCode = spec.RefusedNoRoom
	RefusedEtcdBug      RefusalCode = spec.RefusedEtcdBug
	RefusedClock        RefusalCode = spec.RefusedClock
	RefusedUnsupported  RefusalCode = spec.RefusedUnsupported
	RefusedProgram      RefusalCode = spec.RefusedProgram

	RefusedDataLoss        RefusalCode = spec.RefusedDataLoss
	RefusedSnapshotDamaged RefusalCode = spec.RefusedSnapshotDamaged
	RefusedSnapshotKey     RefusalCode = spec.RefusedSnapshotKey
	RefusedSnapshotForeign RefusalCode = spec.RefusedSnapshotForeign
	RefusedSnapshotVersion RefusalCode = spec.RefusedSnapshotVersion
)
