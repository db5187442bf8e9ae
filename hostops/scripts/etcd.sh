# shellcheck shell=sh disable=SC2154
# etcd_call SECONDS PATH [CURL-ARGUMENT...] calls the host's own etcd.
etcd_call() {
	call_limit=$1 call_path=$2
	shift 2
	curl -q -sS -g --noproxy '*' -m "$call_limit" --cacert "$ca_file" --cert "$cert_file" --key "$key_file" "$endpoint$call_path" "$@"
}

# lend_credentials hands the client certificate over, for a host without curl.
lend_credentials() {
	ask cert cat "$cert_file"
	ask key cat "$key_file"
}

# probe_etcd succeeds if this member completed a linearizable read.
probe_etcd() {
	tell etcd-client "$endpoint$newline$ca_file$newline$cert_file$newline$key_file"
	ask ca cat "$ca_file" || return
	if ! have curl; then
		lend_credentials
		return 1
	fi
	ask status read_status || return
	# Without a leader the linearizable read would only wait out its deadline.
	case $etcd_status in
	*'"leader":'*) ask members etcd_call "$limit" /v3/cluster/member/list -f -d '{"linearizable":true}' && return ;;
	esac
	ask local-members etcd_call "$limit" /v3/cluster/member/list -f -d '{}'
	return 1
}

read_status() { etcd_status=$(etcd_call "$limit" /v3/maintenance/status -d '{}') && printf '%s' "$etcd_status"; }
