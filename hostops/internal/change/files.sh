# shellcheck shell=sh disable=SC2154
# backup_name PATH sets $old to a name for the old content. A file's is hidden,
# because the kubelet and most daemons load every other file in their folders.
backup_name() {
	if [ -d "$1" ]; then
		old=$1.muster-$stamp
	else
		old=${1%/*}/.${1##*/}.muster-$stamp
	fi
}

# set_aside renames each line of $paths, and prints the new names.
set_aside() {
	by_lines
	for path in $paths; do
		if [ ! -e "$path" ]; then
			continue
		fi
		backup_name "$path"
		[ ! -e "$old" ] || return
		mv "$path" "$old" || return
		echo "$old"
	done
}

# check_room fails unless $needed_kib are free in $folder, or where it would be made.
check_room() {
	while [ ! -e "$folder/" ]; do
		folder=${folder%/*}
	done
	# shellcheck disable=SC2046
	set -- $(df -Pk "$folder/" | tail -n 1)
	free=${4:-0}
	if [ "$free" -ge "$needed_kib" ]; then
		return 0
	fi
	echo "$folder has $free KiB free, and $needed_kib are needed" >&2
	return 1
}
