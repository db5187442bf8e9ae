# shellcheck shell=sh disable=SC2154,SC2034
# etcd_curl PATH [CURL-ARGUMENT...] reads from etcd. Over plain HTTP, no file is named.
etcd_curl() {
	call_path=$1
	shift
	curl -q -sS -g --noproxy '*' -m "$limit" ${ca_file:+--cacert} ${ca_file:+"$ca_file"} \
		${cert_file:+--cert} ${cert_file:+"$cert_file"} ${cert_file:+--key} ${cert_file:+"$key_file"} "$endpoint$call_path" "$@"
}

matching_metrics() { etcd_curl /metrics | grep -E "$pattern"; }

# report_credentials lets muster ask etcd through a forward, where curl cannot.
report_credentials() {
	by_forward=yes
	ask cert cat "${cert_file:-/dev/null}"
	ask key cat "${key_file:-/dev/null}"
}
