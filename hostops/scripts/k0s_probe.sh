# shellcheck shell=sh disable=SC2154,SC2034
# Reads a k0s controller and changes nothing.
words_of() { words=$(tr '\0' '\n' 2>/dev/null <"/proc/$1/cmdline"); }

config_flag() {
	flag -c
	short=$value
	flag --config
	value=${value:-$short}
}

find_service() {
	init='' state='' enabled='' pid=0 program='' words='' environment='' answered=''
	if have systemctl; then
		for line in $(within "$limit" systemctl show --property=LoadState,ActiveState,UnitFileState,MainPID,ExecStart,Environment k0scontroller 2>/dev/null); do
			case $line in
			LoadState=loaded) init=systemd answered=yes ;;
			LoadState=*) answered=yes ;;
			ActiveState=*) state=${line#*=} ;;
			UnitFileState=*) enabled=${line#*=} ;;
			Environment=*) environment=$line ;;
			MainPID=?*) pid=${line#*=} ;;
			ExecStart=*)
				program=${line#*path=} program=${program%% ;*}
				words=$(printf '%s' "${line#*argv??=}" | tr ' ' '\n')
				;;
			esac
		done
	fi
	if [ -z "$init" ] && [ -e /etc/init.d/k0scontroller ] && have rc-service; then
		init=openrc state=inactive
		if within "$limit" rc-service k0scontroller status >/dev/null 2>&1; then state=active; fi
		if [ -e /etc/runlevels/default/k0scontroller ]; then enabled=enabled; fi
		read -r pid 2>/dev/null </run/openrc/options/k0scontroller/child_pid
		words_in /etc/init.d/k0scontroller
		flag command
		program=$value
	fi
	if [ -z "$init$answered" ] && [ -e /etc/systemd/system/k0scontroller.service ]; then tell service-unread yes; fi
	config_flag
	config=$value
	flag --token-file
	tell service "$init$newline$state$newline$enabled$newline$value"
	# Every token begins as gzip does in base64.
	case "$words$environment" in *H4sI* | *K0S_TOKEN=*) tell inline-token yes ;; esac
	if [ -e "/proc/$pid/stat" ]; then
		read -r process <"/proc/$pid/stat"
		read -r uptime </proc/uptime
		tell process "$process$newline$uptime"
		words_of "$pid"
	fi
}

# Each path comes from the process or the service, then the inventory, then the default.
find_paths() {
	find_service
	for binary in "$program" "$binary" /usr/local/bin/k0s /usr/bin/k0s /opt/bin/k0s; do
		if [ -x "$binary" ]; then break; fi
		binary=''
	done
	flag --data-dir
	data_dir=${value:-${data_dir:-/var/lib/k0s}}
	if [ -z "$value" ] && [ -n "$words" ] && [ -e /var/lib/k0s/pki ]; then data_dir=/var/lib/k0s; fi
	# The file that counts is the next start's, so here the service comes first.
	config_flag
	config=${config:-$value}
	if [ -z "$config" ] && [ -e /etc/k0s/k0s.yaml ]; then config=/etc/k0s/k0s.yaml; fi
	tell command-line "$words"

	etcd_pid=0
	read -r etcd_pid 2>/dev/null </run/k0s/etcd.pid
	words_of "$etcd_pid"
	flag --wal-dir
	wal_dir=${value:-$wal_dir}
	flag --data-dir
	etcd_dir=${value:-${etcd_dir:-$data_dir/etcd}}
	if [ -n "$value" ]; then
		tell etcd-process "$etcd_pid"
		if [ -z "$init" ]; then data_dir=${value%/etcd}; fi
	fi
	find_endpoint
	ca_file=$data_dir/pki/etcd/ca.crt
	cert_file=$data_dir/pki/apiserver-etcd-client.crt
	key_file=$data_dir/pki/apiserver-etcd-client.key
}

