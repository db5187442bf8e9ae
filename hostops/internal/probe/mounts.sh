# shellcheck shell=sh disable=SC2154,SC2034,SC2094
# These find the file systems that are listed and not mounted. They start no process unless one is listed above the data.

# report_mounts PLACE... reports those that a place would lie on. The place "all" stands for any.
report_mounts() {
	places=''
	for place in "$@"; do
		places=$places$place$newline
		if has_link "$place"; then
			# BusyBox has no -m, and resolves no link that leads nowhere.
			places=$places$(readlink -m "$place" 2>/dev/null || printf %s "$(readlink "$link")${place#"$link"}")$newline
		fi
	done
	unmounted=''
	if [ -r /etc/fstab ]; then
		while IFS=' 	' read -r device point kind options rest || [ -n "$device" ]; do
			case $device in
			'#'*) ;;
			*) check_mount /etc/fstab ;;
			esac
			device=''
		done </etc/fstab
	fi
	set +f
	set -- /etc/systemd/system/*.mount
	set -f
	for unit_file in "$@"; do
		if [ -f "$unit_file" ]; then
			check_mount_unit
		fi
	done
	tell unmounted "$unmounted"
}

# has_link PATH leaves the innermost link of the path in $link.
has_link() {
	while [ ! -L "$1" ]; do
		case $1 in
		/*/*) set -- "${1%/*}" ;;
		*) return 1 ;;
		esac
	done
	link=$1
}

check_mount_unit() {
	point=''
	while IFS=' 	=' read -r name rest || [ -n "$name" ]; do
		if [ "$name" = Where ]; then
			point=$rest
		fi
		name=''
	done <"$unit_file"
	options=noauto
	set +f
	if any_exists /etc/systemd/system/*.wants/"${unit_file##*/}" /etc/systemd/system/*.requires/"${unit_file##*/}"; then
		options=defaults
	fi
	set -f
	check_mount "$unit_file"
}

# check_mount FILE adds a line to $unmounted. Of the options it keeps only noauto, since another may hold a password.
check_mount() {
	case $point in
	/*\\*) point=$(printf '%b' "$point") ;;
	/?*) ;;
	*) return ;;
	esac
	point=${point%/}
	if ! is_above_a_place || is_mounted; then
		return
	fi
	case ,$options, in
	*,noauto,*) unmounted="$unmounted$point	$1	manual$newline" ;;
	*) unmounted="$unmounted$point	$1$newline" ;;
	esac
}

is_above_a_place() {
	for place in $places; do
		case $place/ in
		all/ | "$point"/*) return 0 ;;
		esac
	done
	return 1
}

# The kernel lists a mount under its real path, and writes a space as fstab does.
# It lists an automount even if the disk behind it has failed. Listing its folder sets off one that works.
is_mounted() {
	real=$point
	if has_link "$point"; then
		real=$(readlink -f "$point") || return
	fi
	test -e "$real/."
	case $(printf '%b' "$(grep -F " ${real%% *}" /proc/self/mounts | grep -vF ' autofs ')") in
	*" $real "*) return 0 ;;
	esac
	return 1
}
