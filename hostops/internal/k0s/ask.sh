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
	elif k0s_find_api && k0s_ready_and_dry_runs; then
		k0s_print_reply && [ "$said" = ok ]
	else
		k0s_kubectl_get /readyz
	fi
}

# A curl and its handshake cost four times what the dry runs do, so they go over the connection that asks for /readyz.
# Their replies wait in $dry_said and $dry_ended.
k0s_ready_and_dry_runs() {
	set --
	for api_path in $dry_runs; do
		set -- "$@" "$api_url$api_path"
	done
	if [ $# != 0 ]; then
		set -- --next -s -g --noproxy '*' -m "$dry_run_limit" --cacert "$pki/ca.crt" --cert "$pki/admin.crt" --key "$pki/admin.key" \
			-w "$between" -H 'Content-Type: application/json' -d "$dry_run_object" "$@"
	fi
	k0s_api_shortcut --no-fail --fail-early -w "$between" "$api_url/readyz" "$@" || return
	split_replies "$said"
	if [ -n "$reply_1" ]; then
		dry_said=$reply_2$between$reply_3 dry_ended=$ended ended=0
	fi
	said=$reply_1
}

k0s_api_get() {
	if k0s_find_api && k0s_api_shortcut --no-fail --fail-early -w "$between" "$api_url$1" "$api_url$2"; then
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
