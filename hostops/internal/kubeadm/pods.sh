# shellcheck shell=sh disable=SC2154
# find_pod NAME sets $found_pid for one static pod. It comes after find_control_plane, and takes $etcd_dir and $ca_file.
find_pod() {
	found_pid=0
	case $1 in
	kube-vip) find_mention kube-vip mountinfo 'admin.conf ' ;;
	kube-controller-manager) find_mention kube-controller cmdline --kubeconfig=/etc/kubernetes/controller-manager.conf ;;
	kube-scheduler) find_mention kube-scheduler cmdline --kubeconfig=/etc/kubernetes/scheduler.conf ;;
	kube-apiserver)
		find_process kube-apiserver "$ca_file"
		[ "$found_pid" != 0 ] || find_mention kube-apiserver cmdline "--etcd-cafile=$ca_file"
		;;
	etcd)
		# This fails if the pod has the folder under another path.
		find_process etcd "$etcd_dir"
		[ "$found_pid" != 0 ] || find_mention etcd cmdline "--peer-trusted-ca-file=$ca_file"
		;;
	esac
}
