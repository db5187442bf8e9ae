# shellcheck shell=sh disable=SC2154
# An upgrade records the size and the time of the data's files after the old k0s has stopped, and before the new one starts.
# Only equality counts, so no change of the clock can mislead. A file that appears or goes is a change too.

describe_data() {
	# shellcheck disable=SC2046
	stat -Lc '%s %y %n' $(cat "$data_record.paths") 2>/dev/null
}

# If none of the files was there, nothing is known.
data_is_untouched() { [ -s "$data_record" ] && [ "$(describe_data)" = "$(cat "$data_record")" ]; }

k0s_report_untouched() {
	if data_is_untouched; then
		tell untouched yes
	fi
}
