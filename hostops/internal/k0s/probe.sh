# shellcheck shell=sh disable=SC2154,SC2034
# This reads a k0s controller and changes nothing.
k0s_probe() {
	if [ -n "$starting" ]; then
		k0s_await_socket
	fi
	k0s_read_service k0scontroller
	k0s_read_process
	k0s_report_kubelet
	k0s_read_etcd_process
	k0s_choose_paths
	tell k0s-binary "$binary"
	tell k0s-data-dir "$data_dir"
	report_data
	k0s_report_kine
	k0s_name_aside_folders
	k0s_report_join_state
	if [ -r "$config" ]; then
		ask config cat "$config"
	fi

	etcd_status=''
	answered='' api_origin=''
	if [ -e "$ca_file" ] && probe_etcd_status; then
		answered=yes
	fi
	if [ -n "$binary" ] && [ -n "$cross_check" ] && k0s_running && k0s_may_have_quorum; then
		# member-list takes longer than all the rest, which is therefore done meanwhile.
		k0s_member_list | {
			k0s_report_rest </dev/null
			ask member-list cat
		}
	else
		k0s_report_rest
	fi
}

# These are all the folders in which a play sets anything aside, beside etcd's own.
k0s_name_aside_folders() {
	aside_folders=''
	for folder in "$data_dir" "$data_dir/pki" "$data_dir/pki/etcd" "${kubelet_dir:-$data_dir/kubelet}" \
		"${config%/*}" "${binary%/*}" /etc/systemd/system /etc/systemd/system/k0scontroller.service.d /etc/init.d; do
		aside_folders=$aside_folders$folder$newline
	done
}

# k0s lives too briefly here to need its garbage collected, and starts a fifth
# faster without. The subshell keeps that setting from every other command.
k0s_member_list() (
	export GOGC=off GOMEMLIMIT=128MiB
	within "$limit" "$binary" etcd member-list --data-dir "$data_dir" 2>/dev/null
)

# member-list hangs without quorum, so it is left out where that is known.
k0s_may_have_quorum() {
	case $etcd_status in
	*'"leader":'*) return 0 ;;
	esac
	! have curl
}

k0s_report_rest() {
	healthy=''
	if [ -n "$answered" ] && probe_etcd_members; then
		healthy=yes
	else
		report_wal_head
	fi
	if [ -n "$etcd_only" ]; then
		return
	fi
	k0s_report_vitals
	if [ -z "$binary" ]; then
		return
	fi
	k0s_report_versions
	if [ -z "$running" ]; then
		report_untouched untouched "$data_record"
		report_untouched as-restored "$restored_record"
		k0s_report_last_version
	fi
	k0s_check_config
	report_api
	tell api-server "${api_url-}"
	api_pid=''
	if read -r api_pid 2>/dev/null </run/k0s/kube-apiserver.pid; then
		report_stat api-stat "$api_pid"
	fi
	report_origin "$k0s_encrypted"
	k0s_report_components
	if [ -n "$readiness" ] && [ -z "$all_serve$log_read" ] && [ -n "$init" ]; then
		k0s_report_log
	fi
	if [ -n "$objects" ] && [ -n "$healthy" ]; then
		ask objects k0s_list_members && ask autopilot k0s_list_plans
	fi
	k0s_report_without_member
	k0s_report_compactions
}

# k0s_report_components sets $all_serve if the API server is ready, and the programs beside it have a process.
k0s_report_components() {
	all_serve=${api_ready-}
	if [ -z "$all_serve" ] || [ -z "$process_words" ] || [ -z "$api_pid" ]; then
		return
	fi
	for program in kube-controller-manager kube-scheduler; do
		# Only --disable-components has such a name as a whole item of its value.
		case $process_words$newline in
		*[=,$newline]"$program"[,$newline]*) continue ;;
		esac
		tell "enabled-$program" yes
		if ! read -r program_pid 2>/dev/null <"/run/k0s/$program.pid" || ! report_stat "stat-$program" "$program_pid"; then
			all_serve=''
		fi
	done
}

# Waiting for the socket takes no processor time from a k0s that is starting.
k0s_await_socket() {
	tries=$((limit * 5))
	while ! k0s_running && [ "$tries" -gt 0 ] && sleep 0.1; do
		tries=$((tries - 1))
	done
}

k0s_report_join_state() {
	set +f
	tokens=''
	for file in "$token_records"/*; do
		if [ -e "$file" ] && [ $(($(date +%s) - $(stat -c %Y "$file"))) -lt "$token_seconds" ]; then
			tokens=$tokens${file##*/}$newline
		fi
	done
	tell tokens "$tokens"
	if [ -e "$data_dir/pki/ca.key" ] && [ -e "$data_dir/pki/ca.crt" ]; then
		tell has-ca yes
	fi
	# This reads ctime, because k0sctl sets mtime to that of its own copy. k0sctl
	# itself takes an upload for abandoned after half an hour.
	for file in "$binary".tmp*; do
		if [ -e "$file" ] && [ $(($(date +%s) - $(stat -c %Z "$file"))) -lt 1800 ]; then
			tell staged-binary "$file"
		fi
	done
	set -f
}

# k0s_report_versions sets $running if k0s answers, and $same_binary if the
# binary on disk is the one that runs.
k0s_report_versions() {
	same_binary=''
	# shellcheck disable=SC3013
	if [ "$binary" -ef "/proc/$pid/exe" ]; then
		same_binary=yes
	fi
	running=''
	if k0s_running || [ -e "/proc/$pid/stat" ]; then
		ask k0s-status k0s_status && running=yes
	fi
	if [ -n "$running" ] && [ -n "$same_binary" ]; then
		tell disk-version running
		return
	fi
	# Any change to the file changes its ctime, which no program can set back.
	stamp=$(stat -Lc '%s %d %i %z' "$binary" 2>/dev/null)
	tell binary-stamp "$stamp"
	if [ -n "$stamp" ] && [ "$stamp" = "$known_stamp" ]; then
		tell disk-version "$known_version"
	else
		ask disk-version within "$limit" "$binary" version
	fi
}

# k0s unpacks its programs at each start. Root must not run one that another user could have written.
k0s_report_last_version() {
	unpacked=$data_dir/bin/kube-apiserver
	# shellcheck disable=SC3067
	if [ ! -e "/proc/$pid/stat" ] && [ -O "$unpacked" ] && [ -O "${unpacked%/*}" ]; then
		ask last-version within "$limit" "$unpacked" --version
	fi
}

# A k0s that runs has accepted its file, unless that or the binary has changed since.
k0s_config_in_doubt() {
	started=/run/k0s/k0s.yaml
	if [ ! -e "$started" ]; then
		started=/run/k0s/status.sock
	fi
	if [ -z "$running" ] || [ -z "$same_binary" ] || [ ! -e "$config" ]; then
		return 0
	fi
	# shellcheck disable=SC3013
	[ "$config" -nt "$started" ] || [ "${config%/*}" -nt "$started" ]
}

k0s_check_config() {
	[ -n "$config" ] || return
	tell config-file "$config"
	if k0s_config_in_doubt; then
		tell config-in-doubt yes
	fi
	if [ "$validate" = always ] || { [ "$validate" = in-doubt ] && k0s_config_in_doubt; }; then
		ask validation within "$limit" "$binary" config validate --config "$config"
	fi
}
