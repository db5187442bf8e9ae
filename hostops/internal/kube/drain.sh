# shellcheck shell=sh
# Both functions print nothing if there was nothing to do.
drain() {
	name_and_cordon=$(run_get) || return
	[ -n "$name_and_cordon" ] || return 0
	# A cordon that is there already is someone else's, and gets no mark.
	if [ "${name_and_cordon#*:}" != true ]; then
		run_mark >/dev/null || return
	fi
	run_drain >/dev/null || return
	echo changed
}

uncordon() {
	marked=$(run_get) || return
	[ -n "$marked" ] || return 0
	run_uncordon >/dev/null || return
	echo changed
}
