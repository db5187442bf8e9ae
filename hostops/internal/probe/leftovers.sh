# shellcheck shell=sh disable=SC2154
# These report what earlier runs have left. They start no process on a host that has nothing of the kind.

# report_leftovers also looks into $aside_folders, which a distribution may set.
report_leftovers() {
	left=''
	for folder in ${etcd_dir-} ${wal_dir:+"${wal_dir%/*}"} ${manifest:+"${manifest%/*}"} ${aside_folders-} /etc/k0s \
		${database:+"${database%/*}"}; do
		set +f
		add_leftovers "$folder"/*.muster-* "$folder"/.*.muster-*
	done
	for folder in ${etcd_dir-} ${data_dir-} ${database:+"${database%/*}"}; do
		set +f
		add_leftovers "$folder"/muster-new "$folder"/muster-new.part "$folder"/muster-copy "$folder"/muster-snapshots/*
	done
	set +f
	add_leftovers /var/lib/muster/snapshots/* /var/lib/muster/machines/* /var/tmp/muster-upload.* \
		/var/lib/muster/before-program/* /var/lib/muster/before-undo/* /var/lib/muster/etcd-program*
	if [ -n "$left" ]; then
		# shellcheck disable=SC2086
		ask leftover-sizes du -sk $left
		# shellcheck disable=SC2086
		ask leftover-times stat -c '%Y %n' $left
		ask leftover-clock date +%s
	fi
}

# add_leftovers passes over what is in use again, as when a person has put a folder back with a link.
add_leftovers() {
	set -f
	for file in "$@"; do
		in_use=${file%.muster-*}
		# shellcheck disable=SC3013
		if [ "$file" != "$in_use" ] && [ "$file" -ef "$in_use" ]; then
			continue
		fi
		if [ -e "$file" ]; then
			left=$left$file$newline
		fi
	done
}

# The record is void once etcd or kine has run there, since a person has then finished the work or given it up.
report_unfinished() {
	# shellcheck disable=SC3013
	if [ -r "$unfinished_record" ] && [ ! "${etcd_dir-}/member/snap/db" -nt "$unfinished_record" ] &&
		[ ! "${database-}-wal" -nt "$unfinished_record" ]; then
		line=''
		read -r line <"$unfinished_record"
		tell unfinished "$line"
	fi
}
