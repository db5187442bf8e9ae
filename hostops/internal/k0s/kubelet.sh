# shellcheck shell=sh disable=SC2154
# This gathers what a later k0s will demand of a host that runs a kubelet.

# k0s_report_kubelet takes k0s's command line from $words, and sets $node.
k0s_report_kubelet() {
	node=''
	case $words in
	*--enable-worker=false*) return 0 ;;
	*--enable-worker* | *--single*) ;;
	*) return 0 ;;
	esac
	k0s_name_node
	k0s_report_runtime
}

k0s_name_node() {
	read -r node </proc/sys/kernel/hostname
	case $words in
	*--hostname-override*)
		node=${words##*--hostname-override?}
		node=${node#[\"\']}
		node=${node%%[!A-Za-z0-9.-]*}
		;;
	esac
}

k0s_report_runtime() {
	if [ -e /sys/fs/cgroup/cgroup.controllers ]; then
		tell cgroups 2
	elif [ -e /sys/fs/cgroup/memory ]; then
		tell cgroups 1
	fi
	drop_ins=0
	set +f
	for file in /etc/k0s/containerd.d/*.toml; do
		if [ -e "$file.v3" ]; then
			file=$file.v3
		fi
		if [ -e "$file" ]; then
			drop_ins=$((drop_ins + 1))
			tell "drop-in-name-$drop_ins" "$file"
			ask "drop-in-$drop_ins" cat "$file"
		fi
	done
	set -f
}
