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
		tell external-etcd yes
		return
	fi
	probe_static_pod
}

# An API server beside kubeadm's own etcd is given only the loopback address.
kubeadm_uses_external_etcd() {
	words_in /etc/kubernetes/manifests/kube-apiserver.yaml
	flag --etcd-servers
	case $value in
	'' | https://127.0.0.1:2379 | https://\[::1\]:2379) return 1 ;;
	esac
}
