# shellcheck shell=sh disable=SC2154,SC2034
probe_openshift() {
	resources=/etc/kubernetes/static-pod-resources
	manifest=/etc/kubernetes/manifests/etcd-pod.yaml
	kubeconfig=$resources/kube-apiserver-certs/secrets/node-kubeconfigs/localhost.kubeconfig
	read -r boot 2>/dev/null </proc/sys/kernel/random/boot_id
	words_in /etc/os-release
	flag OPENSHIFT_VERSION
	tell openshift "$value$newline$boot$newline$kubeconfig"
	if [ -e /run/machine-config-daemon-force ]; then tell forced yes; fi
	if ! any_of "$resources/etcd-certs" "$manifest"; then
		tell worker openshift
		return
	fi

	# The CA moved in 4.17, and the client certificates in 4.8. Every master
	# has those of all masters, and any will do if none bears its own name.
	for ca_file in "$resources/etcd-certs/configmaps/etcd-all-bundles/server-ca-bundle.crt" "$resources/etcd-certs/configmaps/etcd-serving-ca/ca-bundle.crt"; do
		if [ -e "$ca_file" ]; then break; fi
	done
	read -r name </proc/sys/kernel/hostname
	set +f
	secrets=$resources/etcd-certs/secrets
	for cert_file in "$secrets"/etcd-all-*/"etcd-peer-$name.crt" "$secrets"/etcd-all-*/etcd-peer-*.crt; do
		if [ -e "$cert_file" ]; then break; fi
	done
	set -f
	key_file=${cert_file%.crt}.key etcd_dir=/var/lib/etcd wal_dir=''
	words_in "$manifest"
	find_endpoint
	find_data
	if probe_pod && [ -n "$objects" ]; then list_platform; fi
}
