#!/bin/sh
# One boot of a test machine, in new network and mount namespaces:
# SYSTEM DISK SHARED-FOLDER ADDRESS LINK MAC CGROUP...
set -eu
system=$1 disk=$2 shared=$3 address=$4 link=$5 mac=$6
shift 6
for cgroup; do
	echo $$ >"$cgroup/cgroup.procs"
done

# Process 1 is on the testbed's network, which leads nowhere else. The link of
# the last boot may still be there.
nsenter --target 1 --net ip link delete "$link" 2>/dev/null || true
ip link add eth0 address "$mac" type veth peer name "$link" netns 1
nsenter --target 1 --net ip link set "$link" master hub up
ip addr add "$address/16" dev eth0
ip link set eth0 up
ip link set lo up
ip route add default via 10.99.0.1

# containerd cannot put its overlays on an overlay, so /var and /srv are plain folders.
mount -t overlay overlay -o "lowerdir=$system,upperdir=$disk/changes,workdir=$disk/work" "$disk/root"
mount --bind "$disk/var" "$disk/root/var"
mount --bind "$disk/srv" "$disk/root/srv"
# systemd-nspawn keeps its own state in /run, and must not find this machine's systemd there.
mount -t tmpfs tmpfs /run
echo $$ >"$disk/nspawn.pid"
exec systemd-nspawn --quiet --boot --directory="$disk/root" --machine="$link" --register=no --keep-unit --console=passive \
	--link-journal=no --resolv-conf=off --timezone=off --network-namespace-path=/proc/self/ns/net \
	--bind-ro="$shared:$shared:norbind" --capability=CAP_NET_ADMIN,CAP_IPC_LOCK --system-call-filter='@keyring bpf'
