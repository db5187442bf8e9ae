# shellcheck shell=sh disable=SC2154,SC2034
# verify FILE sets $stated_sum. A snapshot ends in the SHA-256 of all that comes before.
verify() {
	size=$(($(wc -c <"$1")))
	[ "$size" -gt 32 ] || return
	stated_sum=$(tail -c 32 "$1" | od -An -v -tx1 | tr -d ' \n')
	actual_sum=$(head -c $((size - 32)) "$1" | sha256sum)
	[ "${actual_sum%% *}" = "$stated_sum" ]
}

# Each chunk is padded by itself. The base64 of Rust's coreutils before 0.4.0
# rejects padding in mid-stream, and is then started once for each chunk.
decode_chunks() {
	if [ "$(printf 'QQ==\nQg==\n' | base64 -d 2>/dev/null)" = AB ]; then
		base64 -d
	else
		awk '{ print | "base64 -d"; close("base64 -d") }'
	fi
}

stream() {
	if [ -z "$archive_member" ]; then
		# The gateway sends lines of JSON, in which only the base64 strings are this long.
		run_source | tr '"' '\n' | grep -E '^.{44}' | decode_chunks
	else
		# A backup stages its files in TMPDIR, which must be where there is room.
		# That path is relative, since k0s gives a file another name in the archive if its path has the data directory.
		export TMPDIR=.
		(cd "${path%/*}" && run_source) | tar -xzO "$archive_member"
	fi
}

# save_snapshot prints "kept" or "saved", and the SHA-256.
save_snapshot() {
	# A snapshot holds every Secret of the cluster.
	umask 077
	folder=${path%/*}
	mkdir -p "$folder" || return
	if [ -f "$path" ] && [ $(($(date +%s) - $(stat -c %Y "$path"))) -lt "$keep_seconds" ] && verify "$path"; then
		echo "kept $stated_sum"
		return
	fi
	check_room || return
	stream >"$path.part"
	if ! verify "$path.part"; then
		rm -f "$path.part"
		echo 'the snapshot does not match its own hash' >&2
		return 1
	fi
	mv "$path.part" "$path" || return
	echo "saved $stated_sum"
}
