# shellcheck shell=sh disable=SC2154
# replay_copy has etcd apply the whole log to a copy of the database. The member's own files are only read.
replay_copy() {
	umask 077
	rm -rf "$copy"
	mkdir -p "$copy/member" || return
	cp -a "$etcd_dir/member/snap" "$copy/member/snap" || return
	cp -a "$etcd_dir/member/wal" "$copy/member/wal" || return
	if [ -n "$patch" ]; then
		# dd also cuts the file off there, and with it a record that a crash has left half written.
		printf '%s' "$patch" | base64 -d | dd of="$copy/member/wal/$patch_file" bs=8 seek="$patch_block" 2>/dev/null || return
	fi
	[ -x "$etcd" ] || etcd=etcd
	cd "$copy" || return
	# Its sockets are files in this folder, so no client and no peer can reach it.
	"$etcd" --data-dir="$copy" --force-new-cluster --quota-backend-bytes=68719476736 --heartbeat-interval=20 --election-timeout=200 \
		--listen-peer-urls=unix://peer:0 --listen-client-urls=unix://client:0 --advertise-client-urls=unix://client:0 >"$copy/log" 2>&1 &
	forced=$!
	await_replay
	replayed=$?
	# etcd writes its last batch to the database as it stops.
	kill "$forced" 2>/dev/null
	if [ "$replayed" != 0 ]; then
		kill -9 "$forced" 2>/dev/null
		tail -n 1 "$copy/log" >&2
	fi
	wait "$forced"
	return "$replayed"
}

# etcd says that it is ready once it has applied an entry of its own, which comes after all the others.
await_replay() {
	turns=$((limit * 9))
	until grep -q 'ready to serve client requests' "$copy/log" 2>/dev/null; do
		turns=$((turns - 1))
		if [ "$turns" -lt 0 ] || ! kill -0 "$forced" 2>/dev/null; then
			return 1
		fi
		sleep 0.1
	done
}

delete_copy() { rm -rf "$copy"; }

# stage_member gives the folder its name only when it is whole.
stage_member() {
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
	sync
	mv "$staging.part" "$staging"
}

# place_member moves the member last. A probe that sees its IDs therefore knows that all the rest was done.
place_member() {
	if [ ! -e "$staging/member/snap/db" ]; then
		echo "$staging is gone" >&2
		return 1
	fi
	set_aside || return
	for folder in $folders; do
		if [ -e "$staging/$folder" ] && [ ! -e "$data_dir/$folder" ]; then
			mv "$staging/$folder" "$data_dir/$folder" || return
		fi
	done
	mv "$staging/member" "$etcd_dir/member" || return
	rm -rf "$staging"
	if have restorecon; then
		restorecon -R "$etcd_dir" "$data_dir/pki"
	fi
	sync
}
