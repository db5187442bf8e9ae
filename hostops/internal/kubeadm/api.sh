# shellcheck shell=sh disable=SC2154,SC2034
# These read the kubelet's service, and ask the node's own API server.
kubeadm_report_api() {
	if have systemctl; then
		kubeadm_report_kubelet
	fi
	api_pid='' api_ready='' api_serves=''
	api_manifest=/etc/kubernetes/manifests/kube-apiserver.yaml
	# A node without these is part of an external etcd.
	if ! any_exists "$api_manifest" /etc/kubernetes/scheduler.conf; then
		return
	fi
	find_control_plane
	find_process kube-apiserver "${pki_dir%/*}/ca.crt"
	api_pid=$found_pid
	report_stat api-stat "$api_pid"
	report_api
	report_origin "$kubeadm_encrypted"
	tell control-plane yes
	if [ -n "$readiness" ] && ! have kubectl; then
		tell no-kubectl yes
	fi
	if [ -n "$readiness" ] && [ -z "$api_ready" ]; then
		ask api-manifest-changed stat -c %Z "$api_manifest"
	fi
}

kubeadm_report_kubelet() {
	kubelet=$(within "$limit" systemctl show --property=LoadState,ActiveState,UnitFileState,MainPID kubelet)
	tell kubelet "$kubelet"
	for line in $kubelet; do
		case $line in
		MainPID=*) report_stat kubelet-stat "${line#*=}" ;;
		esac
	done
}

# admin.conf leads to the load balancer, and scheduler.conf to this host's own API server.
kubeadm_find_api() { server=$(grep -Es '^ +server: https://' /etc/kubernetes/scheduler.conf) && api_url=${server##* }; }

kubeadm_api_ready() {
	if have kubectl; then
		[ -n "$healthy${by_forward-}" ] && within "$limit" kubectl --kubeconfig=/etc/kubernetes/scheduler.conf get --raw /readyz
	elif have curl && [ -n "$healthy" ] && kubeadm_find_api; then
		kubeadm_curl_readyz
	else
		return 127
	fi
}

# kubeadm_curl_readyz ends with 127 unless the API server is seen to fail, since the plays need kubectl all the same.
# Every user may read /readyz, and this client certificate is the only one that lies in files of its own.
kubeadm_curl_readyz() {
	said=$(curl -q -sS -g --noproxy '*' -m "$limit" --cacert "$pki/ca.crt" \
		--cert "$pki/apiserver-kubelet-client.crt" --key "$pki/apiserver-kubelet-client.key" "$api_url/readyz")
	ended=$?
	printf '%s' "$said"
	case "$ended $said" in
	'7 '* | '28 '* | '0 '*'[-]'*) return 1 ;;
	'0 ok') api_serves=yes ;;
	esac
	return 127
}

kubeadm_api_get() { kubeadm_find_api && each_path kubeadm_kubectl_get "$@"; }

kubeadm_api_create() { kubeadm_find_api && each_path kubeadm_kubectl_create "$@"; }

kubeadm_kubectl() { within "$limit" kubectl --kubeconfig=/etc/kubernetes/admin.conf --server="$api_url" "$@"; }

kubeadm_kubectl_get() { kubeadm_kubectl get --raw "$1"; }

kubeadm_kubectl_create() { kubeadm_kubectl create --raw "$1" -f -; }

# kubeadm_report_shared comes after kubeadm_report_api, which leaves $api_pid empty on a node that is only for etcd.
kubeadm_report_shared() {
	set -- "/proc/${api_pid:-0}"
	if [ -e "$manifest" ]; then
		set -- "$@" "etcd/ca $ca_file"
	fi
	if [ -n "$api_pid" ]; then
		set -- "$@" "ca $pki/ca.crt" "sa $pki/sa.pub" "front-proxy-ca $pki/front-proxy-ca.crt"
	fi
	report_keys "$@"
	if [ -z "$with_settings" ] || [ -z "$api_pid" ]; then
		return
	fi
	ask running-kube-apiserver cat "/proc/$api_pid/cmdline"
	find_pod kube-controller-manager
	ask running-kube-controller-manager cat "/proc/$found_pid/cmdline"
	find_pod kube-scheduler
	ask running-kube-scheduler cat "/proc/$found_pid/cmdline"
}
