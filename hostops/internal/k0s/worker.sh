# shellcheck shell=sh disable=SC2154,SC2034
# This reads a worker's k0s, and changes nothing.
worker_probe() {
	by_lines
	read -r name 2>/dev/null </proc/sys/kernel/hostname || name=$(uname -n)
	tell hostname "$name"
	read -r uptime </proc/uptime
	tell uptime "$uptime"
	boot='' node=''
	read -r boot </proc/sys/kernel/random/boot_id
	tell instance "$boot"
	k0s_read_service k0sworker
	k0s_report_runtime
	if [ -n "$service_program" ]; then
		worker_report_k0s
	fi
	read -r uptime </proc/uptime
	tell uptime-at-end "$uptime"
	ask clock date '+%s %z %N'
}

worker_report_k0s() {
	binary=$service_program
	flag --data-dir
	data_dir=${value:-/var/lib/k0s}
	tell k0s-binary "$binary"
	tell k0s-data-dir "$data_dir"
	ask arch uname -m
	ask kubelet-ca grep -E '^ *certificate-authority-data: ' "$data_dir/kubelet.conf"
	ask version within "$limit" "$binary" version
	# `k0s status` of a worker waits for the Kubernetes API, so it is asked only where the file does not tell.
	# shellcheck disable=SC3013
	if report_stat process-stat "$pid" && [ "$binary" -ef "/proc/$pid/exe" ]; then
		tell same-binary yes
	elif [ -e "/proc/$pid/stat" ]; then
		ask k0s-status within "$limit" "$binary" status -o json
	fi
	report_untouched untouched "$data_record"
	aside_folders=${binary%/*}
	report_leftovers
	k0s_name_node
	distribution=worker
	report_api
	if [ "$init" = systemd ] && have journalctl; then
		ask log k0s_journal
	fi
}

# A worker has no API server of its own. It asks the cluster's, as its kubelet, which may read its own Node and Lease.
worker_api_ready() { [ -e "/proc/$pid/stat" ]; }

worker_api_get() { each_path worker_kubectl_get "$@"; }

worker_kubectl_get() {
	kubeconfig=/run/k0s/nllb/kubeconfig.yaml
	[ -e "$kubeconfig" ] || kubeconfig=$data_dir/kubelet.conf
	within "$limit" "$binary" kubectl --kubeconfig "$kubeconfig" get --raw "$1" --data-dir "$data_dir"
}
