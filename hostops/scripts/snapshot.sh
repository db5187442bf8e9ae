# shellcheck shell=sh disable=SC2154
# A snapshot ends in the SHA-256 of all that comes before.
sound() {
	size=$(($(wc -c <"$1")))
	[ "$size" -gt 32 ] || return
	stated=$(tail -c 32 "$1" | od -An -v -tx1 | tr -d ' \n')
	found=$(head -c $((size - 32)) "$1" | sha256sum)
	[ "${found%% *}" = "$stated" ]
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

# The gateway sends lines of JSON; only their base64 strings are this long.
# `k0s backup` stages its files in TMPDIR, which must be where there is room.
stream() {
	if [ -n "$by_curl" ]; then
		etcd_call "$limit" /v3/maintenance/snapshot -d '{}' | tr '"' '\n' | grep -E '^.{44}' | decode_chunks
	else
		export TMPDIR="${path%/*}"
		within "$limit" "$binary" backup --save-path - --data-dir "$data_dir" | tar -xzO etcd-snapshot.db
	fi
}

snapshot() {
	# It holds every Secret of the cluster.
	umask 077
	mkdir -p "${path%/*}" || return
	if [ -f "$path" ] && [ $(($(date +%s) - $(stat -c %Y "$path"))) -lt "$keep_seconds" ] && sound "$path"; then
		echo "kept $stated"
		return
	fi
	room_in "${path%/*}" || return
	stream >"$path.part"
	if ! sound "$path.part"; then
		rm -f "$path.part"
		echo 'the snapshot does not match its own hash' >&2
		return 1
	fi
	mv "$path.part" "$path" && echo "saved $stated"
}