find_join_state() {
	set +f
	tokens=''
	for file in /var/lib/muster/tokens/*; do
		if [ -e "$file" ] && [ $(($(date +%s) - $(stat -c %Y "$file"))) -lt "$token_seconds" ]; then tokens=$tokens${file##*/}$newline; fi
	done
	tell tokens "$tokens"
	if [ -e "$data_dir/pki/ca.key" ] && [ -e "$data_dir/pki/ca.crt" ]; then tell has-ca yes; fi
	# k0sctl sets the time of modification to that of its own copy, and itself
	# takes an upload for abandoned after half an hour.
	for file in "$binary".tmp*; do
		if [ -e "$file" ] && [ $(($(date +%s) - $(stat -c %Z "$file"))) -lt 1800 ]; then tell staged-binary "$file"; fi
	done
	if [ -e /etc/cloud/cloud.cfg ] && [ ! -e /etc/cloud/cloud-init.disabled ] &&
		! grep -Eqs '^preserve_hostname: *[Tt]rue' /etc/cloud/cloud.cfg /etc/cloud/cloud.cfg.d/*.cfg; then
		tell cloud-init yes
	fi
	set -f
}

# Each start of the k0s binary costs a third of a second, and an apply looks after
# every step. So where that binary is what runs, directly asks the socket or the
# server that it would ask. It fails if k0s should be asked after all, which is
# whenever curl fails sooner than its limit.
directly() {
	if [ -z "$same" ] || ! have curl; then return 1; fi
	said=$(curl -q -fs -g --noproxy '*' -m "$limit" "$@")
	ended=$?
	case $ended in
	0) printf '%s' "$said" ;;
	28) echo 'it did not answer in time' >&2 ;;
	*) return 1 ;;
	esac
}

read_k0s_status() {
	if directly --unix-socket /run/k0s/status.sock http://localhost/status; then return "$ended"; fi
	within "$limit" "$binary" status -o json
}

# read_api PATH [CURL-ARGUMENT]
read_api() {
	api_path=$1
	shift
	pki=$data_dir/pki
	if server=$(grep -Es '^ +server: https://' "$pki/admin.conf") &&
		directly --cacert "$pki/ca.crt" --cert "$pki/admin.crt" --key "$pki/admin.key" "$@" "${server##* }$api_path"; then
		return "$ended"
	fi
	kube get --raw "$api_path"
}

# A k0s that runs has accepted its file, unless that or the binary has changed since.
config_in_doubt() {
	started=/run/k0s/k0s.yaml
	if [ ! -e "$started" ]; then started=/run/k0s/status.sock; fi
	# shellcheck disable=SC3013
	[ -z "$running" ] || [ -z "$same" ] || [ ! -e "$config" ] || [ "$config" -nt "$started" ] || [ "${config%/*}" -nt "$started" ]
}

check_config() {
	[ -n "$config" ] || return
	tell config-file "$config"
	if [ "$validate" = always ] || { [ "$validate" = in-doubt ] && config_in_doubt; }; then
		ask validation within "$limit" "$binary" config validate --config "$config"
	fi
}

# await_socket takes no processor time from a k0s that is starting.
await_socket() {
	turns=$((limit * 5))
	while [ ! -e /run/k0s/status.sock ] && [ "$turns" -gt 0 ] && sleep 0.1; do turns=$((turns - 1)); done
}

probe_k0s() {
	if [ -n "$starting" ]; then await_socket; fi
	find_paths
	tell k0s "$binary$newline$data_dir"
	find_data
	find_join_state
	if [ -r "$config" ]; then ask config cat "$config"; fi

	healthy=''
	if [ -e "$ca_file" ] && probe_etcd; then healthy=yes; else read_wal_head; fi
	if [ -z "$binary" ] || [ -n "$etcd_only" ]; then return; fi

	same=''
	# shellcheck disable=SC3013
	if [ "$binary" -ef "/proc/$pid/exe" ]; then same=yes; fi
	running=''
	if [ -e /run/k0s/status.sock ] || [ -e "/proc/$pid/stat" ]; then
		ask k0s-status read_k0s_status && running=yes
	fi
	if [ -n "$running" ] && [ -n "$same" ]; then
		tell disk-version running
	else
		ask disk-version within "$limit" "$binary" version
	fi
	check_config
	if [ -n "$objects" ] && [ -n "$healthy" ]; then
		# A cluster without autopilot answers 404, which is no reason to start k0s and ask again.
		ask objects read_api "$objects" && ask autopilot read_api "$autopilot" --no-fail
	fi
	# member-list hangs without quorum, so it is left out where that is known.
	if [ -n "$cross_check" ] && [ -n "$running" ] && { [ -n "$healthy" ] || ! have curl; }; then
		ask member-list within "$limit" "$binary" etcd member-list --data-dir "$data_dir"
	fi
}
