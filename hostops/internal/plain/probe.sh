# shellcheck shell=sh disable=SC2154,SC2034,SC2086
# The first probe of a host only gathers its settings. Go reads them, and gives the next one the $plain_ inputs.
etcd_probe() {
	etcd_report_unit
	etcd_report_process
	etcd_report_files config $plain_config_files
	if [ -e /etc/etcd/etcdctl.env ]; then
		ask etcdctl-env cat /etc/etcd/etcdctl.env
	fi
	if [ -e /etc/etcd-events.env ]; then
		tell etcd-events yes
	fi
	healthy=''
	if [ -n "$plain_dir" ]; then
		etcd_examine
	fi
	if [ -n "$invocation" ] && { [ -n "$evidence" ] || { [ -n "$plain_dir" ] && [ -z "$healthy" ]; }; }; then
		ask log etcd_journal
		report_memory_kills etcd.service
	fi
}

etcd_examine() {
	etcd_dir=$plain_dir wal_dir=$plain_wal_dir
	endpoint=$plain_endpoint grpc_endpoint=$plain_grpc_endpoint
	ca_file=$plain_ca_file cert_file=$plain_cert_file key_file=$plain_key_file
	certificates=$plain_certificates etcd_server_cert=$plain_server_cert etcd_peer_cert=$plain_peer_cert api_cert=''
	report_data
	etcd_report_open_data
	if find_wal; then
		tell has-wal yes
	fi
	if probe_etcd; then
		healthy=yes
	else
		report_wal_head
	fi
	report_vitals
}

# A config file may have been edited since the start, and then names another folder than the one in use.
etcd_report_open_data() {
	set +f
	for file in "/proc/$etcd_pid/fd"/*; do
		# shellcheck disable=SC3013
		if [ "$file" -ef "$etcd_dir/member/snap/db" ]; then
			tell data-open yes
			break
		fi
	done
	set -f
}

etcd_report_unit() {
	unit=''
	if have systemctl; then
		unit=$(within "$limit" systemctl show --property="$plain_properties" etcd 2>/dev/null)
	fi
	tell unit "$unit"
	main_pid=0 last_pid=0 invocation='' result='' has_unit='' environment_files=''
	for line in $unit; do
		case $line in
		LoadState=loaded) has_unit=yes ;;
		MainPID=*) main_pid=${line#*=} ;;
		ExecMainPID=*) last_pid=${line#*=} ;;
		InvocationID=*) invocation=${line#*=} ;;
		Result=*) result=${line#*=} ;;
		EnvironmentFiles=?*)
			line=${line#*=}
			environment_files=$environment_files${line% (ignore_errors=*}$newline
			;;
		esac
	done
	etcd_report_files environment $environment_files
}

# etcd_report_files KIND FILE... reports each as KIND-1, KIND-2 and so on.
etcd_report_files() {
	kind=$1
	shift
	n=0
	for file in "$@"; do
		n=$((n + 1))
		tell "$kind-path-$n" "$file"
		ask "$kind-$n" cat "$file"
	done
}

# A host with a unit may run a second etcd, as Kubespray does for events. So only a host without one is searched.
etcd_report_process() {
	etcd_pid=$main_pid
	if [ -z "$has_unit" ]; then
		find_control_plane
		find_process etcd /
		etcd_pid=$found_pid
	fi
	program=''
	read -r program 2>/dev/null <"/proc/$etcd_pid/comm"
	if [ "$program" != etcd ]; then
		return
	fi
	tell etcd-process yes
	words_of "$etcd_pid"
	tell arguments "$words"
	ask environ etcd_environment
	ask directory readlink "/proc/$etcd_pid/cwd"
	report_etcd_process
}

etcd_environment() { tr '\0' '\n' <"/proc/$etcd_pid/environ" | grep ^ETCD; }

# journald finds a line's unit in /proc. If etcd exits before journald has looked, its lines have a PID and no unit.
# PIDs are reused, so only a run that failed is also looked up by its PID.
etcd_journal() {
	set -- "_SYSTEMD_INVOCATION_ID=$invocation"
	if [ "$result" != success ]; then
		set -- "$@" + "_PID=$last_pid" SYSLOG_IDENTIFIER=etcd
	fi
	within "$limit" journalctl -q -b -o cat -n "$log_lines" "$@" | tail -c "$log_bytes"
}
