# shellcheck shell=sh disable=SC2154,SC2034
# These gather what says why a k0s controller is sick.
k0s_report_vitals() {
	pki=$data_dir/pki
	# `k0s kubeconfig create` leaves users' certificates here too, so the files are named.
	certificates=''
	for name in ca front-proxy-ca ${ca_file:+"etcd/ca"} ${ca_file:+"etcd/server"} ${ca_file:+"etcd/peer"} \
		${ca_file:+"apiserver-etcd-client"} server k0s-api admin scheduler ccm konnectivity \
		front-proxy-client apiserver-kubelet-client; do
		certificates=$certificates$pki/$name.crt$newline
	done
	certificates=$certificates$pki/sa.pub
	kubeconfigs=$pki/admin.conf$newline$pki/ccm.conf$newline$pki/scheduler.conf$newline$pki/konnectivity.conf
	etcd_server_cert=$pki/etcd/server.crt
	etcd_peer_cert=$pki/etcd/peer.crt
	api_cert=$pki/server.crt
	if [ -n "$served" ]; then
		k0s_find_api
	fi
	report_vitals
	k0s_report_keys
	if [ -e /etc/systemd/system/etcdmaintenance.service ] && within "$limit" systemctl -q is-active etcdmaintenance; then
		tell defrag-service etcdmaintenance
	fi
	log_read=''
	if [ -n "$evidence" ] || { [ -n "$init" ] && k0s_unwell; }; then
		log_read=yes
		k0s_report_log
	fi
	if [ -n "$evidence" ] && [ "$init" = systemd ]; then
		ask service within "$limit" systemctl cat k0scontroller
	elif [ -n "$evidence" ]; then
		ask service cat /etc/init.d/k0scontroller
	fi
}

k0s_report_keys() {
	set -- /run/k0s/status.sock "ca $pki/ca.crt" "sa $pki/sa.pub"
	if [ -n "$ca_file" ] && any_exists "$ca_file" "$etcd_dir/member"; then
		set -- "$@" "etcd/ca $ca_file"
	fi
	report_keys "$@"
}

# Without curl the script cannot ask etcd, and goes by its process.
k0s_unwell() {
	if ! k0s_running || [ ! -e "/proc/$pid/stat" ]; then
		return 0
	fi
	[ -e "$ca_file" ] && [ -z "$healthy" ] && { [ -z "$running_etcd_dir" ] || have curl; }
}

k0s_report_log() {
	report_memory_kills k0scontroller.service
	tell config-edited "$(stat -Lc %Z "$config" 2>/dev/null)"
	log=/var/log/${service_program##*/}
	if [ "$init" = systemd ] && have journalctl; then
		ask log k0s_journal
	elif [ "$init" = openrc ] && [ -e "$log.log" ]; then
		ask log k0s_log_files
	else
		tell no-log yes
	fi
}

# An API server without etcd warns many times a second, and would crowd etcd's lines out.
k0s_without_chatter() { grep -Ev 'msg="[IW][0-9]{4} ' | tail -c "$log_bytes"; }

k0s_journal() { within "$limit" journalctl -q -b -u "$service" -o short-unix -n "$log_lines" | k0s_without_chatter; }

k0s_log_files() {
	tail -n "$log_lines" "$log.log" | k0s_without_chatter
	# k0s prints its own error elsewhere, and with no time. It is of the latest run if nothing was logged after it.
	# shellcheck disable=SC3013
	if [ ! -e "/proc/$pid/stat" ] && [ -e "$log.err" ] && [ ! "$log.log" -nt "$log.err" ]; then
		tail -n 1 "$log.err"
	fi
}
