// Package plays decides. It turns an observation into findings ([Criteria.Diagnose]),
// an observation and a request into steps or refusals ([PlanCluster]), and
// says of each step, on fresh facts, whether it may run ([Judge]) and whether
// it has worked ([Confirm]).
//
// Every function is pure: no context, clock, logger or I/O. Planning calls
// Judge on the state that each step would leave, so a guard is written once
// and holds both when a plan is made and when it is applied.
//
// This package is the way into the packages under internal, and lists the distributions.
//
// Paths below are under plays/internal unless they begin with a top-level folder.
//
//	view/                  hosts, members and objects joined: who is who, and who is healthy
//	engine/                runs checks, plays and rules, and knows none of them
//	etcd/                  the findings, actions and guards that hold on every distribution
//	etcd/rebuild/          recover and restore
//	etcd/learner/          the join of kubeadm and plain etcd
//	k0s/ kubeadm/ plain/ openshift/    each one's findings, actions, plays and cures
//
// # Terms
//
//   - An observation is the facts read from one cluster's hosts at one time. A view is an observation joined up.
//   - A data host has this cluster's etcd data, and a foreign host has another's.
//   - An object is k0s's EtcdMember resource.
//   - A check looks for one kind of fault, and a finding is one instance that it reports.
//   - A play is a kind of repair, a plan is its steps for given clusters, and a step is one action on one host.
//   - A rule is all that is known of an action. Its guard is the part that says go, done, skip or refuse.
//   - An operation is a step's work as a Go value. The plan's text and the real command both come from it.
//   - A helper is the host of a healthy voter that acts for the cluster, as in a removal.
//   - The kinds of step are plain, rolling (restart and reboot), join, rebuild, database (on kine), rename (of the
//     only member), upgrade and rollback. An action can have one rule for each kind.
//   - A hop is one change of version, on the way to an upgrade's last target.
//   - A part is the checks, rules and plays that one package declares. A distribution is a sum of parts.
//   - A founder is the member that bootstraps an etcd cluster. A wiped k0s controller without a join token becomes
//     one by itself, and so does kubeadm's first node.
//   - An identity is a cluster's CA, ID and member list, and the number of new members whose IDs are not known yet.
//     The steps that found a new cluster have no membership to go by. Their plan knows that cluster's ID
//     beforehand, since etcd derives it from a URL and a token.
//
// # Add a finding
//
//  1. Write DISTRIBUTION/finding_NAME.go, or put it in etcd if it holds everywhere. Copy
//     k0s/finding_hostname_drift.go: it registers its check from init. A code needs a constant only if other
//     files name it. `go doc ./plays/internal/engine Check` explains the fields.
//  2. Choose its Rank; `grep -r Rank: plays/internal` shows its neighbours. If a reboot would set the fault off,
//     keep ForbidsReboot: engine.OfItsHost, which what-if obeys. A cause sets Found.Explains, which withdraws
//     the cure of each check that is a Symptom.
//  3. Have Find report with AboutHost, AboutMember or AboutCluster. For what it can ask, see
//     `go doc ./plays/internal/view View` and `go doc ./cluster Host`. A check on Host.Vitals goes over
//     View.Examined, which is empty if a saved observation has no vitals. For a new fact, see package hostops.
//  4. Add a scenario, and regenerate.
//
// # Add a play
//
//  1. In internal/plan/plays.go, add a constant and a row. `go doc ./internal/plan Spec` explains the fields.
//     The rows' order is that of the help.
//  2. Write play_NAME.go in a distribution's folder, or in etcd if it works on all. Its init calls part.AddPlay,
//     or Part.AddPlay in a subfolder of k0s. k0s/objects/play_repair_cr.go is a short example.
//  3. Add each step with Planner.Try, which runs the step's guard. Planner.InOrder lists the phases of a longer
//     play, as in k0s/join/play_rejoin.go. Each action_*.go has an action, and its rule shows which fields of the
//     step it reads.
//  4. Add a scenario, such as `plan play=NAME voters=3`, and regenerate.
//
// # Add an action
//
//  1. Write DISTRIBUTION/action_NAME.go, which declares the action and calls part.AddRule from init.
//     k0s/action_await_certs.go is an example. Its Impact is what a plan's summary says of it: how long it takes,
//     what it stops, and the way back.
//  2. Have its Op return a type from internal/op. A new one that is only command lines implements op.Commands,
//     as op.Restart does, and needs nothing in hostops. Any other needs one Go file in
//     hostops/internal/DISTRIBUTION that calls change.Register from init. A test fails if that is missing.
//  3. Plan it with Planner.Try in a play_*.go, and name that play in the Check that it cures.
//  4. Give the guard a scenario that it refuses and one that it permits. Teach a new operation to the in-memory
//     cluster in agent/world_changes_test.go, and add a drill to agent/drills_test.go. Then regenerate.
//
// # Add a distribution
//
//  1. Name it with a constant in cluster/host.go.
//  2. Write a folder in hostops/internal that exports a probe.Distribution, and add it to the list in
//     hostops/distributions.go. plain has the least of its own, and openshift the fewest shared plays.
//  3. Write a folder here that returns an engine.Distribution, and add it to the list in plays/plays.go. With
//     etcd.Common() as its part, it can be audited. To remove members, use etcd.Removal and etcd.Remover as
//     kubeadm does, so that the quorum guard is not written twice. etcd.Starter and etcd.Rolling give
//     restore-quorum and restart, as in plain.
//  4. To let an inventory name it, add it to the list in inventory/native.go and to docs/fleet.schema.json.
//     Then regenerate.
//
// # Add a scenario, and regenerate
//
// Add a case to a file in plays/testdata, with nothing after its line of dashes:
//
//	# One line on what is wrong.
//	audit voters=3
//	stop h2
//	----
//
// The lines before the dashes are events, which plays/events_test.go and the world_*_test.go beside it list. The
// comment on TestScenarios has the syntax of audit, plan, judge and dry-run. Then run:
//
//	go test ./plays -rewrite
//	go test ./internal/cli -run Promised -extend
//
// Read the diff. No other scenario should change, but for one that lists all plays. To test the scenarios
// themselves, switch a guard's condition off: one of them must fail.
//
// # Hard decisions
//
// Each has a worked case in its file.
//
//	Which group of hosts is the cluster                   view/host_group.go
//	Which host is which member                            view/match.go
//	Whether a member under another CA has its data        view/same_cluster.go
//	Whether a start would meet a wiped founder            view/rival.go
//	Which history is the true one after a lost majority   view/loss.go
//	Where a resume begins                                 engine/resume.go
//	Whether a failed connection is a broken path          etcd/paths.go
//	Whether a host has been restarted already             etcd/rolling.go
//	When a sick controller may be stopped for a program   etcd/rolling_undo.go
//	Whether a backup is that of a wiped founder           etcd/backup.go, etcd/rebuild/restore_source.go
//	When expired certificates may be renewed              k0s/action_renew_certs.go
//	Whether a start would change the version              k0s/controller/next_start.go
//	Which address has replaced the only member's          k0s/join/only_member.go
//	How far an upgrade has come on a host                 k0s/upgrade/progress.go
//	Whether a new k0s has opened the data                 k0s/upgrade/swap.go, hostops/internal/rebuild/untouched.sh
//	Which value a setting has at the next start           hostops/internal/k0s/settings.go
//	Whose manifests go into a backup                      hostops/internal/k0s/manifests.go
//	Which settings a host keeps in a restore              hostops/internal/k0s/config_merge.go
//	Which storage has a controller's data                 hostops/internal/k0s/kine.go
//	Which entries of a survivor's log are kept            hostops/internal/etcd/wal.go
//	How far the revision is raised                        hostops/internal/backup/member.go
//	Which of a peer's settings a new host gets            internal/op/adaptation.go
//	Which members are asked for a hash in a backup        agent/backup_compare.go
//	Which backups a retention deletes                     agent/backup_retention.go
//	Why the lock holds                                    agent/lock.go
//	Which Ansible files are one inventory                 inventory/internal/ansible/folder.go
//	Whether two tools' files describe one cluster         inventory/merge.go
//
// # Reasons that span several files
//
//   - Two entries are one machine only if they give the same boot ID, root mount, hostname and first address.
//     A machine ID or a host key shows nothing, since clones share those.
//   - `k0s etcd member-list` merges equal and empty names, so it is only a cross-check.
//   - A cluster that has shrunk to one member has a record of the removals in its database, and a wiped founder
//     does not. That tells the two apart.
//   - A rejoin removes a member while it still runs. Only a wiped controller that runs under the member's ID and
//     the cluster's CA is stopped first, since etcd would decline the removal. On kubeadm and plain etcd, a member
//     that is down is stopped first too.
//   - The removal of a half-joined member has the usual quorum guard, and takes no snapshot of its own.
//   - On kubeadm, any node would found an empty cluster after `kubeadm upgrade`, and not only the first. So every
//     rejoin sets initial-cluster-state before it moves data.
//   - data-diverged blames a member only if a majority of the voters agree on another hash.
//   - A policy that denies the dry-run ConfigMap is no fault, while one that denies the Lease is.
//   - A service that a person has stopped may have been mended since. So it is member-down with the last line of
//     its log, unless its data was at fault.
//   - Settings are not compared during a run of muster or an upgrade.
//   - A rollback gives the controllers the old binary only after the new data is set aside, and only if no k0s
//     has opened the restored data meanwhile.
package plays
