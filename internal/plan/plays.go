package plan

import "muster/internal/op"

// The plays.
const (
	Repair              Play = "repair"
	RepairCR            Play = "repair-cr"
	RestoreQuorum       Play = "restore-quorum"
	RemoveMember        Play = "remove-member"
	RemoveLearner       Play = "remove-learner"
	Rejoin              Play = "rejoin"
	AddMember           Play = "add-member"
	ReplaceMember       Play = "replace-member"
	Restart             Play = "restart"
	Reboot              Play = "reboot"
	Upgrade             Play = "upgrade"
	Rollback            Play = "rollback"
	RenewCerts          Play = "renew-certs"
	SyncKeys            Play = "sync-keys"
	UpdatePeerURL       Play = "update-peer-url"
	Defrag              Play = "defrag"
	Cleanup             Play = "cleanup"
	Recover             Play = "recover"
	Restore             Play = "restore"
	RepairMachineConfig Play = "repair-machine-config"
)

var specs = []Spec{
	{
		Play:    Repair,
		Summary: "Fix every finding that has one safe cure",
		Help: `Fix every finding that has one safe cure, in a safe order. On k0s it deletes
stray EtcdMember objects, starts stopped voters, stops k0s where the member was
removed, and restarts k0s where an object is wrong. On kine or an external etcd
it starts a stopped controller.
It removes a member only with --allow-removal. It never copies keys, deletes
data or recovers a cluster.`,
		Examples: []string{"--select env=prod", "--allow-removal --cluster edge-berlin"},
		Takes:    []*Flag{FlagAllowRemoval, FlagAllowOutage},
	},
	{
		Play:    RepairCR,
		Summary: "Mend stale, missing and stray EtcdMember objects",
		Help: `Delete orphaned and duplicate EtcdMember objects. Restart k0s where an object is
stale or missing, one controller at a time and the leader last, and wait until
the object is right. No member is removed.`,
		Examples: []string{"--select env=prod"},
		Takes:    []*Flag{FlagAllowOutage},
	},
	{
		Play:    RestoreQuorum,
		Summary: "Start every stopped voter whose data is intact",
		Help: `Start, together, every voter whose etcd is down and whose data is intact, and
wait three minutes or --wait for them. Nothing is lost. If most voters no longer
have their data, use recover or restore.`,
		Examples:   []string{"--cluster edge-berlin"},
		OnlyStarts: true,
	},
	{
		Play:    RemoveMember,
		Summary: "Remove one member from etcd",
		Help: `Take a snapshot, move the leadership away, and have another voter remove the
member. On k0s, then stop and disable k0s on its host, and delete its objects.
Nothing is wiped. For a host that is to stay, use rejoin.`,
		Examples: []string{"--member cp-3 --cluster edge-berlin"},
		Takes:    []*Flag{FlagMember},
		NeedsOne: []*Flag{FlagMember},
	},
	{
		Play:    RemoveLearner,
		Summary: "Remove one learner, or every stuck one",
		Help: `Remove a learner as remove-member removes a voter. Without --member, remove each
learner that has not advanced for five minutes, or for --settle.`,
		Examples:       []string{"--member 192.0.2.14", "--settle 10m"},
		Takes:          []*Flag{FlagMember},
		RemovesUnnamed: true,
	},
	{
		Play:    Rejoin,
		Summary: "Remove a member, and join its host again",
		Help: `Take a controller out of etcd, set its data aside, and join it again with a
fresh copy. That cures damaged, diverged and lost data. For a controller that
has no member, --member names its host. Under Cluster API it is refused.
On k0s it also cures a changed address, a corrupted removal and a name with
upper case. The only controller of a site keeps its data there, and is restarted
with the new name or address, which needs --allow-outage while it serves.
On MKE 4 it ends after the removal, and prints the mkectl commands to go on.`,
		Examples:  []string{"--member Node-1", "--member 192.0.2.12 --hostname cp-2", "--finding hostname-mixed-case"},
		Takes:     []*Flag{FlagMember, FlagFinding, FlagAllowOutage, FlagHostname, FlagDrainTimeout, FlagAllowDataLoss},
		NeedsOne:  []*Flag{FlagMember, FlagFinding},
		Lookup:    InMemberListOrHosts,
		NeedsPeer: true,
	},
	{
		Play:    AddMember,
		Summary: "Install k0s on a host as its peers have it, and join it",
		Help: `Give a host the k0s binary, flags and configuration of a healthy peer, and have
it join. List the host in the inventory first. No member is removed.`,
		Examples: []string{"--host 192.0.2.14"},
		Takes:    []*Flag{FlagHost, FlagAllowOutage, FlagHostname, FlagAllowDataLoss},
		NeedsOne: []*Flag{FlagHost},
	},
	{
		Play:    ReplaceMember,
		Summary: "Remove a dead member, and have a host take its place",
		Help: `Remove a dead member. On k0s, --host then joins as in add-member; it can be left
out if only one listed host can be meant. On OpenShift, the Machine is replaced
or the etcd pod is redeployed.
To move a live controller, use add-member and then remove-member.`,
		Examples: []string{"--member cp-3 --host 192.0.2.14"},
		Takes:    []*Flag{FlagMember, FlagHost, FlagAllowOutage, FlagHostname, FlagAllowDataLoss},
		NeedsOne: []*Flag{FlagMember},
	},
	{
		Play:    Restart,
		Summary: "Restart or patch the controllers one at a time",
		Help: `Restart every controller or --member, one at a time and the leader last. Each
must be back, with its API server ready, before the next goes down.

--while-down stops each controller, runs your program, and starts it again. The
program gets MUSTER_CLUSTER, MUSTER_HOST, MUSTER_ADDRESS and MUSTER_HOSTNAME,
and no arguments. The plan records its name and SHA-256.
If it leaves a controller unable to start, the run stops there. Put back the
files from the newest folder in /var/lib/muster/before-program on that host, or
restart that member with a program that undoes the change.`,
		Examples: []string{"--select env=prod", "--while-down ./patch.sh", "--member cp-2 --while-down ./undo.sh"},
		Takes:    []*Flag{FlagMember, FlagAllowOutage, FlagWhileDown},
		CanWait:  true,
	},
	{
		Play:    Reboot,
		Summary: "Reboot the controllers one at a time",
		Help: `Reboot every controller or --member, one at a time and the leader last. One that
is also a worker is drained first. It needs --allow-reboot.
--while-down runs your program before each reboot, as it does in restart.`,
		Examples: []string{"--allow-reboot --while-down ./patch.sh"},
		Takes:    []*Flag{FlagMember, FlagAllowReboot, FlagAllowOutage, FlagWhileDown, FlagDrainTimeout},
		CanWait:  true,
	},
	{
		Play:    Upgrade,
		Summary: "Upgrade k0s, and keep the way back",
		Help: `Upgrade each cluster that 'muster audit --target-version' calls ready. First
take a backup, send the new k0s to every host, and have it check each of them.
Then upgrade the controllers one at a time, the leader last, and then the listed
workers in batches, each after a drain. The old binary is kept for rollback.

It also finishes an upgrade that muster, k0sctl or autopilot has left half done.
Without --binary, k0s is downloaded to this machine once. Without --backups, the
backup goes to the folder backups under --state-dir.`,
		Examples: []string{"--target-version v1.35.5", "--target-version v1.35.5 --binary ./k0s"},
		Takes: []*Flag{
			FlagTargetVersion, FlagBinary, FlagMirror, FlagImageBundle, FlagBackups, FlagEncryptTo, FlagPlaintext,
			FlagControllersOnly, FlagWorkerBatch, FlagDrainTimeout, FlagAllowOutage, FlagAllowNoBackup,
		},
		NeedsOne:       []*Flag{FlagTargetVersion},
		Reads:          op.Needs{Setups: true, Upgrade: true},
		ChangesVersion: true,
	},
	{
		Play:    Rollback,
		Summary: "Go back to the k0s and the data from before an upgrade",
		Help: `Put the old k0s back on the workers and then on the controllers, and restore the
backup that upgrade has taken. k0s supports no downgrade, so every write since
that backup is undone, and it needs --allow-data-loss.
--snapshot names another backup, and with it the version. A host that has not
kept that version gets it from --binary or from a download.`,
		Examples:       []string{"--allow-data-loss --cluster edge-berlin"},
		Takes:          []*Flag{FlagAllowDataLoss, FlagBackups, FlagSnapshot, FlagDecryptKey, FlagBinary, FlagMirror, FlagLost},
		Reads:          op.Needs{Stored: true, Setups: true, Source: &op.Source{}, Upgrade: true},
		Rebuilds:       true,
		ChangesVersion: true,
	},
	{
		Play:    RenewCerts,
		Summary: "Renew certificates that expire soon or have expired",
		Help: `Renew the certificates of each controller that has one which expires soon or has
expired, and restart its control plane. No CA is renewed.`,
		Examples: []string{"--cert-warning 60d"},
		Takes:    []*Flag{FlagAllowOutage, FlagCertWarning},
	},
	{
		Play:    SyncKeys,
		Summary: "Give a controller its peers' CAs and keys",
		Help: `Give a controller the CAs and keys that most of its peers share, and restart it.
Its own are set aside. Of two controllers, --member says which one is wrong.`,
		Examples: []string{"--cluster edge-berlin"},
		Takes:    []*Flag{FlagMember, FlagAllowOutage},
		// Under different CAs no etcd has quorum, or gives a member list.
		Lookup: InHostsWithoutList,
	},
	{
		Play:    UpdatePeerURL,
		Summary: "Tell etcd the address at which a member already runs",
		Help: `Correct the peer URL that etcd has for a member which runs at another address,
as after 'k0s restore' on another machine. Nothing is restarted.`,
		Examples: []string{"--member cp-1"},
		Takes:    []*Flag{FlagMember},
	},
	{
		Play:    Defrag,
		Summary: "Defragment the databases, and clear a NOSPACE alarm",
		Help: `Defragment each member whose database is fragmented, one at a time and the
leader last. Under a NOSPACE alarm, compact first, and disarm the alarm
afterwards.
On kine, stop k0s, replace a bloated SQLite file by a compacted copy, and keep
the old one. That needs --allow-outage.`,
		Examples: []string{"--cluster edge-berlin"},
		Takes:    []*Flag{FlagAllowOutage},
	},
	{
		Play:    Cleanup,
		Summary: "Delete what plays have saved or set aside on the hosts",
		Help: `Delete the snapshots, old data and old files that plays have left on the hosts.
They are the way back from those plays, so the cluster must be healthy.`,
		Examples: []string{"--older-than 30d", "--older-than 0 --cluster edge-berlin"},
		Takes:    []*Flag{FlagOlderThan},
		Deletes:  true,
	},
	{
		Play:    Recover,
		Summary: "Rebuild a cluster from its newest survivor",
		Help: `After most voters have lost their data, make a new cluster from the survivor
with the newest log, and have the other hosts join it. A write that this
survivor has not received is lost, so it needs --allow-data-loss. Old data is
set aside.
--member takes another survivor. If the voters are only stopped, use
restore-quorum, which loses nothing.`,
		Examples: []string{"--allow-data-loss --cluster edge-berlin", "--allow-data-loss --lost 192.0.2.13"},
		Takes:    []*Flag{FlagAllowDataLoss, FlagLost, FlagMember, FlagClusterAPIPaused},
		Lookup:   ByPlay,
		Reads:    op.Needs{Stored: true, Setups: true, Source: &op.Source{}, Management: true},
		Rebuilds: true,
	},
	{
		Play:    Restore,
		Summary: "Rebuild a cluster from a backup",
		Help: `Make a new cluster from a backup or a snapshot, and have the other hosts join
it. Every write since the backup is undone, so it needs --allow-data-loss. Old
data is set aside. The hosts may be empty, if one has the k0s binary, or if each
has kubeadm, the kubelet and a container runtime.

--backups takes the cluster's newest good backup. The plan pins it by its hash.`,
		Examples: []string{"--snapshot berlin.tar.gz --allow-data-loss", "--backups s3://ops/etcd --before 2d --allow-data-loss"},
		Takes:    []*Flag{FlagSnapshot, FlagBackups, FlagBefore, FlagDecryptKey, FlagAllowDataLoss, FlagLost, FlagClusterAPIPaused},
		NeedsOne: []*Flag{FlagSnapshot, FlagBackups},
		Reads:    op.Needs{Stored: true, Setups: true, Source: &op.Source{}, Management: true},
		Rebuilds: true,
	},
	{
		Play:    RepairMachineConfig,
		Summary: "Mend nodes whose machine-config daemon is stuck",
		Help: `Put back the files that differ from a node's machine config, or the config that
the node should have, one node at a time. A step that may reboot the node needs
--allow-reboot.`,
		Examples: []string{"--allow-reboot"},
		Takes:    []*Flag{FlagAllowReboot, FlagAllowOutage},
	},
}
