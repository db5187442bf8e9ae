# shellcheck shell=sh disable=SC2154
# mark_control_plane sets the role's label last, so a Node that has it needs nothing more. It then prints nothing.
mark_control_plane() {
	names_and_taints=$(run_list) || return
	case " ${names_and_taints%%:*}" in
	*" $node "*) return 0 ;;
	esac
	# This fails if the kubelet has registered the Node. Any other failure shows in the next command.
	run_create >/dev/null 2>&1
	case "$names_and_taints " in
	' :'* | *" $role "*) run_taint >/dev/null && run_exclude >/dev/null || return ;;
	esac
	run_label >/dev/null && echo changed
}
