# shellcheck shell=sh disable=SC2154,SC2034
# install_service writes the service last. A probe that sees it therefore knows that all the rest was done.
install_service() {
	if [ -e "$config" ]; then
		backup_name "$config"
		cp -p "$config" "$old" || return
	fi
	# The subshells keep the strict umask from the service's own file.
	(write_private_file) || return
	(path=$config && content=$new_text && write_private_file) || return
	# k0s logs its errors to the standard output.
	run_install >&2
}

# place_binary checks root's own copy, since the login user could still change the upload.
place_binary() {
	new=${binary%/*}/.${binary##*/}.muster-new
	mkdir -p "${binary%/*}" && rm -f "$new" && cat "$upload" >"$new" && check_and_rename
	placed=$?
	rm -f "$upload" "$new"
	return "$placed"
}

check_and_rename() {
	copied=$(sha256sum <"$new") || return
	if [ "${copied%% *}" != "$sum" ]; then
		echo "the copy has the SHA-256 ${copied%% *}, and the original $sum" >&2
		return 1
	fi
	chmod 755 "$new" || return
	says=$(within "$limit" "$new" version) || return
	if [ "$says" != "$version" ]; then
		echo "the copy is k0s $says, not $version" >&2
		return 1
	fi
	if [ -e "$binary" ]; then
		backup_name "$binary"
		ln "$binary" "$old" || return
	fi
	mv "$new" "$binary" || return
	if have restorecon; then
		restorecon "$binary"
	fi
}
