# shellcheck shell=sh disable=SC2154,SC2034
kubeadm_probe() {
	manifest=/etc/kubernetes/manifests/etcd.yaml
	words_in "$manifest"
	flag --name
	tell member-name "$value"
	flag --initial-advertise-peer-urls
	tell peer-url "${value%%,*}"
	if have kubeadm; then
		ask version within "$limit" kubeadm version -o short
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
		return
	fi
	kubeadm_name_certificates
	probe_static_pod
	if have systemctl; then
		ask kubelet within "$limit" systemctl show --property=LoadState,ActiveState,UnitFileState kubelet
	fi
	if [ -n "$readiness" ]; then
		ask api-ready kubeadm_api_ready
	fi
	find_reader kube-scheduler /etc/kubernetes/scheduler.conf
	if [ -e "/proc/$found_pid/stat" ]; then
		read -r process <"/proc/$found_pid/stat"
		tell scheduler-stat "$process"
		ask scheduler-conf-written stat -c %Y /etc/kubernetes/scheduler.conf
	fi
}

# admin.conf leads to the load balancer, and scheduler.conf to this host's own API server.
kubeadm_api_ready() {
	have kubectl || return 127
	[ -n "$healthy" ] && within "$limit" kubectl --kubeconfig=/etc/kubernetes/scheduler.conf get --raw /readyz
}

# The certificates inside the kubeconfig files lie beside their keys, and are not read. kubeadm renews them with the rest.
kubeadm_name_certificates() {
	pki=${pki_dir%/*}
	certificates=$ca_file$newline
	for name in server peer healthcheck-client; do
		certificates=$certificates$pki_dir/$name.crt$newline
	done
	for name in ca front-proxy-ca apiserver apiserver-etcd-client apiserver-kubelet-client front-proxy-client; do
		certificates=$certificates$pki/$name.crt$newline
	done
	etcd_server_cert=$pki_dir/server.crt
	etcd_peer_cert=$pki_dir/peer.crt
	api_cert=$pki/apiserver.crt
	if [ -n "$served" ] && server=$(grep -Es '^ +server: https://' /etc/kubernetes/scheduler.conf); then
		api_url=${server##* }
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
