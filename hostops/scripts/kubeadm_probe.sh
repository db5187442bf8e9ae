# shellcheck shell=sh disable=SC2154,SC2034
# kubeadm mounts etcd's folders under the same paths as they have on the host.
probe_kubeadm() {
	manifest=/etc/kubernetes/manifests/etcd.yaml
	words_in "$manifest"
	flag --name
	member_name=$value
	flag --initial-advertise-peer-urls
	tell kubeadm "$member_name$newline${value%%,*}"
	if have kubeadm; then ask version within "$limit" kubeadm version -o short; fi

	find_endpoint
	flag --data-dir
	etcd_dir=${value:-/var/lib/etcd}
	flag --wal-dir
	wal_dir=$value
	flag --trusted-ca-file
	ca_file=${value:-/etc/kubernetes/pki/etcd/ca.crt}
	cert_file=${ca_file%/*}/healthcheck-client.crt
	if [ ! -e "$cert_file" ]; then cert_file=${ca_file%/*}/peer.crt; fi
	key_file=${cert_file%.crt}.key
	if [ ! -e "$manifest" ] && [ ! -e "$cert_file" ] && uses_external_etcd; then
		tell external-etcd yes
		return
	fi
	find_data
	probe_pod
}

# An API server beside kubeadm's own etcd is given the loopback alone.
uses_external_etcd() {
	words_in /etc/kubernetes/manifests/kube-apiserver.yaml
	flag --etcd-servers
	case $value in '' | https://127.0.0.1:2379 | https://\[::1\]:2379) return 1 ;; esac
}
