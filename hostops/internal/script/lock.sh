# shellcheck shell=sh disable=SC2154
# The lock is the file lock.N with the highest N, and reads "EXPIRY TOKEN HOLDER".
# The file busy reads "DEADLINE TOKEN" while a change runs. Times are the host's
# uptime, which no clock change moves, and /run is empty after a boot. Two versions of
# muster may meet on one host, so the names and the format must not change.
#
# Why the lock holds, with two runs A and B:
#
# 1. Both find that lock.4 has lapsed, and both try to link their draft as
#    lock.5. A link fails if the name exists, so only A's succeeds. B reads the
#    lock again, finds A's token, and gives up. Had they deleted lock.4 and made
#    it again, B could have deleted the lock that A had just taken.
#
# 2. A stalls, and lock.5 lapses. B takes lock.6 just as A starts a change.
#
#        A, in fenced              B, in claim
#        A1  writes busy           B1  links lock.6
#        A2  reads the lock        B2  reads busy
#
#    If B1 comes before A2, A sees B's token and runs nothing. Otherwise A1 came
#    before B2, so B sees that A is busy, and waits. Both may stand back, but
#    they cannot both go ahead.
#
# 3. A dies while its command runs on. Its lock lapses, but busy keeps B out
#    until the command ends, or until the deadline at which `within` kills it.
locks=/run/muster

read_lock() {
	read -r now rest </proc/uptime
	now=${now%.*}
	generation=0
	for file in "$locks"/lock.*; do
		if [ -e "$file" ] && [ "${file##*.}" -gt "$generation" ]; then
			generation=${file##*.}
		fi
	done
	expiry=0
	owner=''
	holder=''
	read -r expiry owner holder 2>/dev/null <"$locks/lock.$generation"
	busy=0
	busy_owner=''
	read -r busy busy_owner 2>/dev/null <"$locks/busy"
	if [ "$busy_owner" = "$token" ]; then
		busy=0
	fi
}

# draft TIME HOLDER writes a file to be moved or linked into place. A renewal
# may run beside a change, so each script has a draft of its own.
draft() { printf '%s %s %s\n' "$1" "$token" "$2" >"$locks/draft.$mark"; }

# k0sctl touches its own lock file for as long as it works on the host.
k0sctl_at_work() {
	for file in /run/lock/k0sctl /tmp/k0sctl.lock; do
		if [ -f "$file" ] && [ $(($(date +%s) - $(stat -c %Y "$file"))) -lt 30 ]; then
			tell k0sctl "$(head -c 200 "$file")"
			return 0
		fi
	done
	return 1
}

# claim takes the lock or renews it. A renewal fails if anyone else has had the
# lock since, even if they have let go, because they may have changed the cluster.
claim() {
	if k0sctl_at_work; then
		return 1
	fi
	mkdir -p "$locks"
	read_lock
	draft $((now + lapse)) "$me"
	if [ "$owner" = "$token" ]; then
		mv "$locks/draft.$mark" "$locks/lock.$generation"
	elif [ "$generation" = 0 ] || { [ -z "$renewing" ] && [ "$expiry" -le "$now" ] && [ "$busy" -le "$now" ]; }; then
		if ln "$locks/draft.$mark" "$locks/lock.$((generation + 1))" 2>/dev/null; then
			rm -f "$locks/lock.$((generation - 1))"
		fi
	fi
	rm -f "$locks/draft.$mark"
	holding
}

holding() {
	read_lock
	if [ "$owner" = "$token" ] && [ "$busy" -le "$now" ]; then
		return 0
	fi
	tell held-until "$expiry"
	tell held-by "$holder"
	return 1
}

release() {
	read_lock
	if [ "$owner" = "$token" ]; then
		draft 0 "$me"
		mv "$locks/draft.$mark" "$locks/lock.$generation"
	fi
}

# fenced SECONDS COMMAND... runs a change only while the lock is ours.
fenced() {
	claim || return
	# shellcheck disable=SC2034
	deadline=$((now + $1))
	draft $((deadline + 1)) ''
	mv "$locks/draft.$mark" "$locks/busy" || return
	shift
	# The file busy must be removed even if the connection is gone.
	trap '' PIPE HUP
	holding && "$@"
	rm -f "$locks/busy"
}
