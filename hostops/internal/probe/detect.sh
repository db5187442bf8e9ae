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
