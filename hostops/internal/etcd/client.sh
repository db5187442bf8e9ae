# shellcheck shell=sh disable=SC2154
# etcd_curl PATH [CURL-ARGUMENT...] reads from the host's own etcd.
etcd_curl() {
	call_path=$1
	shift
	curl -q -sS -g --noproxy '*' -m "$limit" --cacert "$ca_file" --cert "$cert_file" --key "$key_file" "$endpoint$call_path" "$@"
}

matching_metrics() { etcd_curl /metrics | grep -E "$pattern"; }

# report_credentials lets muster ask etcd through a forward, where curl cannot.
report_credentials() {
	ask cert cat "$cert_file"
	ask key cat "$key_file"
}
