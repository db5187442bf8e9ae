# shellcheck shell=sh disable=SC2154
# The part of the probe that needs no root. On a host with no control plane
# it is all of it, and starts one process, a grep.
read -r name 2>/dev/null </proc/sys/kernel/hostname || name=$(uname -n)
tell hostname "$name"

# Containers share the boot ID of their kernel, but no two of its mounts have one ID.
boot='' mount=''
read -r boot 2>/dev/null </proc/sys/kernel/random/boot_id
read -r mount 2>/dev/null </proc/self/mountinfo
if [ -n "$boot" ]; then tell instance "$boot ${mount%% *}"; fi

if [ -n "$find_role" ]; then
	if [ -e /etc/systemd/system/k0sworker.service ] || [ -e /etc/init.d/k0sworker ]; then
		tell worker k0s
		return
	fi
	# Of the nodes of a running swarm, only managers listen on port 2377.
	if [ -e /run/docker.pid ] && [ -r /proc/net/tcp ] && ! listens 0949; then
		tell worker swarm
	fi
fi

if [ "$distribution" = none ]; then return; fi

# A package of etcd that is only installed leaves none of these traces. The
# folder that `kubeadm reset` leaves behind is closed to us too, and is empty.
if any_of /var/lib/rancher/rke2/server /etc/rancher/rke2/rke2.yaml; then
	tell unaudited rke2
elif any_of /var/lib/rancher/k3s/server /etc/rancher/k3s/k3s.yaml /etc/systemd/system/k3s.service /etc/init.d/k3s; then
	tell unaudited k3s
elif any_of /etc/etcd.env /etc/systemd/system/etcd.service /var/lib/etcd/member /var/lib/etcd/default /var/lib/etcd/default.etcd; then
	tell unaudited etcd
elif [ -d /var/lib/etcd ] && [ ! -x /var/lib/etcd ] && [ ! -e /etc/kubernetes ]; then
	tell unaudited etcd
elif [ ! -e /run/k0s/status.sock ] && listens 094C; then
	tell unaudited etcd
fi

if detect; then as_root; fi
