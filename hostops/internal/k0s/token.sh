# shellcheck shell=sh disable=SC2154
# read_token_id prints nothing if there is no token to invalidate.
read_token_id() {
	if [ -s "$record" ]; then
		cat "$record"
	else
		rm -f "$record"
	fi
}

invalidate_token() {
	run_invalidate >/dev/null || return
	rm -f "$record"
}

# make_token passes the token only through builtins and pipes, which keeps it
# out of the process list. A token is a zipped kubeconfig with "token: ID.SECRET".
make_token() {
	mkdir -p "${record%/*}" || return
	made=$(run_create) || return
	id=$(printf '%s' "$made" | base64 -d | gzip -dc | grep -E '^ +token: ') || return
	id=${id##* }
	printf '%s\n' "${id%%.*}" >"$record" || return
	printf '%s' "$made"
}

# write_private_file makes a new file, so that an old file's mode does not apply.
write_private_file() {
	mkdir -p "${path%/*}" || return
	umask 077
	rm -f "$path.new"
	printf '%s\n' "$content" >"$path.new" || return
	mv "$path.new" "$path"
}
