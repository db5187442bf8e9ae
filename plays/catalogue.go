package plays

import "slices"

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

// Explanations describes every finding code.
func Explanations() []Explanation { return slices.Clone(catalogue) }

// Explain describes one finding code, and reports whether there is such a code.
func Explain(code Code) (Explanation, bool) {
	if i := precedence(code); i >= 0 {
		return catalogue[i], true
	}
	return Explanation{}, false
}

// precedence decides between two findings of one severity: the lower comes
// first, and becomes a member's verdict.
func precedence(code Code) int {
	return slices.IndexFunc(catalogue, func(e Explanation) bool { return e.Code == code })
}

const (
	cureRestart = "Restart k0s on that host; it writes its object anew at each start."
	cureRename  = "Take the controller out and bring it back under another name."
)

var catalogue = []Explanation{
	{
		Code: ConfigInvalid, Severity: Warning,
		Summary: "k0s would not start with the configuration on disk",
		Meaning: "`k0s config validate` rejects the file that the next start would read. A k0s that runs goes on until it is restarted or its host reboots. Critical once it has stopped.",
		Cure:    "Correct the file, until `k0s config validate --config FILE` passes. Do not restart k0s before that.",
	},
	{
		Code: NoQuorum, Severity: Critical, Play: RestoreQuorum,
		Summary: "etcd has no majority",
		Meaning: "No member that muster reached can complete a linearizable read. The cluster takes no writes, and no member can be removed.",
		Cure:    "Start the stopped voters or mend the network. If a majority is lost for good, restore from a backup.",
	},
	{
		Code: SplitCluster, Severity: Critical, Play: Rejoin,
		Summary: "a host runs another etcd cluster",
		Meaning: "The host's etcd CA or member list differs from its peers'. A first controller that is wiped and started does this, under its old IDs. It counts for nothing here, and clients that reach it see an empty cluster. Where nothing shows which side is the real cluster, the finding names both, and muster only starts stopped hosts.",
		Cure:    "Take the host out of the load balancer. If it belongs to another cluster, correct the inventory; otherwise have it rejoin.",
	},
	{
		Code: EtcdAlarm, Severity: Critical,
		Summary: "etcd has raised an alarm",
		Meaning: "NOSPACE: the database has reached its quota and takes no writes. CORRUPT: a member's data differs from its peers', and muster does not count that member as healthy.",
		Cure:    "For NOSPACE, compact and defragment; for CORRUPT, replace the member. Then disarm the alarm with etcdctl.",
	},
	{
		Code: CRDuplicate, Severity: Warning, Play: RepairCR,
		Summary: "an object under an old name holds a live member's ID",
		Meaning: "The host was renamed. Critical if the old object has spec.leave set, because k0s may then remove the live member.",
		Cure:    "Delete the object under the old name.",
	},
	{
		Code: CRIDMismatch, Severity: Warning, Play: RepairCR,
		Summary: "a member's object holds another ID",
		Meaning: "The object under the member's name or at its address describes another member, usually the one that the host was before it rejoined.",
		Cure:    cureRestart,
	},
	{
		Code: CorruptedRemoval, Severity: Critical, Play: RemoveMember, MKEVerdict: "corrupted removal",
		Summary: "the object says that the member left, but it still votes",
		Meaning: "spec.leave is true and Joined is False, yet etcd lists the member. k0s looked it up by its lower-cased name, missed it, and reported success. Resetting the host now would leave a dead voter.",
		Cure:    "Remove the member. Never restart it: that cancels the leave and hides the fault. An upgrade to a k0s that matches by ID will carry the leave out.",
	},
	{
		Code: MemberUnstarted, Severity: Critical, Play: RemoveMember,
		Summary: "a voter was added and never started",
		Meaning: "A join failed halfway. The nameless voter raises the quorum, never votes, and blocks further joins.",
		Cure:    "Remove the member by its ID.",
	},
	{
		Code: MemberGhost, Severity: Critical, Play: RemoveMember,
		Summary: "a voter's host is gone",
		Meaning: "The host was reset or rebuilt, or cannot be found, and no peer hears the member. It still counts toward the size of the quorum. `reset: true` in k0sctl leaves one behind.",
		Cure:    "Make sure that the host is not coming back, then remove the member by its ID.",
	},
	{
		Code: MemberDown, Severity: Critical, Play: RestoreQuorum,
		Summary: "a voter's etcd is stopped or cut off",
		Meaning: "The host answers and has its data, but its etcd does not run, or cannot reach its peers.",
		Cure:    "Start k0s on that host.",
	},
	{
		Code: HostnameInvalid, Severity: Critical, Play: Rejoin,
		Summary: "a hostname is no valid Kubernetes name",
		Meaning: "Even lower-cased, the name is not made of letters, digits, hyphens and dots alone. k0s cannot write the host's object, and from v1.34.4 on it exits at each start.",
		Cure:    cureRename,
	},
	{
		Code: HostnameDuplicate, Severity: Critical, Play: Rejoin,
		Summary: "two controllers have one name",
		Meaning: "Letter case aside, the names are equal. The hosts share one object and one lease, and `k0s etcd member-list` may show them as one.",
		Cure:    cureRename,
	},
	{
		Code: HostnameMixedCase, Severity: Critical, Play: Rejoin,
		Summary: "a controller's name has upper case in it",
		Meaning: "etcd keeps the letter case and the object's name does not, so a k0s that matches them by name cannot remove this member, and mkectl refuses to add or remove any node. Only info where k0s matches by ID (from v1.35.5 in the 1.35 line, and from v1.36.1), on kine, on external etcd, and on kubeadm and OpenShift.",
		Cure:    "Upgrade k0s to v1.35.5, or to v1.36.1 or later. Or have the controller rejoin under a lower-case name.",
	},
	{
		Code: LeavePending, Severity: Warning, Play: RemoveMember,
		Summary: "a member was asked to leave and has not",
		Meaning: "spec.leave is true and the member is still joined. k0s may remove it at any moment, for instance when another voter comes back.",
		Cure:    "Wait for k0s, or remove the member. Never restart it: that cancels the leave.",
	},
	{
		Code: CRStatusNeverWritten, Severity: Warning, Play: RepairCR, MKEVerdict: "CR status never written",
		Summary: "a member's object has no Joined condition",
		Meaning: "k0s created the object, and the status update that follows was lost. The member votes as usual, but mkectl refuses to add or remove nodes.",
		Cure:    cureRestart,
	},
	{
		Code: CRStatusStale, Severity: Warning, Play: RepairCR, MKEVerdict: "CR status stale",
		Summary: "a member's object says that it is not joined",
		Meaning: "Nobody asked the member to leave, and it has not. It votes as usual, but mkectl refuses to add or remove nodes.",
		Cure:    cureRestart,
	},
	{
		Code: CRMissing, Severity: Warning, Play: RepairCR,
		Summary: "a voter has no object",
		Meaning: "The object was deleted, or could never be written. k0s has these objects from v1.30 on, and before v1.34.1 it cannot write one for a name with upper case.",
		Cure:    cureRestart,
	},
	{
		Code: CROrphaned, Severity: Warning, Play: RepairCR,
		Summary: "an object's member is not in etcd",
		Meaning: "k0s never deletes the object of a member that has left, and before v1.35.5 it goes on saying Joined.",
		Cure:    "Delete the object.",
	},
	{
		Code: LearnerStuck, Severity: Warning, Play: RemoveLearner,
		Summary: "a learner is not on its way to voting",
		Meaning: "Between two looks it never started, did not advance, or had caught up and was not promoted. etcd allows one learner, so it blocks further joins.",
		Cure:    "Remove the learner, then join its host again.",
	},
	{
		Code: RemovedMemberRunning, Severity: Warning, Play: Repair,
		Summary: "k0s still runs on a host whose member was removed",
		Meaning: "k0s respawns an etcd that its peers reject. That is noisy, and if the data is wiped meanwhile the host may join again or found a new cluster.",
		Cure:    "Stop and disable k0s there.",
	},
	{
		Code: MemberNotInInventory, Severity: Warning,
		Summary: "a live member is on no host of the inventory",
		Meaning: "Its peers hear it, but muster cannot ask it, so it does not count as healthy.",
		Cure:    "Add its host to the inventory.",
	},
	{
		Code: HostListedTwice, Severity: Warning,
		Summary: "two entries of the inventory are one machine",
		Meaning: "Both entries, in one cluster or in two, gave the same boot ID, root mount, hostname and address. muster counts the machine once. Other tools may take it down twice, or for two.",
		Cure:    "Take one of the two entries out of the inventory, or correct it if it was meant for another host.",
	},
	{
		Code: APIUnavailable, Severity: Warning,
		Summary: "the Kubernetes API does not answer",
		Meaning: "etcd has quorum and was audited, but no controller's Kubernetes API answered. Nothing is restarted while a pending leave cannot be ruled out.",
		Cure:    "Look for kube-apiserver errors in the k0scontroller log.",
	},
	{
		Code: HostnameDrift, Severity: Warning,
		Summary: "the next start would rename a member",
		Meaning: "The hostname has changed since k0s started. A restart keeps the ID, renames the member and leaves a second object behind.",
		Cure:    "Set the hostname back. Or restart k0s there yourself and then run repair-cr.",
	},
	{
		Code: PeerAddressDrift, Severity: Warning,
		Summary: "the next start would change a member's address",
		Meaning: "The address in etcd's list is not the configured one, is no longer on the host, or floats between hosts. After a restart its peers may not find it.",
		Cure:    "Set spec.storage.etcd.peerAddress to the address in etcd's list. If that address floats or is gone, set a fixed one and have the host rejoin.",
	},
	{
		Code: NoFaultTolerance, Severity: Warning,
		Summary: "the next failure costs quorum",
		Meaning: "The healthy voters are only just a majority. Only info with a single voter, where that is by design.",
		Cure:    "Run three or five voters, and repair or remove any that is down.",
	},
	{
		Code: MachineConfigDesiredMissing, Severity: Warning, Play: RepairMachineConfig,
		Summary: "an OpenShift node has no desiredConfig annotation",
		Meaning: "The machine-config daemon stops at this and does not write the annotation back. The forcefile does not help, because the annotation is read first.",
		Cure:    "Set desiredConfig to currentConfig, if that config exists. No vendor procedure covers this.",
	},
	{
		Code: MachineConfigDegraded, Severity: Warning, Play: RepairMachineConfig,
		Summary: "an OpenShift node's machine-config daemon has given up",
		Meaning: "Its state is Degraded or Unreconcilable, and its pool takes no update until that is mended. The usual cause is a managed file that was edited by hand. A drain that fails has the same effect, and no play helps until it ends.",
		Cure:    "Put the drifted file back. Where none has drifted, the forcefile makes the daemon apply the config anew and reboot the node.",
	},
	{
		Code: QuorumGuardOff, Severity: Warning, Play: Repair,
		Summary: "replace-member has left OpenShift's quorum guard off",
		Meaning: "The play switches the guard off for a few steps and puts it back, also after a failure. A run that was killed could not.",
		Cure:    "Apply that plan again, to finish the replacement. Without the plan, repair puts the guard back.",
	},
	{
		Code: HostNotAMember, Severity: Info, Play: Rejoin,
		Summary: "a listed controller has k0s installed and is no member",
		Meaning: "Its member was removed, or a rejoin has not finished. It gives the cluster no vote, and no healthy controller is taken out to rejoin while it is listed.",
		Cure:    "Have it rejoin, or take it out of the inventory.",
	},
	{
		Code: ManagerCountEven, Severity: Warning,
		Summary: "an MKE 3 cluster has an even number of managers",
		Meaning: "Mirantis does not approve such a cluster for the upgrade to MKE 4, and with two managers the upgrade can fail.",
		Cure:    "Add or remove one manager before the upgrade.",
	},
	{
		Code: HostUnreachable, Severity: Warning,
		Summary: "a host could not be read",
		Meaning: "The message gives the stage that failed: DNS, route, refused, timeout, host key, login or sudo. That says nothing about the host's etcd, which may be well. It makes an audit incomplete (exit 4) and never counts toward --fail-on.",
		Cure:    "Try `ssh` to the host with the same user and key, then `sudo -n true` there.",
	},
}
