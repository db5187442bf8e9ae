#!/bin/sh
# Installs the system that every test machine boots, in FOLDER.
set -eu
root=$1
packages=systemd,systemd-sysv,dbus,openssh-server,sudo,curl,openssl,procps,iproute2,iptables,nftables,e2fsprogs
packages=$packages,containerd,runc,containernetworking-plugins,busybox-static,haproxy
debootstrap --variant=minbase --include="$packages" bookworm "$root" >&2

# A test enables the services that it wants. The timers would only take CPU from etcd.
systemctl --quiet --root="$root" disable containerd haproxy nftables
systemctl --quiet --root="$root" mask apt-daily.timer apt-daily-upgrade.timer dpkg-db-backup.timer e2scrub_all.timer \
	e2scrub_reap.service fstrim.timer console-getty.service
rm -f "$root"/etc/ssh/ssh_host_* "$root"/var/cache/apt/archives/*.deb "$root/var/lib/dbus/machine-id"
: >"$root/etc/machine-id"
: >"$root/etc/resolv.conf"

chroot "$root" useradd -l -m -s /bin/bash -p '*' ops
echo 'ops ALL=(ALL) NOPASSWD: ALL' >"$root/etc/sudoers.d/ops"
printf '%s\n' 'AuthorizedKeysFile /etc/ssh/operator.pub' 'PasswordAuthentication no' >"$root/etc/ssh/sshd_config.d/testbed.conf"

# Pods get an address on a bridge of their own machine.
mkdir -p "$root/opt/cni" "$root/etc/cni/net.d"
ln -s /usr/lib/cni "$root/opt/cni/bin"
cat >"$root/etc/cni/net.d/10-pods.conflist" <<'JSON'
{"cniVersion": "0.4.0", "name": "pods", "plugins": [
  {"type": "bridge", "bridge": "pods", "ipam": {"type": "host-local", "subnet": "10.244.0.0/24"}}]}
JSON

# The kernel is shared, so /proc/sys is read-only here. A kubelet insists on
# these settings and on /dev/kmsg, and is shown files that say what it wants.
cat >"$root/usr/local/sbin/fit-for-kubelet" <<'SCRIPT'
#!/bin/sh -e
for setting in vm/overcommit_memory=1 vm/panic_on_oom=0 kernel/panic=10 kernel/panic_on_oops=1 \
	kernel/keys/root_maxkeys=1000000 kernel/keys/root_maxbytes=25000000; do
	file=$(mktemp /run/setting.XXXXXX)
	echo "${setting#*=}" >"$file"
	mount --bind "$file" "/proc/sys/${setting%=*}"
done
ln -s /dev/null /dev/kmsg
# The network's settings and the cgroups are the machine's own.
mount --bind /proc/sys/net /proc/sys/net
mount -o remount,bind,rw /proc/sys/net
findmnt -rn -t cgroup -o TARGET | xargs -r -n 1 mount -o remount,bind,rw
SCRIPT
chmod +x "$root/usr/local/sbin/fit-for-kubelet"
cat >"$root/etc/systemd/system/fit-for-kubelet.service" <<'UNIT'
[Unit]
DefaultDependencies=no
Before=sysinit.target
[Service]
Type=oneshot
RemainAfterExit=yes
ExecStart=/usr/local/sbin/fit-for-kubelet
[Install]
WantedBy=sysinit.target
UNIT
systemctl --quiet --root="$root" enable fit-for-kubelet
