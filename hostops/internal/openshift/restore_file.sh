# shellcheck shell=sh disable=SC2154
# restore_file prints where it has kept the old file, if there was one.
restore_file() {
	umask 022
	backup_name "$path"
	mkdir -p "${path%/*}" || return
	umask 077
	if [ -e "$path" ]; then
		cp -p "$path" "$old" || return
		# The new file starts as a copy, so that it keeps the owner.
		cp -p "$path" "$old.new" || return
		chmod 600 "$old.new" || return
		echo "$old"
	fi
	printf '%s' "$content" | base64 -d >"$old.new" || return
	chmod "$mode" "$old.new" || return
	mv "$old.new" "$path" || return
	if have restorecon; then
		restorecon "$path"
	fi
}
