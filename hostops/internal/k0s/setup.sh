# shellcheck shell=sh disable=SC2154
# This reads how k0s is installed, on a host that may have none. It changes nothing.
k0s_report_setup() {
	by_lines
	ask arch uname -m
	if have ip; then
		ask addresses ip -o addr
	fi
	if cloud_init_sets_name; then
		tell cloud-init yes
	fi
	if have systemctl; then
		tell init systemd
	elif have rc-service; then
		tell init openrc
	fi
	report_mounts all
	k0s_report_installation
	binary=${service_program:-${binary:-$inventory_binary}}
	tell k0s-binary "$binary"
	if [ -x "$binary" ]; then
		ask disk-version within "$limit" "$binary" version
		ask binary-size wc -c "$binary"
	fi
	ask kubernetes-ca cat "$data_dir/pki/ca.crt"
	ask token-key cat "$data_dir/pki/sa.pub"
}

k0s_report_installation() {
	by_lines
	k0s_read_service k0scontroller
	k0s_read_process
	# etcd's own folders do not matter here, so its process is not read.
	# shellcheck disable=SC2034
	unmanaged_data_dir='' running_etcd_dir='' running_wal_dir=''
	k0s_choose_paths
	if [ -z "$init" ]; then
		return
	fi
	if [ -e "/proc/$pid/stat" ]; then
		tell running yes
	fi
	if [ -n "$config" ]; then
		ask config cat "$config"
	fi
	if [ "$init" = systemd ]; then
		ask unit within "$limit" systemctl show --property=Environment,EnvironmentFiles,DropInPaths k0scontroller
	else
		ask unit cat /etc/init.d/k0scontroller
	fi
	if [ -e "$data_dir/pki" ] && { [ ! -f "$data_dir/bin/etcd" ] || [ -L "$data_dir/bin/etcd" ]; }; then
		tell unbundled yes
	fi
}
