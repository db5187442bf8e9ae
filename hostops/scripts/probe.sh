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

# find_endpoint prefers the loopback among the addresses that etcd listens on.
find_endpoint() {
	flag --listen-client-urls
	case $value in
	'' | *//127.0.0.1:2379* | *//0.0.0.0:2379*) endpoint=https://127.0.0.1:2379 ;;
	*) endpoint=${value%%,*} ;;
	esac
}

# probe_pod reads an etcd that the kubelet runs, and succeeds if it is healthy.
# Its peer port says whether it runs: a sidecar may bear the same process name.
probe_pod() {
	if [ -e "$manifest" ]; then tell manifest "$manifest"; fi
	if grep -Eqs ':094C 0+:0000 0A' /proc/net/tcp /proc/net/tcp6; then tell etcd-process yes; fi
	[ -e "$cert_file" ] && probe_etcd
}

if have ip; then ask addresses ip -o addr; fi
detect
"probe_$found"
