# shellcheck shell=sh disable=SC2154
# own_data_dir leaves the folders above open, since etcd may not run as root.
own_data_dir() {
	if [ ! -d "$etcd_dir" ]; then
		(umask 022 && mkdir -p "$etcd_dir") && chmod 700 "$etcd_dir" || return
	fi
	[ -z "$user" ] || chown "$user" "$etcd_dir"
}

# place_member moves the member last. A probe that sees its IDs therefore knows that all the rest was done.
place_member() {
	if [ ! -e "$staging/member/snap/db" ]; then
		echo "$staging is gone" >&2
		return 1
	fi
	own_data_dir && chown -R "$(stat -Lc %u:%g "$etcd_dir")" "$staging/member" || return
	set_aside || return
	for folder in $folders; do
		if [ -e "$staging/$folder" ] && [ ! -e "$data_dir/$folder" ]; then
			mv "$staging/$folder" "$data_dir/$folder" || return
		fi
	done
	mv "$staging/member" "$etcd_dir/member" || return
	record_data "$restored_record" "$etcd_dir/member/snap/db" "$etcd_dir/member/wal"
	rm -rf "$staging" "$etcd_copy"
	if have restorecon; then
		restorecon -R "$etcd_dir" ${data_dir:+"$data_dir/pki"}
	fi
	sync
}
