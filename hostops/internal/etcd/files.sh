# shellcheck shell=sh disable=SC2154
# report_files finds the last file of the write-ahead log, and its last block that is not all
# zeros. etcd fills each file with zeros beforehand, and a value may be zeros too.
report_files() {
	last=''
	for file in "$wal_dir"/*.wal; do
		last=$file
	done
	if [ ! -e "$last" ]; then
		tell no-log yes
		return
	fi
	tell wal "$last"
	ask sizes wc -c "$db" "$wal_dir"/*.wal || return
	block=$(($(wc -c <"$last") / block_size))
	while [ "$block" -gt 0 ] && [ "$(dd if="$last" bs="$block_size" skip="$block" count=1 2>/dev/null | tr -d '\0' | wc -c)" -eq 0 ]; do
		block=$((block - 1))
	done
	tell last-block "$block"
}

report_snapshots() {
	for file in "$snapshots"/*.db "$outer_snapshots"/*.db; do
		if [ -f "$file" ]; then
			printf '%s %s\n' "$(stat -c %Y "$file")" "$file"
		fi
	done
}

report_saved() {
	ask files report_snapshots
	if [ -d "$staging/member" ]; then
		tell staged yes
	fi
}
