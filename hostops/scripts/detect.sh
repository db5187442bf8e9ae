# shellcheck shell=sh disable=SC2154,SC2034
any_of() {
	for trace in "$@"; do
		if [ -e "$trace" ]; then return 0; fi
	done
	return 1
}

# listens PORT takes the port in four hexadecimal digits: 094C is 2380.
listens() { grep -Eqs ":$1 0+:0000 0A" /proc/net/tcp /proc/net/tcp6; }

# detect sets $found to the host's distribution, and fails if it has none. An
# installed k0s outranks the others; a k0s binary that lies about does not.
detect() {
	found=$distribution
	case $distribution in
	none) return 1 ;;
	kubeadm | openshift) return 0 ;;
	'')
		if any_of /run/k0s/status.sock /etc/systemd/system/k0scontroller.service /etc/init.d/k0scontroller; then
			found=k0s
		elif any_of /etc/machine-config-daemon /etc/kubernetes/static-pod-resources; then
			found=openshift
		elif any_of /etc/kubernetes/admin.conf /etc/kubernetes/pki/etcd /etc/kubernetes/manifests/etcd.yaml; then
			found=kubeadm
		fi
		if [ -n "$found" ]; then return 0; fi
		;;
	esac
	found=k0s
	any_of /run/k0s /var/lib/k0s /etc/systemd/system/k0scontroller.service /etc/init.d/k0scontroller "$data_dir" "$binary" || have k0s
}
