# shellcheck shell=sh disable=SC2154
# report_files says of each line of $files when it was written, and gives a hash of it. Its content stays on the host.
report_files() {
	by_lines
	n=0
	for file in $files; do
		if [ -f "$file" ]; then
			ask "written-$n" stat -Lc %Y "$file"
			ask "hash-$n" hash_without_comments
		fi
		n=$((n + 1))
	done
}

hash_without_comments() { grep -aEv '^[[:space:]]*(#|$)' "$file" | tr -d '\r' | sha256sum; }
