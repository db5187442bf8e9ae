# shellcheck shell=sh disable=SC2154,SC2034
# These find the processes of the static pods. They run after by_lines.

# find_control_plane sets $control_plane to lines of /proc/PID/comm:NAME. The kernel cuts a name after 15 letters.
find_control_plane() {
	set +f
	control_plane=$(grep -Es '^(etcd|kube-apiserver|kube-controller|kube-scheduler|kube-vip)$' /dev/null /proc/[0-9]*/comm)
	set -f
}

# find_process NAME FILE [PATH-IN-POD] sets $found_pid, to 0 if there is none. A workload may
# bear the same name, but only the static pod has the host's own FILE mounted.
find_process() {
	found_pid=0
	for process in $control_plane; do
		folder=${process%/comm:*}
		# shellcheck disable=SC3013
		if [ "${process#*:}" = "$1" ] && [ "$folder/root${3:-$2}" -ef "$2" ] && ! grep -qs grpc-proxy "$folder/cmdline"; then
			found_pid=${folder#/proc/}
		fi
	done
}

# find_mention NAME PROC-FILE TEXT is find_process for a pod whose file may have been replaced or deleted on the host.
# It goes by the pod's arguments or mounts. A workload with the same ones has a network of its own.
find_mention() {
	found_pid=0
	for process in $control_plane; do
		folder=${process%/comm:*}
		# shellcheck disable=SC3013
		if [ "${process#*:}" = "$1" ] && [ "$folder/ns/net" -ef /proc/self/ns/net ] && grep -qsF -e "$3" "$folder/$2"; then
			found_pid=${folder#/proc/}
		fi
	done
}
