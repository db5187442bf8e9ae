# shellcheck shell=sh disable=SC2154
# The kubelet starts a container again once its process has ended. Moving the
# manifests away and back would do the same, but a run that was cut short in
# between would leave the node without its control plane.
restart_pods() {
	by_lines
	find_control_plane
	if ! within 5 systemctl -q is-active kubelet; then
		echo 'the kubelet does not run, so nothing would start the pods again' >&2
		return 1
	fi
	end_process find_reader kube-controller /etc/kubernetes/controller-manager.conf
	end_process find_reader kube-scheduler /etc/kubernetes/scheduler.conf
	end_process find_process kube-apiserver "$ca_file"
	end_process find_process etcd "$etcd_dir"
}

end_process() {
	"$@"
	# To kill, 0 means every process of this script.
	if [ "$found_pid" != 0 ]; then
		kill "$found_pid"
	fi
}
