# shellcheck shell=sh disable=SC2154
# These replace the k0s that a service runs.

# swap_binary starts the service whatever has failed after its stop, since either binary is better than none.
swap_binary() {
	by_lines
	if [ -n "$only_if_untouched" ] && ! data_is_untouched "$data_record"; then
		echo touched
		return 0
	fi
	for file in $outdated; do
		rm -f "$file" || return
	done
	keep_old_binary || return
	[ -z "$running" ] || run_stop >&2 || return
	if [ -n "$only_if_untouched" ] && ! data_is_untouched "$data_record"; then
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
		# shellcheck disable=SC2086
		record_data "$data_record" $data || return
	fi
	if ! exchange_drop_ins "$drop_ins_in" "$drop_ins_out" || ! replace_binary; then
		# The binary that stays needs the drop-ins that it had.
		exchange_drop_ins "$drop_ins_out" "$drop_ins_in"
		return 1
	fi
}

replace_binary() {
	[ -n "$source" ] || return 0
	# mv refuses two names of one file.
	# shellcheck disable=SC3013
	if [ "$source" -ef "$binary" ]; then
		rm -f "$source"
		return
	fi
	if [ -n "$restage" ] && [ -e "$binary" ]; then
		rm -f "$restage" && ln "$binary" "$restage" || return
	fi
	mv "$source" "$binary" || return
	if have restorecon; then
		restorecon "$binary"
	fi
	return 0
}

# exchange_drop_ins IN OUT puts each NAME.toml with the ending IN to use. The file that it replaces gets the ending OUT.
exchange_drop_ins() {
	[ -n "$1" ] || return 0
	ending_in=$1 ending_out=$2
	set +f
	set -- "$drop_in_folder"/*.toml"$ending_in"
	set -f
	for file in "$@"; do
		in_use=${file%"$ending_in"}
		if [ -e "$file" ]; then
			[ ! -e "$in_use" ] || mv "$in_use" "$in_use$ending_out" || return
			mv "$file" "$in_use" || return
		fi
	done
}
