# shellcheck shell=sh disable=SC2154
# These replace the k0s that a service runs.

# swap_binary starts the service whatever has failed after its stop, since either binary is better than none.
swap_binary() {
	by_lines
	if [ -n "$only_if_untouched" ] && ! data_is_untouched; then
		echo touched
		return 0
	fi
	keep_old_binary || return
	[ -z "$running" ] || run_stop >&2 || return
	if [ -n "$only_if_untouched" ] && ! data_is_untouched; then
		echo touched
	else
		put_in_place
	fi
	placed=$?
	[ -n "$stays_stopped" ] || run_start >&2 || return
	return "$placed"
}

# The kept binary comes before the stop. So a later run never finds the service stopped without this sign that muster has done that.
keep_old_binary() {
	[ -n "$keep" ] || return 0
	set +f
	rm -f "$keep"[0-9]*
	if [ -n "$keeps_only_last" ]; then
		rm -f "${binary%/*}/.${binary##*/}"-v*.muster-[0-9]*
	fi
	set -f
	if [ -z "$process" ]; then
		ln "$binary" "$keep$stamp"
	else
		cat "/proc/$process/exe" >"$part" && chmod 755 "$part" && sync "$part" && mv "$part" "$keep$stamp"
	fi
}

put_in_place() {
	if [ -n "$data" ]; then
		record_data || return
	fi
	exchange_drop_ins || return
	[ -n "$source" ] || return 0
	if [ -n "$restage" ] && [ -e "$binary" ]; then
		rm -f "$restage" && ln "$binary" "$restage" || return
	fi
	mv "$source" "$binary" || return
	if have restorecon; then
		restorecon "$binary"
	fi
	return 0
}

record_data() {
	mkdir -p "${data_record%/*}" && printf '%s\n' "$data" >"$data_record.paths" || return
	describe_data >"$data_record"
	return 0
}

exchange_drop_ins() {
	[ -n "$drop_ins_in" ] || return 0
	set +f
	set -- "$drop_in_folder"/*.toml"$drop_ins_in"
	set -f
	for file in "$@"; do
		in_use=${file%"$drop_ins_in"}
		if [ -e "$file" ]; then
			[ ! -e "$in_use" ] || mv "$in_use" "$in_use$drop_ins_out" || return
			mv "$file" "$in_use" || return
		fi
	done
}
