# shellcheck shell=sh disable=SC2154
# room_in FOLDER fails unless $needed_kib are free there, or where it would be made.
room_in() {
	folder=$1
	while [ ! -e "$folder/" ]; do folder=${folder%/*}; done
	# shellcheck disable=SC2046
	set -- $(df -Pk "$folder/" | tail -n 1)
	[ "$4" -ge "$needed_kib" ] && return
	echo "$folder has $4 KiB free, and $needed_kib are needed" >&2
	return 1
}
