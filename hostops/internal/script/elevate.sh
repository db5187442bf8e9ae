# shellcheck shell=sh disable=SC2154
# as_root runs $privileged. Each way is tried on a no-op first, so that a
# change can never be run twice because its first run looked like a refusal.
# A script that sets $repeatable changes nothing, and saves that start of sudo.
as_root() {
	login_uid=${login_uid:-$(id -u)}
	tell elevating "$login_uid"
	if [ "$login_uid" = 0 ]; then
		printf '%s\n' "$privileged" | sh
	elif [ -n "${repeatable-}" ] && [ -z "$password" ] && have sudo && printf '%s\n' "$privileged" | sudo -n sh; then
		return
	elif refusal=$(sudo -n sh -c : 2>&1); then
		printf '%s\n' "$privileged" | sudo -n sh
	elif have doas && doas -n sh -c : 2>/dev/null; then
		printf '%s\n' "$privileged" | doas -n sh
	elif [ -n "$password" ] && refusal=$(printf '%s\n' "$password" | sudo -S -k -p '' sh -c : 2>&1); then
		# Should sudo not read the password after all, it must not reach sh.
		# shellcheck disable=SC2016
		printf '%s\n%s\n%s\n' "$password" "$mark" "$privileged" |
			sudo -S -k -p '' sh -c 'while read -r line && [ "$line" != "$0" ]; do :; done; exec sh' "$mark"
	else
		have sudo || refusal='there is no sudo, and no doas rule with nopass'
		tell denied "$refusal"
	fi
}
