#!/bin/sh
# Process 1 of a test host: HOSTNAME FOLDER OPERATOR-KEY. It gives the host its
# own /etc, /usr and /var, says so, and then only reaps orphans.
set -eu
hostname "$1"
for top in etc usr; do
	mkdir -p "$2/$top" "$2/$top.work"
	mount -t overlay overlay -o "lowerdir=/$top,upperdir=$2/$top,workdir=$2/$top.work" "/$top"
done
for top in run tmp var/lib var/log srv home root; do
	mkdir -p "$2/own/$top"
	mount --bind "$2/own/$top" "/$top"
done
chmod 1777 /tmp
mkdir -p /run/sshd /run/lock
rm -f /etc/hosts /etc/hostname /etc/resolv.conf /etc/ssh/ssh_host_*
echo "127.0.0.1 localhost $1" >/etc/hosts
echo "$1" >/etc/hostname
: >/etc/resolv.conf
useradd -l -m -s /bin/bash -p '*' ops
usermod -p '*' root
install -m 644 "$3" /etc/ssh/operator.pub
echo 'ops ALL=(ALL) NOPASSWD: ALL' >/etc/sudoers.d/ops
ssh-keygen -q -t ed25519 -N '' -f /etc/ssh/ssh_host_ed25519_key
printf '%s\n' 'AuthorizedKeysFile /etc/ssh/operator.pub' 'PasswordAuthentication no' 'UsePAM no' >/etc/ssh/sshd_config
ip link set lo up
echo ready
exec >/dev/null 2>&1
while :; do
	sleep 600 &
	wait || true
done
