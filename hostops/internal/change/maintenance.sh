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

record_stop() { add_record "$of"; }

# The program may have rebooted the host, so the boot is read here. It may also have
# edited a unit, which muster can check only once systemd has loaded it.
record_success() {
	if have systemctl; then
		within "$limit" systemctl daemon-reload || return
	fi
	read -r now_in </proc/sys/kernel/random/boot_id || return
	add_record "$of $now_in"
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
