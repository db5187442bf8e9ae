package plan

// RefusalExplanation says what a guard protects, and what usually resolves its refusal.
type RefusalExplanation struct {
	Code    RefusalCode `json:"code"`
	Meaning string      `json:"meaning"`
	WayOn   string      `json:"wayOn"`
}

// RefusalExplanations has every code once.
var RefusalExplanations = []RefusalExplanation{
	{
		Code:    RefusedQuorum,
		Meaning: "Too few healthy voters would remain during or after the step. No flag overrides this.",
		WayOn:   "Bring back the voters that the refusal names, or remove those that are gone.",
	},
	{
		Code:    RefusedLastMember,
		Meaning: "The member is the only voter, or the only controller.",
		WayOn:   "Join another controller first.",
	},
	{
		Code:    RefusedOutage,
		Meaning: "The cluster would have no quorum for some seconds, and no order of steps avoids that.",
		WayOn:   "Choose a quiet time, and pass --allow-outage.",
	},
	{
		Code:    RefusedLeave,
		Meaning: "An EtcdMember object asks a member to leave. A restart would cancel that, or trigger it while a voter is down.",
		WayOn:   "Finish the leave with remove-member, or unset spec.leave.",
	},
	{
		Code:    RefusedAlarm,
		Meaning: "etcd has raised an alarm, and takes no writes.",
		WayOn:   "Run defrag for NOSPACE. For CORRUPT, replace the member.",
	},
	{
		Code:    RefusedNotMounted,
		Meaning: "A file system that the host's data should lie on is listed, and is not mounted. That data may well be sound.",
		WayOn:   "Stop the controller and mount it. If the disk is gone for good, take it out of /etc/fstab, or delete its mount unit.",
	},
	{
		Code:    RefusedPeerPath,
		Meaning: "A new connection between the member and a peer fails. A stop would end the open ones, and strand the member.",
		WayOn:   "Mend the firewall, the MTU, the name or the certificate that the refusal names.",
	},
	{
		Code:    RefusedSplit,
		Meaning: "The hosts hold more than one etcd cluster, and nothing shows which one is meant.",
		WayOn:   "Do what the audit says under split-cluster, or leave the hosts that do not belong out of the inventory.",
	},
	{
		Code:    RefusedBusy,
		Meaning: "Another tool is upgrading, rebooting or defragmenting, and knows nothing of muster's lock.",
		WayOn:   "Let it finish, or stop it.",
	},
	{
		Code:    RefusedNotReady,
		Meaning: "The verdict on the upgrade is not `ready`, or a Node that stays behind would be too old.",
		WayOn:   "Mend what `muster audit --target-version` names.",
	},
	{
		Code:    RefusedBinary,
		Meaning: "A k0s is missing, has another version, architecture or hash, or does not accept a host's configuration or system.",
		WayOn:   "Give the right file with --binary, or mend the host. Nothing has been stopped for that k0s.",
	},
	{
		Code:    RefusedNoBackup,
		Meaning: "An upgrade has no proven backup to go back to, or a rollback finds none from before the upgrade.",
		WayOn:   "Mend what keeps `muster backup` from working, or name the backup's place with --backups.",
	},
	{
		Code:    RefusedJoinBlocked,
		Meaning: "The host would not be able to join the cluster.",
		WayOn:   "Mend what the refusal names, then apply again.",
	},
	{
		Code:    RefusedNextStart,
		Meaning: "The controller would not start again, or not as the same member.",
		WayOn:   "Correct its configuration, name or address first.",
	},
	{
		Code:    RefusedVersionSkew,
		Meaning: "The controller would start a version other than the one that it or its peers run.",
		WayOn:   "Finish the upgrade, or put the old binary back.",
	},
	{
		Code:    RefusedName,
		Meaning: "The name is not a valid hostname, or another controller has it.",
		WayOn:   "Choose another with --hostname.",
	},
	{
		Code:    RefusedClock,
		Meaning: "The host's clock is wrong, so the other hosts could reject the certificates that it issues.",
		WayOn:   "Set the clock right first.",
	},
	{
		Code:    RefusedLiveMember,
		Meaning: "The host or the Kubernetes object may still belong to a live member.",
		WayOn:   "Run `muster audit` to see which one.",
	},
	{
		Code:    RefusedNoCure,
		Meaning: "The step would not fix this fault.",
		WayOn:   "Do what the refusal's own message advises.",
	},
	{
		Code:    RefusedWrongPlay,
		Meaning: "The distribution does not have this play, or this release would not have planned the step.",
		WayOn:   "Use the play that the refusal names, or make a new plan.",
	},
	{
		Code: RefusedUnsupported,
		Meaning: "k0s is older than the oldest version that muster is tested on, etcd is too old to have learners, " +
			"or the data has etcd's own authentication on.",
		WayOn: "Upgrade what the refusal names, or make the change by hand.",
	},
	{
		Code:    RefusedEtcdBug,
		Meaning: "This version of etcd can corrupt its database while it defragments.",
		WayOn:   "Upgrade first, or stop the member and use `etcdutl defrag`.",
	},
	{
		Code:    RefusedNoRoom,
		Meaning: "The disk has no room for a second copy of the database.",
		WayOn:   "Free space on the file system that the refusal names.",
	},
	{
		Code:    RefusedDrift,
		Meaning: "The cluster's CA, ID or members are no longer those of the plan.",
		WayOn:   "Find out who changed it, and make a new plan.",
	},
	{
		Code:    RefusedFindingGone,
		Meaning: "The fault for which a member was to be removed is no longer there.",
		WayOn:   "Audit again.",
	},
	{
		Code:    RefusedUnseen,
		Meaning: "A fact that the guard needs could not be read, or is too old.",
		WayOn:   "Let muster reach the host, its etcd or its API.",
	},
	{
		Code:    RefusedMachine,
		Meaning: "The member does not match exactly one Machine.",
		WayOn:   "Look the Machine up, and handle it by hand.",
	},
	{
		Code:    RefusedManagement,
		Meaning: "The management cluster did not answer, did not allow the change, or is not seen to be paused.",
		WayOn:   "Check the inventory's management block and your login there, or pause the Cluster.",
	},
	{
		Code:    RefusedNeedsConsent,
		Meaning: "repair removes no member unless it is allowed to.",
		WayOn:   "Pass --allow-removal, or run remove-member with --member.",
	},
	{
		Code:    RefusedReboot,
		Meaning: "The step may reboot a node.",
		WayOn:   "Pass --allow-reboot.",
	},
	{
		Code:    RefusedLocked,
		Meaning: "Another run of muster, or k0sctl, holds the lock.",
		WayOn:   "Wait until that has ended, then apply again.",
	},
	{
		Code:    RefusedSnapshot,
		Meaning: "muster could not take a verified snapshot before a removal or a restore, or could not build the new member.",
		WayOn:   "Mend what the refusal quotes, such as a full disk or a missing curl, then apply again.",
	},
	{
		Code:    RefusedDataLoss,
		Meaning: "recover, restore and rollback can lose acknowledged writes. A controller that gets a new Node loses its pods' emptyDir data.",
		WayOn:   "Read what may be lost, and pass --allow-data-loss.",
	},
	{
		Code:    RefusedSnapshotDamaged,
		Meaning: "The file is truncated, does not match its hash, holds a damaged database, or is not a snapshot.",
		WayOn:   "Copy it again, or take an older one.",
	},
	{
		Code:    RefusedSnapshotKey,
		Meaning: "The file is encrypted, and no key that opens it was given.",
		WayOn:   "Pass its private key with --decrypt-key.",
	},
	{
		Code: RefusedSnapshotForeign,
		Meaning: "The file is a backup of a different cluster from the one on the hosts, " +
			"such as the empty one that a wiped controller has founded.",
		WayOn: "Take the right file, or reset the hosts.",
	},
	{
		Code:    RefusedSnapshotVersion,
		Meaning: "The hosts' k0s or etcd is of an older minor version than the one that wrote the file, or at least two newer.",
		WayOn:   "Install the k0s version that the cluster ran when the file was written.",
	},
	{
		Code: RefusedSecrets,
		Meaning: "Some Secrets could not be decrypted afterwards. In a restore, no key that the hosts would have fits the file. " +
			"In sync-keys, the controllers' keys for Secrets differ, and each may be in use.",
		WayOn: "Add the missing key to the configuration for encryption at rest on every controller, or restore another backup.",
	},
	{
		Code: RefusedUnhealthy,
		Meaning: "The cluster has a fault. cleanup then keeps the old data, which the cure may need. " +
			"restart, reboot, upgrade and rollback do not go on while a controller or a Node that they count on is down.",
		WayOn: "Mend what the refusal names.",
	},
	{
		Code:    RefusedProgram,
		Meaning: "The program of --while-down failed, or ran out of time. muster starts the controller again where that is safe.",
		WayOn:   "Mend the program or the host, then apply again: it runs once more for that host.",
	},
	{
		Code:    RefusedDeclined,
		Meaning: "etcd, the API server or a check on the host rejected the step, which changed nothing.",
		WayOn:   "Mend what the refusal quotes, then apply again.",
	},
}
