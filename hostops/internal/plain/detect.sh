# shellcheck shell=sh
# etcd_installed leaves a host to kubeadm if that runs an etcd of its own there. A package
# of etcd may lie beside it unused, so only a unit that someone has written outranks its certificates.
etcd_installed() {
	if [ -e /etc/kubernetes/manifests/etcd.yaml ]; then
		return 1
	fi
	[ -f /etc/systemd/system/etcd.service ] || { [ ! -e /etc/kubernetes/pki/etcd/peer.crt ] && etcd_package_in_use && ! etcd_is_stray; }
}

# Debian starts an etcd of one member for whoever installs the package to get etcdctl. The API server beside it uses another.
etcd_is_stray() { [ -e /etc/kubernetes/manifests/kube-apiserver.yaml ] && ! etcd_is_configured; }

etcd_is_configured() {
	if [ -d /etc/systemd/system/etcd.service.d ]; then
		return 0
	fi
	# The shell reads these few lines faster than grep would start.
	for etcd_settings in /etc/default/etcd /etc/etcd/etcd.conf; do
		[ -r "$etcd_settings" ] || continue
		while read -r etcd_setting || [ -n "$etcd_setting" ]; do
			case ${etcd_setting%%#*} in *INITIAL_CLUSTER=* | *initial-cluster* | *CONFIG_FILE* | *config-file*) return 0 ;; esac
		done <"$etcd_settings"
	done
	return 1
}

# etcd_package_in_use wants a run, data or settings. An image may have the unit enabled, and never have started it.
etcd_package_in_use() {
	any_exists /lib/systemd/system/etcd.service /usr/lib/systemd/system/etcd.service || return
	# Only root can tell whether a folder that we cannot enter holds data.
	if [ -d /var/lib/etcd ] && [ ! -x /var/lib/etcd ]; then
		return 0
	fi
	[ -L /run/systemd/units/invocation:etcd.service ] ||
		any_exists /var/lib/etcd/member /var/lib/etcd/default /var/lib/etcd/default.etcd || etcd_is_configured
}

# k3s and RKE2 listen on the same port.
etcd_traces() {
	[ -f /etc/systemd/system/etcd.service ] || etcd_package_in_use || { [ ! -e /var/lib/rancher ] && peer_port_open; }
}
