# shellcheck shell=sh disable=SC2154,SC2034
# These ask a running k0s and its API server.

# Each start of the k0s binary costs a tenth of a second or more, and an apply probes after every step.
# So k0s_shortcut has curl ask the socket or server that k0s would ask. It leaves the reply in $said, and curl's
# status in $ended. It fails if k0s should be asked after all, which is whenever curl fails other than by its time limit.
k0s_shortcut() {
	if [ -z "$same_binary" ] || ! have curl; then
		return 1
	fi
	said=$(curl -q -fs -g --noproxy '*' -m "$limit" "$@")
	ended=$?
	[ "$ended" = 0 ] || [ "$ended" = 28 ]
}

k0s_print_reply() {
	if [ "$ended" != 0 ]; then
		echo 'it did not answer in time' >&2
		return "$ended"
	fi
	printf '%s' "$said"
}

k0s_status() {
	if k0s_shortcut --unix-socket /run/k0s/status.sock http://localhost/status; then
		k0s_print_reply
	else
		within "$limit" "$binary" status -o json
	fi
}

k0s_find_api() {
	pki=$data_dir/pki
	server=$(grep -Es '^ +server: https://' "$pki/admin.conf") && api_url=${server##* }
}

k0s_api_shortcut() { k0s_shortcut --cacert "$pki/ca.crt" --cert "$pki/admin.crt" --key "$pki/admin.key" "$@"; }

k0s_kubectl_get() { within "$limit" "$binary" kubectl get --raw "$1" --data-dir "$data_dir"; }

# An API server whose etcd is down is not asked, since it may hang. Of an etcd that is read through a forward, nothing is known here.
k0s_api_ready() {
	if [ ! -e "/proc/$pid/stat" ] && [ -z "$running" ] || { [ -e "$ca_file" ] && [ -z "$healthy${by_forward-}" ]; }; then
		return 1
	elif k0s_find_api && k0s_ask_all; then
		k0s_print_reply && [ "$said" = ok ]
	else
		k0s_kubectl_get /readyz
	fi
}

# A curl and its handshake cost four times what a request does, so one curl makes all that an audit has for the API server.
# It leaves the reply of /readyz in $said. The others wait in $api_origin, $listed and $plans, and in $dry_said and $dry_ended.
k0s_ask_all() {
	set --
	for api_path in $dry_runs; do
		set -- "$@" "$api_url$api_path"
	done
	if [ $# != 0 ]; then
		set -- --next -s -g --noproxy '*' -m "$dry_run_limit" --cacert "$pki/ca.crt" --cert "$pki/admin.crt" --key "$pki/admin.key" \
			-w "$between" -H 'Content-Type: application/json' -d "$dry_run_object" "$@"
	fi
	if [ -n "$objects" ]; then
		set -- "$api_url$members_path" "$api_url$autopilot_path" "$@"
	fi
	if origin_is_encrypted "$k0s_encrypted"; then
		set -- "$api_url$origin_path" "$@"
	fi
	k0s_api_shortcut --no-fail --fail-early -w "$between" "$api_url/readyz" "$@" || return
	IFS=$between
	# shellcheck disable=SC2086
	set -- $said
	IFS=$newline
	said=${1-}
	[ -n "$said" ] || return 0
	if origin_is_encrypted "$k0s_encrypted"; then
		shift
		api_origin=${1-}
	fi
	if [ -n "$objects" ] && [ -n "${3-}" ] && [ "$ended" = 0 ]; then
		listed=${2-} plans=$3
	fi
	if [ -n "$objects" ]; then
		dry_said=${4-}$between${5-}
	else
		dry_said=${2-}$between${3-}
	fi
	dry_ended=$ended ended=0
}

k0s_api_get() {
	if [ "$1" = "$origin_path" ] && [ -n "$api_origin" ]; then
		printf '%s' "$api_origin"
	elif k0s_find_api && k0s_api_shortcut --no-fail --fail-early -w "$between" "$api_url$1" ${2:+"$api_url$2"}; then
		k0s_print_reply
	else
		each_path k0s_kubectl_get "$@"
	fi
}

k0s_api_create() {
	if [ -z "${dry_ended-}" ]; then
		each_path k0s_kubectl_create "$@"
		return
	fi
	said=$dry_said ended=$dry_ended
	k0s_print_reply
}

k0s_kubectl_create() { within "$limit" "$binary" kubectl create --raw "$1" -f - --data-dir "$data_dir"; }

# k0s_list_members gets autopilot's plans with the same curl, and leaves them in $plans.
# A cluster without autopilot answers 404, which is no reason to start k0s and ask again.
k0s_list_members() {
	case ${listed-} in
	*'"EtcdMemberList"'*)
		printf '%s' "$listed"
		return
		;;
	esac
	plans=''
	if k0s_find_api && k0s_api_shortcut --no-fail --fail-early -w "$between" "$api_url$members_path" "$api_url$autopilot_path"; then
		split_replies "$said"
		case "$ended $reply_1" in
		'0 '*'"EtcdMemberList"'* | '28 ')
			said=$reply_1 plans=$reply_2
			k0s_print_reply
			return
			;;
		esac
	fi
	k0s_kubectl_get "$members_path"
}

k0s_list_plans() {
	if [ -n "$plans" ]; then
		printf '%s' "$plans"
	else
		k0s_kubectl_get "$autopilot_path"
	fi
}
