# shellcheck shell=sh disable=SC2154
# etcd_call SECONDS PATH [CURL-ARGUMENT...] calls the host's own etcd.
etcd_call() {
	call_limit=$1 call_path=$2
	shift 2
	curl -q -sS -g --noproxy '*' -m "$call_limit" --cacert "$ca_file" --cert "$cert_file" --key "$key_file" "$endpoint$call_path" "$@"
}

# lend_credentials hands the client certificate over, where curl cannot ask etcd.
lend_credentials() {
	ask cert cat "$cert_file"
	ask key cat "$key_file"
}

find_data() {
	tell etcd-dir "$etcd_dir"
	if [ -e "$etcd_dir/member/snap/db" ]; then tell etcd-data yes; elif [ -e "$etcd_dir/member" ]; then tell etcd-remains yes; fi
	if [ -n "$wal_dir" ] && find_wal; then tell wal-dir "$wal_dir"; fi
}

# find_wal sets $wal to a file of the write-ahead log, and fails if there is none.
find_wal() {
	set +f
	set -- "${wal_dir:-$etcd_dir/member/wal}"/*.wal
	set -f
	wal=$1
	[ -e "$wal" ]
}

# Every file of the log begins with the IDs of the member and of its cluster.
wal_head() { head -c 96 "$wal" | od -An -v -tx1; }

read_wal_head() { if find_wal; then ask wal-head wal_head; fi; }

# probe_etcd succeeds if this member completed a linearizable read.
probe_etcd() {
	tell etcd-client "$endpoint$newline$ca_file$newline$cert_file$newline$key_file"
	tell grpc-endpoint "$grpc_endpoint"
	ask ca cat "$ca_file" || return
	if ! have curl; then
		lend_credentials
		return 1
	fi
	ask status read_status
	# A forward would fare no better with an etcd that is down or hangs (7, 28),
	# or with a certificate that is at fault (51, 58, 60, 77).
	case "$? $etcd_status" in
	0*'"member_id":'*) ;;
	'7 '* | '28 '* | '51 '* | '58 '* | '60 '* | '77 '*) return 1 ;;
	*)
		lend_credentials
		return 1
		;;
	esac
	# A learner answers nothing more. Without a leader, the linearizable read
	# would only wait out its deadline.
	case $etcd_status in
	*'"isLearner":true'*) return 1 ;;
	*'"leader":'*)
		if ask members read_members; then
			ask origin etcd_call "$limit" /v3/kv/range -f -d "$origin_request"
			return 0
		fi
		;;
	esac
	ask local-members etcd_call "$limit" /v3/cluster/member/list -f -d '{}'
	return 1
}

read_status() { etcd_status=$(etcd_call "$limit" /v3/maintenance/status -d '{}') && printf '%s' "$etcd_status"; }

# Before 3.5 a member list cannot be linearizable, so a read of a key goes first.
read_members() {
	case $etcd_status in
	*'"version":"3.'[0-4].*) etcd_call "$limit" /v3/kv/range -f -d '{"key":"aGVhbHRo"}' >/dev/null || return ;;
	esac
	etcd_call "$limit" /v3/cluster/member/list -f -d '{"linearizable":true}'
}
