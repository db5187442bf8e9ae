# shellcheck shell=sh disable=SC2154
# The kubelet starts a container again once its process has ended. Moving the
# manifests away and back would do the same, but a run that was cut short in
# between would leave the node without its control plane.
restart_pods() {
	if ! within 5 systemctl -q is-active kubelet; then
		echo 'the kubelet does not run, so nothing would start the pods again' >&2
		return 1
	fi
	signal_pods TERM
}

# end_pods gives the processes 30 s, as the kubelet would.
end_pods() {
	signal_pods TERM
	tries=60
	while signal_pods 0 && [ -n "$signalled" ] && [ "$tries" -gt 0 ]; do
		sleep 0.5
		tries=$((tries - 1))
	done
	signal_pods KILL
}

# signal_pods SIGNAL sets $signalled if any of the four has a process.
signal_pods() {
	signal=$1
	signalled=''
	by_lines
	find_control_plane
	signal_process find_reader kube-controller /etc/kubernetes/controller-manager.conf
	signal_process find_reader kube-scheduler /etc/kubernetes/scheduler.conf
	signal_process find_process kube-apiserver "$ca_file"
	signal_process find_process etcd "$etcd_dir"
}

signal_process() {
	"$@"
	# To kill, 0 means every process of this script. A process that has ended meanwhile is no failure.
	if [ "$found_pid" != 0 ] && kill "-$signal" "$found_pid"; then
		signalled=yes
	fi
}
