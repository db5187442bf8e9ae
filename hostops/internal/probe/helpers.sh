# shellcheck shell=sh disable=SC2154,SC2034
# These serve every distribution's probe, which runs after by_lines.

# flag NAME sets $value to that flag's last value among the lines of $words.
flag() {
	value=''
	previous=''
	for word in $words; do
		case $word in
		"$1"=*) value=${word#*=} ;;
		esac
		if [ "$previous" = "$1" ]; then
			value=$word
		fi
		previous=$word
	done
}

# words_in FILE sets $words to the file's words, without quotes.
words_in() { words=$(tr -d "\"'" 2>/dev/null <"$1" | tr ' ' '\n'); }

# words_of PID sets $words to the command line of a process.
words_of() { words=$(tr '\0' '\n' 2>/dev/null <"/proc/$1/cmdline"); }

# report_stat NAME PID reports when a process started and what state it is in, and fails if there is none.
report_stat() { read -r process 2>/dev/null <"/proc/$2/stat" && tell "$1" "$process"; }

# consider TEST BASE SUFFIX tries one candidate of a rule from paths.go.
consider() {
	if [ -n "$chosen" ] || [ -z "$2" ]; then
		return 0
	fi
	if [ -z "$1" ] || test "$1" "$2$3"; then
		chosen=$2$3
	fi
}

# prefer_loopback sets $url to the one among the URLs in $value that is on the
# loopback, or else to the first. etcd's certificate may name no other address.
prefer_loopback() {
	url=${value%%,*}
	urls=$value,
	while [ -n "$urls" ]; do
		candidate=${urls%%,*}
		urls=${urls#*,}
		case $candidate in
		*//127.0.0.1:* | *//0.0.0.0:* | *//\[::\]:*)
			url=${candidate%%//*}//127.0.0.1:${candidate##*:}
			return
			;;
		*//localhost:* | *//\[::1\]:*) url=${candidate%%//*}//localhost:${candidate##*:} ;;
		esac
	done
}

# find_endpoint reads etcd's flags in $words. With --listen-client-http-urls,
# the client port speaks only gRPC, and curl must go elsewhere.
find_endpoint() {
	flag --listen-client-urls
	prefer_loopback
	grpc_endpoint=${url:-https://127.0.0.1:2379}
	flag --listen-client-http-urls
	prefer_loopback
	endpoint=${url:-$grpc_endpoint}
}
