# shellcheck shell=sh disable=SC2154,SC2034
# These ask the host's own API server. A distribution defines NAME_api_ready, and NAME_api_get and NAME_api_create.
# The last two take one or two paths, and end each reply with $between.

# report_api takes the name of the host's Node from $node, which is empty if it runs no kubelet.
report_api() {
	api_ready=''
	if [ -z "$readiness" ] || ! ask api-ready "${distribution}_api_ready"; then
		return
	fi
	api_ready=yes
	case ${node-} in
	'' | *[!A-Za-z0-9.-]*) ;;
	*)
		node=$(printf %s "$node" | tr ABCDEFGHIJKLMNOPQRSTUVWXYZ abcdefghijklmnopqrstuvwxyz)
		tell node-name "$node"
		ask node "${distribution}_api_get" "/api/v1/nodes/$node" "$node_leases/$node"
		;;
	esac
	if [ -n "$dry_runs" ]; then
		(
			limit=$dry_run_limit
			input=$dry_run_object
			# shellcheck disable=SC2086
			ask dry-run "${distribution}_api_create" $dry_runs
		)
	fi
}

# origin_is_encrypted looks for "k8s:en" in base64, at the start of the value that etcd gave for kube-system.
origin_is_encrypted() {
	case $origin in
	*'"value":"azhzOmVu'*) ;;
	*) [ -n "$1" ] ;;
	esac
}

# report_origin KNOWN-TO-BE-ENCRYPTED comes after report_api, and does not wait a second time for a server that is not ready.
report_origin() {
	if origin_is_encrypted "$1" && { [ -z "$readiness" ] || [ -n "$api_ready" ]; }; then
		ask api-origin "${distribution}_api_get" "$origin_path"
	fi
}

# each_path FUNCTION PATH... is for kubectl, which takes one path at a time.
each_path() {
	call=$1
	shift
	for api_path in "$@"; do
		"$call" "$api_path" 2>&1
		if [ $? = 137 ]; then
			return 137
		fi
		printf %s "$between"
	done
}
