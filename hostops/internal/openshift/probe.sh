# shellcheck shell=sh disable=SC2154,SC2034
openshift_probe() {
	resources=/etc/kubernetes/static-pod-resources
	etcd_certs=$resources/etcd-certs
	manifest=/etc/kubernetes/manifests/etcd-pod.yaml
	kubeconfig=$resources/kube-apiserver-certs/secrets/node-kubeconfigs/localhost.kubeconfig
	tell kubeconfig "$kubeconfig"
	boot=''
	read -r boot 2>/dev/null </proc/sys/kernel/random/boot_id
	tell boot-id "$boot"
	words_in /etc/os-release
	flag OPENSHIFT_VERSION
	tell version "$value"
	if [ -e /run/machine-config-daemon-force ]; then
		tell forced yes
	fi
	if ! any_exists "$etcd_certs" "$manifest"; then
		tell openshift-worker yes
		return
	fi

	read -r name 2>/dev/null </proc/sys/kernel/hostname || name=$(uname -n)
	# The folder of the certificates was renamed in 4.8, and the glob fits both names.
	set +f
	openshift_first_existing "$etcd_certs"/secrets/etcd-all-*/"etcd-peer-$name.crt"
	own_peer_cert=$value
	openshift_first_existing "$etcd_certs"/secrets/etcd-all-*/etcd-peer-*.crt
	any_peer_cert=$value
	set -f
	openshift_choose_paths
	key_file=${cert_file%.crt}.key
	etcd_peer_cert=$cert_file
	etcd_server_cert=${cert_file%/*}/etcd-serving-$name.crt
	api_cert=''
	certificates=$ca_file$newline$etcd_peer_cert$newline$etcd_server_cert
	words_in "$manifest"
	find_endpoint
	if probe_static_pod && [ -n "$objects" ]; then
		openshift_list
	fi
}

# openshift_first_existing PATH... sets $value.
openshift_first_existing() {
	for value in "$@"; do
		if [ -e "$value" ]; then
			return 0
		fi
	done
	value=''
}
