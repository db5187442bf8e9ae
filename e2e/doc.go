// Package e2e runs the muster binary against real programs in the testbed.
//
// docs/testing.md says how to run it, and in short what is real. One subtest runs as in:
//
//	sudo MUSTER_E2E_BIN=/opt/k0s go test ./e2e -v -run TestK0sRecoverAndRestore/Restore
//
// The tests in k0s_shared_test.go run several subtests on one booted cluster, and each subtest can be run alone.
// The others need a cluster of their own shape, or leave it broken. Three tests run at a time, which fills two
// cores. The CPU goes mostly to starts of k0s and kube-apiserver, and to probes while muster or a test waits.
//
// # Test hosts
//
// A machine boots Debian under systemd-nspawn, with systemd 252, in a network namespace that has no route out. Its
// reboot is that of a container, on a shared kernel. Machines leave the services and cgroups around them as they
// were. Their system takes a minute to install, and is kept in /var/tmp/muster-testbed-system-*. They are tried on
// a kernel with both versions of cgroups mounted, and not on one with v2 alone. Container images are put together
// from the programs on the PATH. The tests of SSH and of speed use lighter hosts, which are an sshd in namespaces
// of its own.
//
// The practice fleet's stand-in for k0s has the real one's traps: member-list merges equal names, leave without an
// address removes the local member, both hang without quorum, a failed kubectl get prints an empty list, and on
// the affected versions a mixed-case member is not found. OpenRC is tried only there.
//
// # What is staged on k0s
//
// v1.30.4 and v1.32.3 run with etcd 3.5.36, and v1.34.3, v1.35.5 and v1.36.3 with etcd 3.6.17. Each is set up by
// `k0s install controller`. corrupted-removal can arise only from v1.34.1 to v1.35.4, and on v1.36.0.
//
//   - All five releases: the findings and plays, with kill -9 and resume; the upgrade verdict; a new hostname, a
//     reboot and a loss of power; and controllers that are also workers, with containerd, a drain under a disruption
//     budget, and haproxy as externalAddress.
//   - Health: each cause of a failed start, certificates, space, a proxy, mixed versions and diverged data.
//     On v1.34.3 and v1.36.3 also keys, settings, mounts, paths between peers, API servers, a scheduler that exits,
//     the Node, and audits during restarts.
//     The data disk is a bind mount. Mount units, OpenRC's log, the kernel's log of a kill for memory and MKE's
//     maintenance service are in unit tests and scenarios only.
//   - restart, reboot, add-member, replace-member and upgrade run under a writer that must never wait five seconds.
//   - recover and restore run with a writer, a watch and kill -9. muster reads the archive of `k0s backup`, and
//     `k0s restore` reads muster's.
//   - Backups, on v1.34.3 and v1.36.3: a bad page, a diverged member, a wiped founder, a deleted manifest, linked
//     keys, encrypted Secrets with every disk lost, and recover under NOSPACE. An autopilot Plan and a CORRUPT
//     survivor are not staged, and armv7 is not tried.
//   - v1.30.4 also runs restart, add-member, recover and restore, and the backups of TestK0sBackupsComeBack.
//   - Single nodes, on v1.34.3 with kine 0.14.6 and v1.36.3 with kine 0.16.3: defrag, restore and rejoin with kill -9
//     at each step, the first two with a writer and a watch. A loss of power within a play is in memory only.
//   - The verdict: a real worker and a request to a deprecated API on v1.34.3, and etcd 3.6 exiting on enable-v2.
//     The rules for cgroups and drop-ins are held against v1.36.3's own checks, where MUSTER_E2E_OTHER_K0S names it.
//     The other dropped flags are from Kubernetes' source, and the etcd of each release is from k0s's tags.
//   - Upgrades: v1.33.13 to v1.34.3, which is etcd 3.5 to 3.6, and v1.34.3 to v1.35.5 to v1.36.3 with a worker. There
//     is kill -9 at each step, and a k0s and a scheduler that fail to start. Downloads are from a server on loopback.
//   - k0sctl is tried outside the suite: it installs v1.34.3, muster repairs and rejoins from the same file, and
//     k0sctl then changes nothing. muster stands back during its upgrade.
//
// # What is staged elsewhere
//
//   - kubeadm: a bad flag, expired certificates, a CA, a mount, a firewall, a webhook, a frozen etcd, a kubeconfig,
//     one node's restart and reboot, and a `kubeadm join` that is cut short. rejoin, recover and restore have kill -9
//     at each step, reboots in mid-run, a watch and encrypted Secrets, and the first two a writer. One restore is
//     onto nodes without /etc/kubernetes. One is onto new names. The real kube-vip, and a restore onto new
//     addresses, were tried once outside the suite. update-peer-url is in scenarios only.
//   - Plain etcd: three machines of each version, with rejoin, recover and restore and kill -9 at each step, the first
//     under a real API server. Passwords are tried on 3.4, and an external etcd under k0s v1.34.3 and v1.35.5. The
//     test writes Kubespray's layout and the manifest of a kubeadm API server. A join by flags or a config file is in
//     unit tests only.
//   - Buckets: MinIO 2025-01-20, with a kill in mid-upload and 2,100 objects. k0s v1.34.3 is restored from a bucket
//     after the loss of every disk, and from a copy without quorum. The drill runs on backups of k0s, kine, kubeadm
//     and plain etcd. A slow store, dropped connections and the abort of old uploads meet only a server in the test's
//     own process, and watch --backups meets no real cluster.
//   - Cluster API: etcd 3.4 with a real learner. Its resource definitions and controllers are stand-ins.
//   - OpenShift: the Machine API, the etcd operator, the machine-config daemon and the reboot are stand-ins. Its
//     archive is made from files that the test writes, and the steps printed for a recovery were not carried out.
//
// # Longer runs of the other packages
//
//	MUSTER_SOAK=1-1000 go test ./agent -run ^TestRandomSchedules
//	MUSTER_WORLDS=1-50000 go test ./agent -run ^TestGenerated -timeout 1h
//	go test ./hostops/internal/backup -run Damaged -seeds 5000 -timeout 1h
//	go test ./inventory -fuzz FuzzLoad -fuzztime 5m
//
// MUSTER_SOAK chooses the seeds of the sweep too. The other fuzz targets are FuzzAnsibleSettings, FuzzConfig,
// FuzzSSHConfig, FuzzSettings, FuzzProbeOutput and FuzzDocuments, each in its own package. MUSTER_GENERATED sets how
// many generated files are held against ansible-inventory 2.14 and ssh -G 9.2. The former works out no template
// or ssh argument, so those are in fixed cases.
//
// A test must wait for an event, and never for a fixed time. To check that, run `go test -count=1 ./...` beside
// four processes that spin.
package e2e
