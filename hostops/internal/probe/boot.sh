# shellcheck shell=sh disable=SC2154
# These gather what a restart or a reboot must know. They start no process on a host without cloud-init.

cloud_init_sets_name() {
	set +f
	set -- /etc/cloud/cloud.cfg /etc/cloud/cloud.cfg.d/*.cfg
	set -f
	[ -e "$1" ] && [ ! -e /etc/cloud/cloud-init.disabled ] && ! grep -Eqs '^preserve_hostname: *[Tt]rue' "$@"
}

report_boot() {
	if [ -r /etc/hostname ]; then
		while read -r line || [ -n "$line" ]; do
			case $line in
			'' | '#'*) ;;
			*) tell static-hostname "$line" ;;
			esac
			line=''
		done </etc/hostname
	fi
	if cloud_init_sets_name; then
		line=''
		read -r line 2>/dev/null </var/lib/cloud/data/previous-hostname
		tell cloud-init "$line"
	fi
	if find_inhibitor; then
		tell inhibitor "$inhibitor"
	fi
	report_lock
	if [ -r "$maintenance_record" ]; then
		records=''
		while read -r line; do
			records=$records$line$newline
		done <"$maintenance_record"
		tell maintenance "$records"
	fi
}

# A lock begins with the uptime at which it lapses.
report_lock() {
	set +f
	set -- /run/muster/lock.*
	set -f
	for file in "$@"; do
		if read -r expiry line 2>/dev/null <"$file" && [ "${expiry%% *}" -gt "${uptime%%.*}" ] 2>/dev/null; then
			tell locked yes
		fi
	done
}
