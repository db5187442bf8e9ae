# shellcheck shell=sh disable=SC2154,SC2034
# These read the service and the processes, and gather the candidates that the
# rules in paths.go choose from.
k0s_config_flag() {
	flag -c
	short=$value
	flag --config
	value=${value:-$short}
}

k0s_ask_systemd() {
	properties=LoadState,ActiveState,UnitFileState,MainPID,ExecStart,Environment,NeedDaemonReload
	for line in $(within "$limit" systemctl show --property="$properties" "$service" 2>/dev/null); do
		case $line in
		LoadState=*) load_state=${line#*=} ;;
		ActiveState=*) state=${line#*=} ;;
		UnitFileState=*) enabled=${line#*=} ;;
		NeedDaemonReload=yes) tell needs-reload yes ;;
		Environment=*) environment=$line ;;
		MainPID=?*) pid=${line#*=} ;;
		ExecStart=*)
			service_program=${line#*path=}
			service_program=${service_program%% ;*}
			words=$(printf '%s' "${line#*argv??=}" | tr ' ' '\n')
			;;
		esac
	done
	if [ "$load_state" = loaded ]; then
		init=systemd
	fi
}

k0s_ask_openrc() {
	init=openrc
	state=inactive
	if within "$limit" rc-service "$service" status >/dev/null 2>&1; then
		state=active
	fi
	if [ -e "/etc/runlevels/default/$service" ]; then
		enabled=enabled
	fi
	read -r pid 2>/dev/null <"/run/openrc/options/$service/child_pid"
	words_in "/etc/init.d/$service"
	flag command
	service_program=$value
}

# k0s_read_service NAME leaves the service's command line in $words.
k0s_read_service() {
	service=$1
	init=''
	load_state=''
	state=''
	enabled=''
	environment=''
	service_program=''
	words=''
	pid=0
	if have systemctl; then
		k0s_ask_systemd
	fi
	if [ -z "$init" ] && [ -e "/etc/init.d/$service" ] && have rc-service; then
		k0s_ask_openrc
	fi
	if [ -z "$init$load_state" ] && [ -e "/etc/systemd/system/$service.service" ]; then
		tell service-unread yes
	fi
	tell service-init "$init"
	tell service-state "$state"
	tell service-enabled "$enabled"
	tell service-command "$words"
	k0s_config_flag
	service_config=$value
	flag --token-file
	tell token-file "$value"
	# Every token begins as gzip does in base64.
	case "$words$environment" in
	*H4sI* | *K0S_TOKEN=*) tell inline-token yes ;;
	esac
}

# k0s_read_process falls back on the service's command line if k0s does not run.
k0s_read_process() {
	if report_stat process-stat "$pid"; then
		words_of "$pid"
	fi
	process_words=$words
	tell command-line "$words"
	k0s_config_flag
	process_config=$value
	flag --kubelet-root-dir
	kubelet_dir=$value
	flag --data-dir
	flag_data_dir=$value
	# A command line without that flag means the default, if k0s has ever used it.
	implied_data_dir=''
	if [ -n "$words" ] && [ -e /var/lib/k0s/pki ]; then
		implied_data_dir=/var/lib/k0s
	fi
}

k0s_read_etcd_process() {
	etcd_pid=0
	read -r etcd_pid 2>/dev/null </run/k0s/etcd.pid
	words_of "$etcd_pid"
	report_etcd_process
	find_endpoint
	flag --wal-dir
	running_wal_dir=$value
	flag --data-dir
	running_etcd_dir=$value
	if [ -n "$running_etcd_dir" ]; then
		tell etcd-process "$etcd_pid"
	fi
	# If k0s was started by hand, only its etcd shows where the data directory is.
	unmanaged_data_dir=''
	if [ -z "$init" ]; then
		unmanaged_data_dir=${running_etcd_dir%/etcd}
	fi
}
