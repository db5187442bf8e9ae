// Package hostops is all that touches a host. A [Reader] only reads, so an
// audit or a dry run cannot change anything. A [Changer] acts, and only while
// it holds the host's lock.
//
// The packages under internal are:
//
//	script/             sends a script, and reads its named facts; deadlines and the lock
//	probe/              the one command that reads a host of any distribution
//	change/             finds the handler for an operation; files and services
//	etcd/               the one client of etcd's API, by curl or through a forward; reads a member's files
//	database/           reads and checks the database files of etcd and kine, and trusts no page of them
//	backup/             archives, and the new member that is made on the operator's machine
//	rebuild/            builds and places that member on a host, and edits etcd's initial settings
//	delivery/           puts files from an archive or a peer on a host, and sets the old ones aside
//	logs/ redact/       the line that says why a program ended; taking secrets out
//	kube/ network/      calls of kubectl, and tests of a connection
//	k0s/ kubeadm/ plain/ openshift/    each one's probe script, parser and changes
//
// # Scripts
//
// Text from outside enters a script only as a quoted variable. Answers come back in frames that bear a random
// mark. Each command has a deadline on the host, since a leave that waited for quorum would otherwise fire
// whenever quorum came back. Every script runs under set -u, and inputs_test.go fails if a script reads a
// variable that its caller does not set.
//
// To read a new fact, add a field to cluster.Host, a `tell NAME VALUE` to the distribution's probe.sh, and
// found.Fact("NAME") to the parser beside it.
//
// # What an audit sends
//
// An audit of a healthy cluster is one connection per host. It sends one command, and a second to hash the files
// that the settings name. Plain etcd takes one more for its settings, or two with a config file. So does a k0s
// whose etcd is stopped and whose configuration moves etcd's files. The rules that find a host's paths are tables,
// as in internal/k0s/paths.go, and travel with the first command.
//
// Where the k0s binary on disk is the one that runs, curl reads its status socket, and its API server with the
// admin certificate, because that binary is slow to start. Otherwise, or if that fails, the probe runs
// `k0s status` and `k0s kubectl`.
//
// A host's output is capped at 4 MiB. Of a log, 3,000 lines and 256 KiB are read at most, and one line of 400
// bytes is kept. The request that tests a path between peers has 16 KiB, so that lost large packets show.
//
// # Records in /var/lib/muster
//
//	unfinished        that a play has taken this host out of service; removed when it is back
//	while-down        whether the program of --while-down has succeeded, and which k0s ran before it
//	before-program    the configuration from before that program, if it differs afterwards
//	before-undo       the same, of a controller that did not serve
//	before-upgrade*   the size and the time of the data's files before a new k0s started
//	restored*         the same, as a restore has placed them
//	kine-compacted    the size of the last SQLite file that defrag or restore has built
//	machines          cleaned copies of OpenShift's Machines
//
// The IDs of join tokens lie there too, until each is invalidated. cleanup deletes the copies, and any snapshots
// in the folder snapshots, but none of the records. The snapshot before a removal lies in etcd's data directory
// instead, so that it goes with etcd's data, as in `k0s reset`.
package hostops
