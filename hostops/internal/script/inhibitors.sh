# shellcheck shell=sh disable=SC2034
# find_inhibitor sets $inhibitor to who blocks a shutdown and why, and fails if nobody does.
#
# Without a terminal, systemctl ignores inhibitors before systemd 257. Its --check-inhibitors is missing before 248,
# and also objects to every user who is logged in, such as muster's own.
find_inhibitor() {
	set +f
	set -- /run/systemd/inhibit/*
	set -f
	for file in "$@"; do
		what='' mode='' who='' why=''
		if [ -f "$file" ]; then
			read_inhibitor <"$file"
		fi
		case "$mode $what" in
		block*shutdown*)
			inhibitor="$who ($why)"
			return 0
			;;
		esac
	done
	return 1
}

read_inhibitor() {
	while read -r line; do
		case $line in
		WHAT=*) what=${line#*=} ;;
		MODE=*) mode=${line#*=} ;;
		WHO=*) who=${line#*=} ;;
		WHY=*) why=${line#*=} ;;
		esac
	done
}
