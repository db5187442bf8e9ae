# shellcheck shell=sh disable=SC2154
# A distribution sets $etcd_dir, $wal_dir, $endpoint, $grpc_endpoint, $ca_file,
# $cert_file and $key_file before it calls these.
report_data() {
	tell etcd-dir "$etcd_dir"
	if [ -e "$etcd_dir/member/snap/db" ]; then
		tell etcd-data yes
	elif [ -e "$etcd_dir/member" ]; then
		tell etcd-remains yes
	fi
	if [ -n "$wal_dir" ] && find_wal; then
		tell wal-dir "$wal_dir"
	fi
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

report_wal_head() {
	if find_wal; then
		ask wal-head wal_head
	else
		tell no-wal yes
	fi
}

# probe_etcd succeeds if this member completed a linearizable read.
probe_etcd() { probe_etcd_status && probe_etcd_members; }

# probe_etcd_status succeeds if curl got a status, and leaves that in $etcd_status.
probe_etcd_status() {
	tell etcd-endpoint "$endpoint"
	tell grpc-endpoint "$grpc_endpoint"
	tell etcd-ca-file "$ca_file"
	tell etcd-cert-file "$cert_file"
	tell etcd-key-file "$key_file"
	if [ -n "$ca_file" ]; then
		ask ca cat "$ca_file" || return
	fi
	if ! have curl; then
		report_credentials
		return 1
	fi
	ask status fetch_status
	# A forward would fare no better with an etcd that is down or hangs (7, 28),
	# or with a certificate that is at fault (51, 58, 60, 77).
	case "$? $etcd_status" in
	0*'"member_id":'*) ;;
	'7 '* | '28 '* | '51 '* | '58 '* | '60 '* | '77 '*) return 1 ;;
	*)
		report_credentials
		return 1
		;;
	esac
}

# probe_etcd_members fetches the replies that examine, in member.go, will ask for.
# It skips only requests that would be refused or would hang.
probe_etcd_members() {
	case $etcd_status in
	*'"isLearner":true'*) return 1 ;;
	*'"leader":'*)
		if fetch_members; then
			tell origin "$origin"
			return 0
		fi
		;;
	esac
	ask local_members etcd_call "$local_members_request"
	return 1
}

# etcd_call "PATH BODY" [CURL-ARGUMENT...]
etcd_call() {
	request=$1
	shift
	etcd_curl "${request%% *}" "$@" -d "${request#* }"
}

# A curl and its handshake cost more than all that etcd does for it, so one curl makes several requests.
# It sends each the same body, of which each takes the fields that it knows, and ends each reply with $between.
#
# split_replies TEXT sets $reply_1 to $reply_3. Cutting with a pattern would take dash quadratic time.
split_replies() {
	IFS=$between
	# shellcheck disable=SC2086
	set -- $1
	IFS=$newline
	reply_1=${1-} reply_2=${2-} reply_3=${3-}
}

# fetch_status also gets $members and $origin of a healthy member. The header has a member without
# a leader refuse at once, where it would hang. Such a member is then asked for its status alone.
fetch_status() {
	etcd_status='' members='' origin='' members_asked=''
	replies=$(etcd_curl "${status_request%% *}" "$endpoint${members_request%% *}" "$endpoint${origin_request%% *}" \
		--fail-early -f -H 'Grpc-Metadata-Hasleader: true' -w "$between" -d "$shared_body")
	ended=$?
	split_replies "$replies"
	case "$ended $reply_1" in
	'0 '* | *' {'*'}'*) etcd_status=$reply_1 members=$reply_2 origin=$reply_3 members_asked=yes ;;
	# etcd has refused the request (22), or curl is older than 7.52 (2).
	'22 '* | '2 '*) etcd_status=$(etcd_call "$status_request") || return ;;
	*) return "$ended" ;;
	esac
	printf '%s' "$etcd_status"
}

fetch_members() {
	case $etcd_status in
	*'"version":"3.'[0-4].*)
		ask health read_key || return
		members_asked=''
		;;
	esac
	ask members print_members
}

# etcd looks at the user only once a quorum has confirmed the read, so a refusal for want of one shows that quorum too.
read_key() {
	key_reply=$(etcd_call "$health_request") || return
	printf '%s' "$key_reply"
	case $key_reply in
	*'"header":'* | *'user name is empty'* | *'permission denied'*) ;;
	*) return 22 ;;
	esac
}

print_members() {
	if [ -z "$members_asked" ]; then
		split_replies "$(etcd_curl "${members_request%% *}" "$endpoint${origin_request%% *}" -f -w "$between" -d "$shared_body")"
		members=$reply_1 origin=$reply_2
	fi
	case $members in
	'{'*'"members":'*) printf '%s' "$members" ;;
	*) return 22 ;;
	esac
}
