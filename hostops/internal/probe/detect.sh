# shellcheck shell=sh disable=SC2154,SC2034
any_exists() {
	for trace in "$@"; do
		if [ -e "$trace" ]; then
			return 0
		fi
	done
	return 1
}

# listens PORT takes the port in four hexadecimal digits: 094C is 2380.
listens() { grep -Eqs ":$1 0+:0000 0A" /proc/net/tcp /proc/net/tcp6; }

# peer_port_open asks once, since several tests want to know. It prefers ss, which asks the kernel for
# the listeners alone. To write /proc/net/tcp, the kernel walks its whole table of connections.
peer_port_open() {
	if [ -z "${peer_port-}" ]; then
		peer_port=closed
		if have ss && listeners=$(exec ss -ltn 2>/dev/null); then
			case $listeners in *':2380 '*) peer_port=open ;; esac
		elif listens 094C; then
			peer_port=open
		fi
	fi
	[ "$peer_port" = open ]
}

# detect sets $distribution, and fails if the host has none. Each line of
# $detectors is "NAME:FUNCTION", and the first function that succeeds wins.
detect() {
	for detector in $detectors; do
		if "${detector#*:}"; then
			distribution=${detector%%:*}
			return 0
		fi
	done
	return 1
}
