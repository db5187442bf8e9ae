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
	# etcd refuses to run on these unless it is told that this is meant, as k0s tells it. A 64-bit kernel may run 32-bit programs.
	case $(uname -m) in
	arm* | aarch64) export ETCD_UNSUPPORTED_ARCH=arm ;;
	riscv64) export ETCD_UNSUPPORTED_ARCH=riscv64 ;;
	esac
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
# The status is 3 if etcd has ended, and 4 if the time is up.
await_replay() {
	tries=$((limit * 9))
	until grep -q 'ready to serve client requests' "$copy/log" 2>/dev/null; do
		tries=$((tries - 1))
		kill -0 "$forced" 2>/dev/null || return 3
		[ "$tries" -ge 0 ] || return 4
		sleep 0.1
	done
}

delete_copy() { rm -rf "$copy"; }
