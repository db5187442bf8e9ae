# shellcheck shell=sh disable=SC2154
# A record has the size and the time of the data's files at a moment when k0s is stopped. It shows whether any k0s has opened them since.
# Only equality counts, so no change of the clock can mislead. A file that appears or goes is a change too.

# record_data RECORD FILE...
record_data() {
	record=$1
	shift
	mkdir -p "${record%/*}" && printf '%s\n' "$@" >"$record.paths" || return
	# It reads only the list of paths.
	# shellcheck disable=SC2094
	describe_data "$record" >"$record"
	return 0
}

describe_data() {
	# shellcheck disable=SC2046
	stat -Lc '%s %y %n' $(cat "$1.paths") 2>/dev/null
}

# data_is_untouched RECORD fails if none of the files was there, since nothing is known then.
data_is_untouched() { [ -s "$1" ] && [ "$(describe_data "$1")" = "$(cat "$1")" ]; }

# report_untouched FACT RECORD
report_untouched() {
	if data_is_untouched "$2"; then
		tell "$1" yes
	fi
}
