# shellcheck shell=sh disable=SC2154
# The lock is the file lock.N with the highest N: "EXPIRY TOKEN HOLDER". It is
# taken by linking lock.N+1, which only one contender can do, so a lapsed lock
# is never deleted under someone's feet. Time is the host's uptime, which no
# clock change moves. /run is empty after a boot.
locks=/run/muster

read_lock() {
	read -r now rest </proc/uptime
	now=${now%.*} generation=0 expiry=0 owner='' holder='' busy=0 busy_owner=''
	for file in "$locks"/lock.*; do
		if [ -e "$file" ] && [ "${file##*.}" -gt "$generation" ]; then generation=${file##*.}; fi
	done
	read -r expiry owner holder 2>/dev/null <"$locks/lock.$generation"
	read -r busy busy_owner 2>/dev/null <"$locks/busy"
	# A command that outlives its dead holder keeps the lock until it ends.
	if [ "$busy_owner" = "$token" ]; then busy=0; fi
}

# A renewal may run beside a change, so each script has a draft of its own.
draft() { printf '%s %s %s\n' "$1" "$token" "$2" >"$locks/draft.$mark"; }

k0sctl_at_work() {
	for file in /run/lock/k0sctl /tmp/k0sctl.lock; do
		if [ -f "$file" ] && [ $(($(date +%s) - $(stat -c %Y "$file"))) -lt 30 ]; then
			tell k0sctl "$(head -c 200 "$file")"
			return 0
		fi
	done
	return 1
}

# claim takes the lock or renews it. With $renewing set, it is lost to anyone
# who has had it since, even if they have let go again.
claim() {
	if k0sctl_at_work; then return 1; fi
	mkdir -p "$locks"
	read_lock
	draft $((now + lapse)) "$me"
	if [ "$owner" = "$token" ]; then
		mv "$locks/draft.$mark" "$locks/lock.$generation"
	elif [ "$generation" = 0 ] || { [ -z "$renewing" ] && [ "$expiry" -le "$now" ] && [ "$busy" -le "$now" ]; }; then
		ln "$locks/draft.$mark" "$locks/lock.$((generation + 1))" 2>/dev/null && rm -f "$locks/lock.$((generation - 1))"
	fi
	rm -f "$locks/draft.$mark"
	holding
}

holding() {
	read_lock
	if [ "$owner" = "$token" ] && [ "$busy" -le "$now" ]; then return 0; fi
	tell held "$expiry$newline$holder"
	return 1
}

release() {
	read_lock
	if [ "$owner" = "$token" ]; then
		draft 0 "$me"
		mv "$locks/draft.$mark" "$locks/lock.$generation"
	fi
}

# fenced SECONDS COMMAND... runs a change only while the lock is ours. It marks
# the host busy and then looks at the lock; claim takes the lock and then looks
# at the mark. So at least one of the two sees the other.
fenced() {
	claim || return
	# shellcheck disable=SC2034
	deadline=$((now + $1))
	draft $((deadline + 1)) ''
	mv "$locks/draft.$mark" "$locks/busy" || return
	shift
	# The mark must be cleared even if the connection is gone.
	trap '' PIPE HUP
	holding && "$@"
	rm -f "$locks/busy"
}
