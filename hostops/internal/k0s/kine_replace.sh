# shellcheck shell=sh disable=SC2154
# describe_source prints what changes with every write to kine's files.
describe_source() {
	if [ -L "$database" ]; then
		echo "$database is a link, so its WAL lies elsewhere; put its real path into spec.storage.kine.dataSource" >&2
		return 1
	fi
	for suffix in '' -wal -journal; do
		if [ -e "$database$suffix" ]; then
			stat -c "%s %i %y =$suffix" "$database$suffix" || return
		fi
	done
}

# source_is_unchanged wants the file that was copied, as it was then. A run that was cut off may have set it aside,
# which keeps its size, its inode and its time. If it is nowhere, the copy may be weeks old.
source_is_unchanged() {
	if [ -e "$database" ]; then
		[ "$(describe_source)" = "$(cat "$staging/source")" ]
		return
	fi
	read -r copied <"$staging/source" || return
	set +f
	set -- "$database".muster-*/"${database##*/}"
	set -f
	stat -c '%s %i %y =' "$@" 2>/dev/null | grep -Fxq -e "$copied"
}

# place_database moves the new file last. A probe that sees its mark therefore knows that all the rest was done.
place_database() {
	staged_mark='' staged_size=''
	read -r staged_mark staged_size 2>/dev/null <"$staging/mark"
	if [ "$staged_mark" != "$database_mark" ]; then
		echo "$staging is gone, or is of another plan" >&2
		return 1
	fi
	if [ -e "$staging/source" ] && ! source_is_unchanged; then
		echo "$database was written to or lost after it was copied, so the copy is not used" >&2
		return 1
	fi
	# A start without the file would found an empty cluster, so a loss of power must not lead to one.
	run_disable >&2 && sync || return
	set_aside || return
	if [ -e "$staging/pki" ] && [ ! -e "$data_dir/pki" ]; then
		# The first move may be a copy to another file system.
		mkdir -p "$data_dir" && rm -rf "$data_dir/muster-new.part" || return
		mv "$staging/pki" "$data_dir/muster-new.part" && mv "$data_dir/muster-new.part" "$data_dir/pki" || return
	fi
	if [ -n "$database" ]; then
		swap_database || return
		record_data "$restored_record" "$database" "$database-wal"
	fi
	rm -rf "$staging"
	if have restorecon; then
		restorecon -R "${staging%/*}" "$data_dir/pki"
	fi
	sync
	run_enable >&2
}

# The old file goes first. SQLite would open it without its WAL, and lose the last writes in silence.
swap_database() {
	old=$database.muster-$stamp
	for suffix in '' -wal -shm -journal; do
		if [ -e "$database$suffix" ]; then
			(umask 077 && mkdir -p "$old") && mv "$database$suffix" "$old/" || return
		fi
	done
	if [ -e "$old" ]; then
		echo "$old"
	fi
	mkdir -p "${compacted_record%/*}" && echo "$database_mark $staged_size" >"$compacted_record" || return
	chmod 600 "$staging/state.db" && sync && mv "$staging/state.db" "$database"
}
