# shellcheck shell=sh disable=SC2154
# These connect to a peer as the host's etcd would, with $peer_cert and $peer_key.

# The header makes the request longer than a jumbo frame, as raft's messages are.
# etcd's peer port may agree to HTTP/2, and then speaks only HTTP/1.1.
# The far certificate is not verified: nothing secret is sent, and the far side tries the way back.
peer_curl() {
	padding=................................
	for _ in 1 2 3 4 5 6 7 8 9; do
		padding=$padding$padding
	done
	curl -q -s -g -k --http1.1 --noproxy '*' -H "X-Padding: $padding" \
		${peer_key:+--cert} ${peer_key:+"$peer_cert"} ${peer_key:+--key} ${peer_key:+"$peer_key"} "$@"
}

# try_peers is quick, and only shows which paths work. It prints a line for each peer of the member list in $members.
try_peers() {
	own=${etcd_status#*\"member_id\":\"}
	own=${own%%\"*}
	IFS='"'
	# shellcheck disable=SC2086
	set -- $members
	IFS=$newline
	urls='' id=''
	while [ $# -gt 2 ]; do
		case ${1-} in
		ID) id=${3-} ;;
		peerURLs) add_peer_url "${3-}" ;;
		esac
		shift
	done
	if [ -n "$urls" ]; then
		# shellcheck disable=SC2086
		peer_curl --connect-timeout 1 -m 2 -w '%{url_effective} %{http_code} %{time_connect}\n' $urls
	fi
}

add_peer_url() {
	case $1 in
	*//*[!]A-Za-z0-9.:_[-]*) ;;
	http://* | https://*) [ "$id" = "$own" ] || urls=$urls-o$newline/dev/null$newline$1/version$newline ;;
	esac
}

# try_paths tries all $urls at once. Each prints one short line, so the lines cannot mix.
try_paths() {
	by_lines
	for url in $urls; do
		try_path &
	done
	wait
}

# A server that speaks TLS turns a plain request away at once, in small packets.
try_path() {
	said=$(peer_curl -Sv --connect-timeout 3 -m 4 -o /dev/null "$url/version" 2>&1)
	status=$?
	short=none
	if [ "$status" = 28 ]; then
		short=$(curl -q -s -g --noproxy '*' -m 2 -o /dev/null -w '%{time_connect}' "http://${url#*//}/version")
		short=$?:$short
	fi
	complaint=''
	for line in $said; do
		case $line in
		'* connect to '*' failed: '*) complaint=${line##* failed: } ;;
		'curl: ('*) complaint=${complaint:-${line#*) }} ;;
		esac
	done
	printf '%s %s %s %.300s\n' "$url" "$status" "$short" "$complaint"
}
