# shellcheck shell=sh disable=SC2154,SC2034
# These gather what says why a controller is sick.

# report_etcd_process takes the process from $etcd_pid, and its command line from $words.
report_etcd_process() {
	report_stat etcd-stat "$etcd_pid" || return
	settings='' peer_cert='' peer_key=''
	for word in $words $(tr '\0' '\n' 2>/dev/null <"/proc/$etcd_pid/environ"); do
		case $word in
		--force-new-cluster* | --config-file* | HTTPS_PROXY=* | https_proxy=* | HTTP_PROXY=* | http_proxy=* | NO_PROXY=* | no_proxy=* | \
			ETCD_QUOTA_BACKEND_BYTES=* | ETCD_FORCE_NEW_CLUSTER=* | ETCD_CONFIG_FILE=*)
			settings=$settings$word$newline
			;;
		--peer-cert-file=* | ETCD_PEER_CERT_FILE=*) peer_cert=${peer_cert:-${word#*=}} ;;
		--peer-key-file=* | ETCD_PEER_KEY_FILE=*) peer_key=${peer_key:-${word#*=}} ;;
		--peer-client-cert-file=* | ETCD_PEER_CLIENT_CERT_FILE=*) peer_cert=${word#*=} ;;
		--peer-client-key-file=* | ETCD_PEER_CLIENT_KEY_FILE=*) peer_key=${word#*=} ;;
		esac
	done
	flag --quota-backend-bytes
	tell etcd-settings "$settings--quota-backend-bytes=$value"
}

# report_vitals takes $kubeconfigs and $certificates, one on each line, and among those $etcd_server_cert,
# $etcd_peer_cert and $api_cert. With $served, it asks etcd and $api_url what they present.
report_vitals() {
	report_certificates
	report_file_systems
	report_paths
	set +f
	if any_exists "$etcd_dir"/member/snap/db.tmp.*; then
		tell defragmenting yes
	fi
	set -f
	case ${etcd_status-} in
	*NOSPACE*) ask space-metrics space_metrics ;;
	esac
	if [ -z "$served" ]; then
		return
	fi
	tell api-url "${api_url-}"
	# An etcd without quorum would leave the handshake hanging.
	if [ -n "$healthy" ]; then
		ask served-etcd expiry_served_at "$endpoint"
	fi
	if [ -n "$healthy" ] || [ ! -e "$ca_file" ]; then
		ask served-api expiry_served_at "${api_url-}"
	fi
}

# The flags of an etcd in a container may name files that the host has elsewhere.
report_paths() {
	if [ ! -e "${peer_cert-}" ] || [ ! -e "${peer_key-}" ]; then
		peer_cert=$etcd_peer_cert peer_key=${etcd_peer_cert%.crt}.key
	fi
	if [ ! -e "$peer_cert" ] || [ ! -e "$peer_key" ]; then
		peer_cert='' peer_key=''
	fi
	tell peer-cert "$peer_cert"
	tell peer-key "$peer_key"
	if [ -n "$paths" ] && [ -n "$healthy" ]; then
		ask paths try_peers
	fi
}

space_metrics() { etcd_curl /metrics | grep -E '^etcd_(debugging_mvcc_compact_revision|server_quota_backend_bytes) '; }

# Nothing is sent or trusted here, so the certificate need not be verified.
expiry_served_at() {
	set -- "$1/version"
	if [ -e "$cert_file" ]; then
		set -- "$@" --cert "$cert_file" --key "$key_file"
	fi
	curl -q -skv -g --noproxy '*' -m "$limit" -o /dev/null "$@" 2>&1 | grep 'expire date:'
}

report_certificates() {
	present=''
	keyed=''
	for file in $certificates; do
		if [ -e "$file" ]; then
			present=$present$file$newline
		fi
		if [ -e "${file%.crt}.key" ]; then
			keyed=$keyed$file$newline
		fi
	done
	if [ -z "$present" ]; then
		return
	fi
	tell with-keys "$keyed"
	tell etcd-server-cert "$etcd_server_cert"
	tell etcd-peer-cert "$etcd_peer_cert"
	tell api-cert "$api_cert"
	# head names each file only if it is given more than one.
	# shellcheck disable=SC2086
	ask certificates head -c 65536 /dev/null $present
	# A kubeconfig holds its key too, perhaps on the same line. Only the certificate is taken out.
	# shellcheck disable=SC2086
	if any_exists ${kubeconfigs-}; then
		ask kubeconfigs grep -HsoE 'client-certificate-data[":'\'' ]+[A-Za-z0-9+/=]+' ${kubeconfigs-}
	fi
}

report_file_systems() {
	folders=''
	for folder in "$etcd_dir/member/snap" "${wal_dir:-$etcd_dir/member/wal}" ${database:+"$database"}; do
		# A relative path has no root at which the search would end.
		case $folder in
		/*) ;;
		*) folder=/$folder ;;
		esac
		while [ ! -e "$folder/" ]; do
			folder=${folder%/*}
		done
		folders=$folders$folder/$newline
	done
	# shellcheck disable=SC2086
	ask blocks df -Pk $folders
	# shellcheck disable=SC2086
	ask inodes df -Pi $folders
}
