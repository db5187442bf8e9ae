# shellcheck shell=sh disable=SC2154
# The part of the probe that needs no root. On a host with no control plane
# it is all of it, and starts no process.
read -r name 2>/dev/null </proc/sys/kernel/hostname || name=$(uname -n)
tell hostname "$name"

if [ -n "$find_role" ]; then
	if [ -e /etc/systemd/system/k0sworker.service ] || [ -e /etc/init.d/k0sworker ]; then
		tell worker k0s
		return
	fi
	# Of the nodes of a running swarm, only managers listen on port 2377.
	if [ -e /run/docker.pid ] && [ -r /proc/net/tcp ] && ! grep -Eqs ':0949 0+:0000 0A' /proc/net/tcp /proc/net/tcp6; then
		tell worker swarm
	fi
fi

if detect; then as_root; fi
