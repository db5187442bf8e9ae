# shellcheck shell=sh disable=SC2154,SC2034
# These serve the distributions on which the kubelet runs etcd.

# probe_static_pod reads the etcd of $manifest, and succeeds if it is healthy.
probe_static_pod() {
	report_data
	if [ -e "$manifest" ]; then
		tell manifest "$manifest"
		tell manifest-forces "$(grep -Es -e '^[^#]*--force-new-cluster' "$manifest")"
	fi
	# The peer port says whether etcd runs, since a sidecar may bear the same process name.
	pod_runs=''
	if listens 094C; then
		pod_runs=yes
		tell etcd-process yes
	fi
	find_control_plane
	find_process etcd "$etcd_dir" "${manifest_etcd_dir-}"
	etcd_pid=$found_pid
	words_of "$etcd_pid"
	report_etcd_process
	healthy=''
	if [ -e "$cert_file" ] && probe_etcd; then
		healthy=yes
	else
		report_wal_head
	fi
	report_vitals
	if [ -e "$manifest" ] && { [ -n "$evidence" ] || [ -z "$pod_runs$healthy" ]; }; then
		report_pod_log
	fi
	if [ -n "$evidence" ]; then
		ask manifest-text cat "$manifest"
	fi
	[ -n "$healthy" ]
}

# The kubelet names each log by the number of restarts before it.
report_pod_log() {
	report_memory_kills
	log=''
	set +f
	for file in /var/log/pods/kube-system_etcd-*/etcd/*.log /var/log/pods/openshift-etcd_etcd-*/etcd/*.log; do
		# shellcheck disable=SC3013
		if [ -e "$file" ] && { [ -z "$log" ] || [ "$file" -nt "$log" ]; }; then
			log=$file
		fi
	done
	set -f
	if [ -z "$log" ]; then
		tell no-log yes
		return
	fi
	tell log-file "$log"
	ask log-written stat -c %Y "$log"
	ask log tail -c "$log_bytes" "$log"
}
