# shellcheck shell=sh disable=SC2154,SC2034
kubeadm_probe() {
	manifest=/etc/kubernetes/manifests/etcd.yaml
	words_in "$manifest"
	flag --name
	tell member-name "$value"
	node=$value
	flag --initial-advertise-peer-urls
	tell peer-url "${value%%,*}"
	if have kubeadm; then
		ask version within "$limit" kubeadm version -o short
	fi

	kubeadm_report_manifests
	# /run is emptied at a boot, and cloud-init keeps the commands that it has run.
	commands=/var/lib/cloud/instance/scripts/runcmd
	if [ -e /run/cluster-api ] || { [ -e "$commands" ] && grep -qs /run/cluster-api/ "$commands"; }; then
		tell cluster-api yes
	fi

	find_endpoint
	flag --data-dir
	manifest_etcd_dir=$value
	flag --wal-dir
	manifest_wal_dir=$value
	flag --trusted-ca-file
	manifest_ca_file=$value
	manifest_pki_dir=${value%/*}
	kubeadm_choose_paths
	key_file=${cert_file%.crt}.key
	if [ ! -e "$manifest" ] && [ ! -e "$cert_file" ] && kubeadm_uses_external_etcd; then
		tell external-etcd "$value"
		for name in cafile certfile keyfile; do
			flag "--etcd-$name"
			tell "external-$name" "$value"
		done
		healthy=yes
		kubeadm_name_certificates
		report_certificates
		kubeadm_report_api
		kubeadm_report_shared
		kubeadm_report_pods
		return
	fi
	kubeadm_name_certificates
	probe_static_pod
	kubeadm_report_api
	kubeadm_report_shared
	kubeadm_report_pods
}

# The kubelet reads every file there that is not hidden, whatever its name ends in.
kubeadm_report_manifests() {
	set +f
	set -- "${manifest%/*}"/*
	set -f
	ask manifests head -c 262144 /dev/null "$@"
}

kubeadm_report_pods() {
	if [ -n "$api_ready" ] && kubeadm_find_api; then
		tell api-server "$api_url"
	fi
	for pod in etcd kube-apiserver kube-controller-manager kube-scheduler kube-vip; do
		find_pod "$pod"
		report_stat "stat-$pod" "$found_pid"
	done
	if [ -n "$api_ready$api_serves" ]; then
		ask manifests-changed stat -c %Z "${manifest%/*}" "${manifest%/*}/kube-controller-manager.yaml" "${manifest%/*}/kube-scheduler.yaml"
	fi
	if [ -e /etc/kubernetes/scheduler.conf ]; then
		ask scheduler-conf-written stat -c %Y /etc/kubernetes/scheduler.conf
	fi
}

kubeadm_name_certificates() {
	pki=${pki_dir%/*}
	certificates=$ca_file$newline
	for name in server peer healthcheck-client; do
		certificates=$certificates$pki_dir/$name.crt$newline
	done
	for name in ca front-proxy-ca apiserver apiserver-etcd-client apiserver-kubelet-client front-proxy-client; do
		certificates=$certificates$pki/$name.crt$newline
	done
	certificates=$certificates$pki/sa.pub
	kubeconfigs=''
	for name in admin super-admin controller-manager scheduler kubelet; do
		kubeconfigs=$kubeconfigs/etc/kubernetes/$name.conf$newline
	done
	etcd_server_cert=$pki_dir/server.crt
	etcd_peer_cert=$pki_dir/peer.crt
	api_cert=$pki/apiserver.crt
	if [ -n "$served" ]; then
		kubeadm_find_api
	fi
}

# An API server beside kubeadm's own etcd is given only the loopback address.
kubeadm_uses_external_etcd() {
	words_in /etc/kubernetes/manifests/kube-apiserver.yaml
	flag --etcd-servers
	case $value in
	'' | https://127.0.0.1:2379 | https://\[::1\]:2379) return 1 ;;
	esac
}
