# shellcheck shell=sh disable=SC2154,SC2034
# Every script starts with this, after its inputs have been set as variables.
# An input that is missing must end the script, and not become an empty path in a command that runs as root.
set -u
PATH=${PATH-/usr/bin:/bin}:/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin
LC_ALL=C
export PATH LC_ALL
unset KUBECONFIG
newline='
'

have() { command -v "$1" >/dev/null 2>&1; }

# by_lines makes the shell split unquoted variables at line ends only, and
# switches globs off.
by_lines() {
	set -f
	IFS=$newline
}

# tell NAME VALUE reports one fact. $mark is new for each script, so nothing that
# a host prints by itself can pass for a frame.
tell() { printf '\n%s begin %s\n%s\n%s end 0\n' "$mark" "$1" "$2" "$mark"; }

# ask NAME COMMAND... frames both outputs and the exit status of a command.
ask() {
	printf '\n%s begin %s\n' "$mark" "$1"
	printf '\n%s begin %s\n' "$mark" "$1" >&2
	shift
	"$@"
	asked=$?
	printf '\n%s end %s\n' "$mark" "$asked" >&2
	printf '\n%s end %s\n' "$mark" "$asked"
	return "$asked"
}

# within SECONDS COMMAND... feeds $input to a command and kills it on the host
# once the time is up. Losing the SSH connection would not end it, and a removal
# that waits for quorum would then happen whenever quorum came back. The signal
# is KILL because a frozen process ignores TERM.
within() {
	seconds=$1
	shift
	# A change of several commands has one $deadline for all, in seconds of uptime.
	if [ -n "${deadline-}" ]; then
		read -r uptime </proc/uptime
		left=$((deadline - ${uptime%%.*}))
		if [ "$left" -le 0 ]; then
			return 137
		fi
		if [ "$left" -lt "$seconds" ]; then
			seconds=$left
		fi
	fi
	if have timeout; then
		printf '%s' "${input-}" | timeout -s KILL "$seconds" "$@"
		return
	fi
	printf '%s' "${input-}" | "$@" &
	job=$!
	(sleep "$seconds" && kill -9 "$job") >/dev/null 2>&1 &
	watchdog=$!
	wait "$job"
	ended=$?
	kill "$watchdog" 2>/dev/null
	return "$ended"
}
