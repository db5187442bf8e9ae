# shellcheck shell=sh disable=SC2154
# add_record keeps the lines of earlier plans too, since one of those may be applied again.
add_record() {
	mkdir -p "${record%/*}" || return
	{
		tail -n 50 "$record" 2>/dev/null
		printf '%s\n' "$1"
	} >"$record.new" || return
	mv "$record.new" "$record"
}

record_stop() {
	keep_files || return
	[ -z "$version" ] || add_record "version $version" || return
	add_record "$of"
}

# keep_files makes its copies once for a plan. At a second try, the program may have changed the files already.
keep_files() (
	umask 077
	by_lines
	[ ! -e "$kept" ] || return 0
	mkdir -p "$kept.part" || return
	for file in $files; do
		if [ -f "$file" ]; then
			cat "$file" >"$kept.part/${file##*/}" || return
		fi
	done
	mv "$kept.part" "$kept"
)

# drop_equal_copies leaves nothing behind where the program has changed none of the files.
drop_equal_copies() (
	by_lines
	for file in $files; do
		copy=$kept/${file##*/}
		if [ -f "$copy" ] && [ -f "$file" ] && [ "$(cat "$copy")" = "$(cat "$file")" ]; then
			rm -f "$copy"
		fi
	done
	rmdir "$kept" 2>/dev/null || true
)

# The program may have rebooted the host, so the boot is read here. It may also have
# edited a unit, which muster can check only once systemd has loaded it.
record_success() {
	if have systemctl; then
		within "$limit" systemctl daemon-reload || return
	fi
	read -r now_in </proc/sys/kernel/random/boot_id || return
	add_record "$of $now_in" && drop_equal_copies
}

# reboot_once sees for itself that the boot is the one that was judged, since the facts may be seconds old.
reboot_once() {
	read -r now_in </proc/sys/kernel/random/boot_id || return
	if [ "$now_in" != "$boot" ]; then
		return 0
	elif find_inhibitor; then
		echo "$inhibitor blocks a shutdown" >&2
		return 1
	fi
	run_reboot
}

record_unfinished() {
	mkdir -p "${record%/*}" && printf '%s %s\n' "$work" "$(date +%s)" >"$record"
}
