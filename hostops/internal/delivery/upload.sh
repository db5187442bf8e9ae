# shellcheck shell=sh disable=SC2154
# stage_upload unpacks $upload, and gives the folder the name $staging only when it is whole.
# Each line of $owners reads "OWNER:GROUP NAME".
stage_upload() {
	unpack_upload
	staged=$?
	rm -rf "$upload" "$staging.part"
	return "$staged"
}

unpack_upload() {
	uploaded=$(sha256sum <"$upload") || return
	if [ "${uploaded%% *}" != "$sum" ]; then
		echo 'the upload does not match its hash' >&2
		return 1
	fi
	rm -rf "$staging" "$staging.part"
	mkdir -p "$staging.part" || return
	chmod 700 "$staging.part" || return
	# -o makes root the owner, and -p keeps the modes.
	tar -x -z -o -p -f "$upload" -C "$staging.part" || return
	by_lines
	for line in ${owners-}; do
		give_to "${line%% *}" "$staging.part/${line#* }"
	done
	sync
	mv "$staging.part" "$staging"
}

# give_to OWNER:GROUP FILE goes by names, since k0s's users have other numbers on each host.
# Where one of them is missing, k0s runs that program as root.
give_to() { chown "$1" "$2" 2>/dev/null || chown "${1%:*}" "$2" 2>/dev/null; }
