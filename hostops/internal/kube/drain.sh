# shellcheck shell=sh disable=SC2154
# drain, drain_around_data and uncordon print nothing if there was nothing to do.
drain() {
	mark_node || return
	[ -n "$name_and_cordon" ] || return 0
	run_drain >/dev/null && echo changed
}

mark_node() {
	name_and_cordon=$(run_get) || return
	# A cordon that is there already is someone else's, and gets no mark.
	if [ -n "$name_and_cordon" ] && [ "${name_and_cordon#*:}" != true ]; then
		run_mark >/dev/null
	fi
}

# The cordon comes first, so that no pod arrives between the labels and the drain.
drain_around_data() {
	by_lines
	mark_node || return
	[ -n "$name_and_cordon" ] || return 0
	run_kubectl cordon "${name_and_cordon%%:*}" >/dev/null || return
	staying=$(run_pods) || return
	label_staying "$label=true" && run_drain >/dev/null && { [ -z "$staying" ] || run_budgets >/dev/null; } && budgets_allow_all
	drained=$?
	label_staying "$label-" 2>/dev/null
	[ "$drained" = 0 ] || return "$drained"
	echo changed
}

# A dry run uses no budget up, so it lets each pod pass alone. The reboot takes them all down together.
budgets_allow_all() {
	case $staying in
	*"$newline"*) budgets=$(run_list_budgets) || return ;;
	*) return 0 ;;
	esac
	for budget in $budgets; do
		name=${budget%% *} budget=${budget#* }
		pods=$(run_kubectl get pods -n "${name%/*}" -l "$label${budget#* }" --field-selector=status.phase=Running -o name) || return
		# shellcheck disable=SC2086
		set -- $pods
		if [ $# -gt 1 ] && [ $# -gt "${budget%% *}" ]; then
			echo "the disruption budget $name allows ${budget%% *}, and $# of its pods would stay for their emptyDir; move some first" >&2
			return 1
		fi
	done
}

# A pod that has ended meanwhile is no failure.
label_staying() {
	for pod in $staying; do
		run_kubectl label pod --overwrite -n "${pod%/*}" --field-selector="metadata.name=${pod#*/}" "$1" >/dev/null || return
	done
}

# shellcheck disable=SC2086
run_kubectl() { within "$limit" $kubectl_before "$@" $kubectl_after; }

uncordon() {
	marked=$(run_get) || return
	[ -n "$marked" ] || return 0
	run_uncordon >/dev/null || return
	echo changed
}
