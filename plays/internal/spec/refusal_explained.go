package spec

// RefusalExplanation says what a guard protects, and the usual way on.
type RefusalExplanation struct {
	Code    RefusalCode `json:"code"`
	Meaning string      `json:"meaning"`
	WayOn   string      `json:"wayOn"`
}

// RefusalExplanations has every code once.
var RefusalExplanations = []RefusalExplanation{
	{RefusedQuorum, "Too few healthy voters would remain during or after the step. No flag overrides this.",
		"Bring back the voters that the refusal names, or remove those that are gone."},
	{RefusedLastMember, "The member is the only voter, or the only controller.", "Join another controller first."},
	{RefusedOutage, "The cluster would have no quorum for some seconds, and no order of steps avoids that.",
		"Choose a quiet time, and pass --allow-outage."},
	{RefusedLeave, "An EtcdMember object asks a member to leave. A restart would cancel that, or set it off while a voter is down.",
		"Finish the leave with remove-member, or unset spec.leave."},
	{RefusedAlarm, "etcd has raised an alarm, and takes no writes.", "Run defrag for NOSPACE. For CORRUPT, replace the member."},
	{RefusedSplit, "The hosts hold more than one etcd cluster, and nothing shows which one is meant.",
		"Start the silent hosts, or leave those that do not belong out of the inventory."},
	{RefusedBusy, "Another tool is upgrading, rebooting or defragmenting, and knows nothing of muster's lock.", "Let it finish, or stop it."},
	{RefusedJoinBlocked, "A controller that was taken out could not join again.", "Mend what the refusal names, then apply again."},
	{RefusedNextStart, "The controller would not start again, or not as the same member.",
		"Correct its configuration, name or address first."},
	{RefusedVersionSkew, "The controller would start another version than the one that it or its peers run.",
		"Finish the upgrade, or put the old binary back."},
	{RefusedName, "The name is no valid hostname, or another controller has it.", "Choose another with --hostname."},
	{RefusedClock, "A certificate that is issued by a wrong clock is not valid for the other hosts.", "Set the clock right first."},
	{RefusedLiveMember, "The host, or the object, may still belong to a member.", "Run `muster audit` to see which one."},
	{RefusedNoCure, "The step would not cure this state.", "The refusal says what would."},
	{RefusedWrongPlay, "The distribution does not have this play, or this release would not have planned the step.",
		"Use the play that the refusal names, or make a new plan."},
	{RefusedUnsupported, "k0s is older than any that muster is tested on.", "Upgrade k0s, or make the change by hand."},
	{RefusedEtcdBug, "This version of etcd can corrupt its database while it defragments.",
		"Upgrade first, or stop the member and use `etcdutl defrag`."},
	{RefusedNoRoom, "The disk has no room for a second copy of the database.", "Free space on the file system that the refusal names."},
	{RefusedDrift, "The cluster's CA, ID or members are no longer those of the plan.", "Find out who changed it, and make a new plan."},
	{RefusedFindingGone, "The fault for which a member was to be removed is no longer there.", "Audit again."},
	{RefusedUnseen, "A fact that the guard needs could not be read, or is too old.", "Let muster reach the host, its etcd or its API."},
	{RefusedMachine, "No one Machine could be tied to the member.", "Look the Machine up, and handle it by hand."},
	{RefusedManagement, "The management cluster did not answer, or did not allow the change.",
		"Check the inventory's management block, and your login there."},
	{RefusedNeedsConsent, "repair removes no member unless it is allowed to.", "Pass --allow-removal, or name the member to remove-member."},
	{RefusedReboot, "The step may reboot a node.", "Pass --allow-reboot."},
	{RefusedLocked, "Another run of muster, or k0sctl, holds the lock.", "Wait until that has ended, then apply again."},
	{RefusedSnapshot, "No verified snapshot could be taken before a removal.", "Free space on that host or install curl, then apply again."},
	{RefusedDeclined, "etcd, the API server or a check on the host said no. Nothing was changed by the step.",
		"Mend what the refusal quotes, then apply again."},
}
