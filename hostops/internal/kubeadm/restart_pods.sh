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

# signal_pods SIGNAL sets $signalled if any of them has a process.
# kube-vip reads admin.conf only at its start. It comes first, so that it can still hand its address over.
signal_pods() {
	signalled=''
	by_lines
	find_control_plane
	for pod in kube-vip kube-controller-manager kube-scheduler kube-apiserver etcd; do
		find_pod "$pod"
		# To kill, 0 means every process of this script. A process that has ended meanwhile is no failure.
		if [ "$found_pid" != 0 ] && kill "-$1" "$found_pid"; then
			signalled=yes
		fi
	done
}
