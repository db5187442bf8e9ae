# shellcheck shell=sh disable=SC2154,SC2034
# The part of the probe that needs root. It calls one distribution's function.
by_lines

# flag NAME sets $value to that flag's value among $words.
flag() {
	value='' previous=''
	for word in $words; do
		case $word in "$1"=*) value=${word#*=} ;; esac
		if [ "$previous" = "$1" ]; then value=$word; fi
		previous=$word
	done
}

words_in() { words=$(tr -d "\"'" 2>/dev/null <"$1" | tr ' ' '\n'); }

# nearest sets $url to the one among the URLs in $value that is on the loopback,
# or else to the first. k0s's server certificate names no other address.
nearest() {
	url=${value%%,*} urls=$value,
	while [ -n "$urls" ]; do
		candidate=${urls%%,*} urls=${urls#*,}
		case $candidate in
		*//127.0.0.1:* | *//0.0.0.0:* | *//\[::\]:*) url=${candidate%%//*}//127.0.0.1:${candidate##*:} && return ;;
		*//localhost:* | *//\[::1\]:*) url=${candidate%%//*}//localhost:${candidate##*:} ;;
		esac
	done
}

# find_endpoint reads etcd's flags in $words. With --listen-client-http-urls,
# the client port speaks only gRPC, and curl must go elsewhere.
find_endpoint() {
	flag --listen-client-urls
	nearest
	grpc_endpoint=${url:-https://127.0.0.1:2379}
	flag --listen-client-http-urls
	nearest
	endpoint=${url:-$grpc_endpoint}
}

# probe_pod reads an etcd that the kubelet runs, and succeeds if it is healthy.
# Its peer port says whether it runs: a sidecar may bear the same process name.
probe_pod() {
	if [ -e "$manifest" ]; then tell manifest "$manifest"; fi
	if listens 094C; then tell etcd-process yes; fi
	if [ -e "$cert_file" ] && probe_etcd; then return 0; fi
	read_wal_head
	return 1
}

if have ip; then ask addresses ip -o addr; fi
detect
"probe_$found"
