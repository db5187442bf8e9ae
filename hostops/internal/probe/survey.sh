# shellcheck shell=sh disable=SC2154
# This is the part of the probe that needs no root. It fails if there is no more to read.
# On a host with no control plane it starts one process, to see which ports are open.

# any_succeeds takes the names of functions, one on each line.
any_succeeds() {
	for test_function in $1; do
		if "$test_function"; then
			return 0
		fi
	done
	return 1
}

read -r name 2>/dev/null </proc/sys/kernel/hostname || name=$(uname -n)
tell hostname "$name"

# Containers share the boot ID of their kernel, but no two of its mounts have one ID.
boot=''
read -r boot 2>/dev/null </proc/sys/kernel/random/boot_id
mount=''
read -r mount 2>/dev/null </proc/self/mountinfo
if [ -n "$boot" ]; then
	tell instance "$boot ${mount%% *}"
fi

if [ -n "$find_role" ]; then
	if any_succeeds "$worker_tests"; then
		tell worker yes
		return 1
	fi
	# Of the nodes of a running Docker swarm, only managers listen on port 2377.
	if [ -e /run/docker.pid ] && [ -r /proc/net/tcp ] && ! listens 0949; then
		tell worker yes
	fi
fi

if [ -n "$hostname_only" ]; then
	return 1
fi

# These count only if no distribution reads the host, as with an etcd in a container.
# A package of etcd that is only installed leaves none of these traces.
if any_exists /var/lib/rancher/rke2/server /etc/rancher/rke2/rke2.yaml; then
	tell unaudited rke2
elif any_exists /var/lib/rancher/k3s/server /etc/rancher/k3s/k3s.yaml /etc/systemd/system/k3s.service /etc/init.d/k3s; then
	tell unaudited k3s
elif any_exists /etc/etcd.env /etc/systemd/system/etcd.service; then
	tell unaudited etcd
elif any_exists /var/lib/etcd/member /var/lib/etcd/default /var/lib/etcd/default.etcd; then
	tell unaudited etcd
elif [ -d /var/lib/etcd ] && [ ! -x /var/lib/etcd ] && [ ! -e /etc/kubernetes ]; then
	# A folder that we cannot enter may hold data. Beside /etc/kubernetes it does
	# not count, since resetting a node leaves such a folder behind, empty.
	tell unaudited etcd
elif ! any_succeeds "$running_tests" && peer_port_open; then
	tell unaudited etcd
fi

# A host that was reset may still have what muster has left there.
detect || [ -e /var/lib/muster ]
